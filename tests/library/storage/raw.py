"""The gallery's file as another program sees it."""

import sqlite3
import subprocess
from contextlib import closing


def on_disk(home):
    """Read by another process: closing one of SQLite's files in this one would drop its locks."""
    return subprocess.run(["cat", *home.glob("gallery.db*")], capture_output=True, check=True).stdout


def raw(home, statement):
    with closing(sqlite3.connect(home / "gallery.db")) as sql, sql:
        return sql.execute(statement).fetchall()


def damage(home, table, where):
    raw(home, f"UPDATE {table} SET sealed = CAST(substr(sealed, 2) || x'00' AS BLOB) WHERE {where}")


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
