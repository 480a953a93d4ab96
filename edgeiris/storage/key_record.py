"""The one row that ties a gallery to its key: a salt, and a sealed value that only the right key opens.

That value is empty in a gallery made here. In a restored one it is the root of the vault that sealed the contents.
"""

import os
from pathlib import Path

from edgeiris.errors import GalleryError
from edgeiris.storage.connection import Connection
from edgeiris.storage.keys import Vault, read_key

_LABEL = "vault"


def new_vault(key: bytes) -> tuple[Vault, bytes]:
    """A vault under this key, and its fresh salt."""
    salt = os.urandom(32)
    return Vault.of_key(key, salt), salt


def write(sql: Connection, vault: Vault, salt: bytes) -> None:
    sql.execute("INSERT INTO vault VALUES (?, ?)", salt, vault.seal(_LABEL, b""))


def unlock(sql: Connection, key_file: Path) -> Vault:
    """The vault that opens the gallery's contents. Raises if the key is wrong."""
    return unlock_with(sql, read_key(key_file), str(key_file))


def unlock_with(sql: Connection, key: bytes, source: str) -> Vault:
    if not (rows := sql.rows("SELECT salt, sealed FROM vault WHERE typeof(salt) = 'blob'")):
        raise GalleryError(f"{sql.path}: its key record is missing; restore a backup")
    salt, sealed = rows[0]
    vault = Vault.of_key(key, salt)
    try:
        root = vault.open(_LABEL, sealed)
    except GalleryError:
        raise GalleryError(
            f"{source}: wrong key for {sql.path}; name the right one with --key-file, or restore a backup"
        ) from None
    return Vault(root) if root else vault


def rekey(sql: Connection, root: bytes, key: bytes) -> None:
    """Make a copy of a gallery, whose `Vault.root` is given, open with another key."""
    vault, salt = new_vault(key)
    sql.execute("UPDATE vault SET salt = ?, sealed = ?", salt, vault.seal(_LABEL, root))
