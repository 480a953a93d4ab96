"""The earlier galleries that an upgrade or a restore keeps in the home folder. Erasure reaches each of them."""

import logging
import secrets
import shutil
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from pathlib import Path

from edgeiris.errors import GalleryError, StorageError
from edgeiris.storage import key_record
from edgeiris.storage.connection import FILE_NAME, Connection
from edgeiris.storage.witness import WITNESS_NAME
from edgeiris.system.files import SPARE_BYTES, flush, folder_lock, need_room, scratch, sweep

_BEFORE_UPGRADE, _BEFORE_RESTORE = "before-upgrade", "before-restore-"
_INCOMING = "restoring"  # a whole restored state, on its way into place
_OUTGOING = "replaced"  # inside that, until all that it replaces has been gathered
_GALLERY_FILES = (f"{FILE_NAME}-shm", f"{FILE_NAME}-wal", FILE_NAME, WITNESS_NAME)
_log = logging.getLogger(__name__)

Erased = tuple[str, str | None]  # a person's id, and a side if only that eye went


class Copies:
    def __init__(self, home: Path, key_file: Path) -> None:
        self._home = home
        self._key_file = key_file
        self.before_upgrade = home / _BEFORE_UPGRADE

    def all(self) -> list[Path]:
        """Inner ones first: a copy that somebody opened may have been upgraded, and so hold a copy itself."""
        found = (
            own
            for kind in (_BEFORE_UPGRADE, f"{_BEFORE_RESTORE}*")
            for own in self._home.glob(f"{kind}/**/{FILE_NAME}")
        )
        return sorted((own.parent for own in found), reverse=True)

    def keep_before_upgrade(self) -> None:
        """Copy what is committed. Call it inside the upgrade's transaction, so that nothing comes between the two."""
        with closing(Connection(self._home / FILE_NAME)) as committed, scratch(self._home) as draft:
            need_room(self._home, committed.size() + SPARE_BYTES, "the copy that an upgrade keeps of the gallery")
            committed.copy_to(draft / FILE_NAME)
            flush(draft / FILE_NAME)
            self.drop_before_upgrade()
            draft.rename(self.before_upgrade)
            flush(self._home)

    def drop_before_upgrade(self) -> None:
        if self.before_upgrade.exists():
            shutil.rmtree(self.before_upgrade)

    def wipe(self, erased: Collection[Erased]) -> None:
        self._visit(lambda sql: _erase_from(sql, erased))

    def catch_up(self, erased: Collection[Erased]) -> None:
        """Finish an erasure that a kill cut short. As nothing is newly erased, a damaged copy stays."""
        for folder in self.all():
            with suppress(GalleryError), closing(Connection(folder / FILE_NAME)) as sql:
                _erase_from(sql, erased)

    def ids_named(self, name: str) -> set[str]:
        """Whoever has this name in any copy."""
        ids: set[str] = set()

        def look(sql: Connection) -> None:
            try:
                blind = key_record.unlock(sql, self._key_file).blind(name)
            except StorageError:
                raise
            except GalleryError:  # it is under a key that this device no longer has
                return
            ids.update(key for (key,) in sql.rows("SELECT id FROM people WHERE blind_name = ?", blind))

        self._visit(look)
        return ids

    def _visit(self, work: Callable[[Connection], None]) -> None:
        for folder in self.all():
            try:
                with closing(Connection(folder / FILE_NAME)) as sql:
                    work(sql)
            except StorageError as error:
                _log.warning("%s; nobody can be erased from that copy, so it was deleted", error)
                shutil.rmtree(folder)


def swap_in(draft: Path, home: Path) -> Path | None:
    """Put a scratch folder's files in place of the home folder's. Returns where those now are, if there were any.

    One rename decides it. After a kill or a power cut, `tidy` does the rest.
    """
    with folder_lock(home):
        (draft / _OUTGOING).mkdir(mode=0o700)
        flush(draft)
        draft.rename(home / _INCOMING)
        flush(home)
        return _finish_swap(home)


def tidy(home: Path) -> None:
    """Finish or clear away what a killed process had under way."""
    sweep(home)
    sweep(home, ".restore-????????")  # the scratch folders of 0.2.0
    if (home / _INCOMING).exists():
        with folder_lock(home):
            if (home / _INCOMING).exists():
                _finish_swap(home)


def _finish_swap(home: Path) -> Path | None:
    incoming, outgoing, aside = home / _INCOMING, home / _INCOMING / _OUTGOING, None
    if outgoing.exists():
        for name in (*_GALLERY_FILES, *(own.name for own in incoming.iterdir() if own != outgoing)):
            with suppress(FileNotFoundError):
                (home / name).rename(outgoing / name)
        if any(outgoing.iterdir()):
            aside = outgoing.rename(home / f"{_BEFORE_RESTORE}{secrets.token_hex(4)}")
        else:
            outgoing.rmdir()
        flush(home)
    for own in list(incoming.iterdir()):
        own.rename(home / own.name)
    incoming.rmdir()
    flush(home)
    return aside


def _erase_from(sql: Connection, erased: Collection[Erased]) -> None:
    """It needs no key, and knows only what every format has. The copy's own triggers wipe its fleet records."""
    held = {key for (key,) in sql.rows("SELECT id FROM people")}
    if not (erased := [(key, side) for key, side in erased if key in held]):
        return
    with sql.writing():
        door = sql.value("SELECT 1 FROM sqlite_master WHERE name = 'fleet'") and sql.value("SELECT door FROM fleet")
        if door:  # which refuses local changes
            sql.execute("UPDATE fleet SET door = 0")
        sql.execute_many("DELETE FROM people WHERE id = ?", [(key,) for key, side in erased if not side])
        sql.execute_many("DELETE FROM crops WHERE person = ? AND side = ?", [own for own in erased if own[1]])
        if door:
            sql.execute("DELETE FROM touched")
            sql.execute("UPDATE fleet SET door = 1")
    sql.scrub()
