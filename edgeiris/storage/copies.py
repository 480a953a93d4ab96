"""The earlier galleries that upgrades, updates and restores keep in the home folder. Erasure reaches each."""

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
_BEFORE_UPDATE = "before-update-"  # then the build of the release that left it
_INCOMING = "restoring"  # a whole restored state, on its way into place
_OUTGOING = "replaced"  # inside that, until all that it replaces has been gathered
_GALLERY_FILES = (f"{FILE_NAME}-shm", f"{FILE_NAME}-wal", FILE_NAME, WITNESS_NAME)
_NONCE = "substr(CAST(sealed AS BLOB), 1, 12)"  # tells one stored image from every other, with no key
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
            for kind in (_BEFORE_UPGRADE, f"{_BEFORE_RESTORE}*", f"{_BEFORE_UPDATE}*")
            for own in self._home.glob(f"{kind}/**/{FILE_NAME}")
        )
        return sorted((own.parent for own in found), reverse=True)

    def set_aside(self) -> list[Path]:
        """The galleries that were replaced, and so may hold what the live one never had."""
        return sorted(self._home.glob(f"{_BEFORE_RESTORE}*"))

    def keep_before_upgrade(self) -> None:
        """Copy what is committed. Call it inside the upgrade's transaction, so that nothing comes between the two."""
        self._keep(self.before_upgrade, 1, "the copy that an upgrade keeps of the gallery")

    def drop_before_upgrade(self) -> None:
        _drop(self.before_upgrade)

    def before_update(self, build: str) -> Path:
        return self._home / f"{_BEFORE_UPDATE}{build}"

    def keep_before_update(self, build: str) -> None:
        """Going back works on a copy of this copy, so there must be room for two."""
        self._keep(self.before_update(build), 2, "the way back from an update")

    def drop_before_updates(self, but: Collection[str]) -> None:
        for folder in {*self._home.glob(f"{_BEFORE_UPDATE}*")} - {*map(self.before_update, but)}:
            _drop(folder)

    def _keep(self, folder: Path, room_for: int, purpose: str) -> None:
        with closing(Connection(self._home / FILE_NAME)) as committed, scratch(self._home) as draft:
            need_room(self._home, room_for * committed.size() + SPARE_BYTES, purpose)
            committed.copy_to(draft / FILE_NAME)
            flush(draft / FILE_NAME)
            flush(draft)
            _drop(folder)
            draft.rename(folder)
            flush(self._home)

    def wipe(self, live: Connection) -> None:
        """Take out whatever the live gallery has erased. An eye that was enrolled again keeps its new images."""
        erased = live.rows("SELECT person, nullif(side, '') FROM erasures")
        again = {nonce for (nonce,) in live.rows(f"SELECT {_NONCE} FROM erasures JOIN crops USING (person, side)")}
        if erased:
            self._visit(lambda sql: _erase_from(sql, erased, again))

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


def _drop(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def census(folder: Path) -> tuple[set[Erased], int]:
    """Each person and each eye that a gallery of any format holds, and the number of its last audit record."""
    with closing(Connection(folder / FILE_NAME)) as sql, sql.reading():
        held = sql.rows("SELECT id, NULL FROM people UNION SELECT person, side FROM crops")
        return set(held), sql.value("SELECT max(number) FROM audit") or 0


def duplicate(folder: Path, draft: Path) -> None:
    with closing(Connection(folder / FILE_NAME)) as sql:
        sql.copy_to(draft / FILE_NAME)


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


def _erase_from(sql: Connection, erased: Collection[Erased], spared: Collection[bytes] = ()) -> None:
    """It needs no key, and knows only what every format has. The copy's own triggers wipe its fleet records."""
    held = {key for (key,) in sql.rows("SELECT id FROM people")}
    if not (erased := [(key, side) for key, side in erased if key in held]):
        return
    with sql.writing():
        in_fleet = sql.value("SELECT 1 FROM sqlite_master WHERE name = 'fleet'")
        door = in_fleet and sql.value("SELECT door FROM fleet")
        if door:  # which refuses local changes
            sql.execute("UPDATE fleet SET door = 0")
        sql.execute_many("DELETE FROM people WHERE id = ?", [(key,) for key, side in erased if not side])
        unsent = in_fleet and sql.value("SELECT max(rowid) FROM touched")
        query = f"SELECT id, {_NONCE} FROM crops WHERE person = ? AND side = ?"
        crops = [(crop,) for eye in erased if eye[1] for crop, nonce in sql.rows(query, *eye) if nonce not in spared]
        sql.execute_many("DELETE FROM crops WHERE id = ?", crops)
        if in_fleet and sql.path.parent.name.startswith(_BEFORE_UPDATE):
            # Going back brings the erasure's own record. A second, later one would take the eye's new images too.
            sql.execute("DELETE FROM touched WHERE rowid > ?", unsent or 0)
        if door:
            sql.execute("DELETE FROM touched")
            sql.execute("UPDATE fleet SET door = 1")
    sql.scrub()
