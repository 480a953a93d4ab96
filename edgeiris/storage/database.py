"""An open gallery file: its key, its transactions and its settings. The repositories beside it hold the queries."""

import logging
import os
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path

from edgeiris.errors import DamagedRecord, GalleryError
from edgeiris.storage import key_record, migrations
from edgeiris.storage.connection import FILE_NAME as FILE_NAME
from edgeiris.storage.connection import Connection, OwnErrors
from edgeiris.storage.copies import Copies, tidy
from edgeiris.storage.keys import KEY_NAME, Vault, named_key_file, read_key, write_new_key
from edgeiris.storage.settings import AUDIT_SPAN, Setting, Settings, T
from edgeiris.storage.witness import WITNESS_NAME, Reached, Witness
from edgeiris.system.files import flush, folder_lock, scratch

# 0 while the first witness lasts. After that, the number of the audit record with which the present one began.
WITNESSED_FROM = Setting[int | None]("witnessed-from", None)
_log = logging.getLogger(__name__)


class Database:
    """Safe to share between threads. Opening upgrades an old gallery, and keeps a copy of it.

    With `create`, a folder that never had a gallery gets one. A gallery that has lost changes opens only for
    `salvaging`, as a suspension or a revoked token may be among them. One of a later format opens only with
    `any_format`, for reading what can be read of it.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        key_file: str | os.PathLike[str] | None = None,
        *,
        create: bool = True,
        salvaging: bool = False,
        any_format: bool = False,
    ) -> None:
        home, named_key = Path(folder), named_key_file(key_file)
        self.path = home / FILE_NAME
        self.key_file = named_key or home / KEY_NAME
        self.copies = Copies(home, self.key_file)
        with OwnErrors(self.path), ExitStack() as undo:
            tidy(home)
            self.is_new = not self.path.exists() and self._create(create, own_key=named_key is None)
            self.sql = undo.enter_context(closing(self._connect(any_format)))  # only for this folder's repositories
            self.vault = key_record.unlock(self.sql, self.key_file)
            self._settings = Settings(self.sql, self.vault)
            self._upgrade()
            self.witness = undo.enter_context(closing(Witness(home, self.vault)))
            self.lost_changes = self._has_lost_changes()
            if self.lost_changes and not salvaging:
                raise GalleryError(
                    f"{self.path}: has lost its latest changes, through damage or because an older copy was put back; "
                    "run edgeiris salvage, or restore a backup"
                )
            undo.pop_all()

    def reading(self) -> AbstractContextManager[None]:
        """Everything read in the block shows one moment's state."""
        return self.sql.reading()

    def writing(self) -> AbstractContextManager[None]:
        """All of the block's writes are stored or none. They are on the disk when the outermost block ends."""
        return self.sql.writing()

    def setting(self, setting: Setting[T]) -> T:
        return self._settings.get(setting)

    def set_setting(self, setting: Setting[T], value: T) -> None:
        self._settings.put(setting, value)

    def scrub(self) -> None:
        """Wipe what was just erased from wherever else it lies on this device."""
        with self.sql.own_errors:
            tidy(self.path.parent)
            if self.copies.all():
                self.copies.wipe(self.sql)
        self.sql.scrub()

    def is_of_later_format(self) -> bool:
        return self.sql.format() > migrations.FORMAT

    def is_understood(self) -> bool:
        """False if its format says that this release would misread it."""
        return self.setting(migrations.OLDEST_READER) <= migrations.FORMAT

    def size(self) -> int:
        """Of a copy, in bytes."""
        return self.sql.size()

    def copy_to(self, path: Path) -> None:
        """Copy one moment's state, sealed as it is here. Other processes go on writing."""
        self.sql.copy_to(path)

    def check(self) -> None:
        """Raise if SQLite finds the file damaged."""
        if (verdict := self.sql.value("PRAGMA quick_check(1)")) != "ok":
            raise GalleryError(f"{self.path}: damaged ({verdict}); restore a backup")

    def close(self) -> None:
        self.sql.close()
        self.witness.close()

    def _create(self, allowed: bool, own_key: bool) -> bool:
        """The file appears whole, so an empty one is always damage. False if another process was first."""
        home = self.path.parent
        if allowed:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not has_had_gallery(home):
            raise GalleryError(f"{home}: there is no gallery here; check --home, or begin with enroll, import or run")
        with folder_lock(home):
            if self.path.exists():
                return False
            if (home / WITNESS_NAME).exists():
                raise self._lost("is gone")
            if own_key and not self.key_file.exists():
                write_new_key(self.key_file)
            vault, salt = key_record.new_vault(read_key(self.key_file))
            with scratch(home) as draft:
                with closing(Connection(draft / FILE_NAME)) as sql:
                    sql.execute("PRAGMA page_size = 16384")
                    with sql.writing():
                        migrations.migrate(sql, vault)
                        key_record.write(sql, vault, salt)
                    sql.execute("PRAGMA journal_mode = WAL")
                (draft / FILE_NAME).rename(self.path)
            flush(home)
        return True

    def _connect(self, any_format: bool) -> Connection:
        if self.path.stat().st_size:  # SQLite would take an empty file for a new one, and delete its log
            with ExitStack() as undo:
                sql = undo.enter_context(closing(Connection(self.path)))
                if not migrations.is_empty(sql, any_format):
                    undo.pop_all()
                    return sql
        raise self._lost("is empty")

    def _lost(self, how: str) -> GalleryError:
        return GalleryError(
            f"{self.path}: {how}; restore a backup, or move {self.path.parent} away to begin again with nobody enrolled"
        )

    def _upgrade(self) -> None:
        if self.sql.format() >= migrations.FORMAT:
            return
        # Other openers wait on the folder, as the copy may take longer than SQLite would wait.
        with folder_lock(self.path.parent), self.writing():
            if (old := self.sql.format()) == migrations.FORMAT:
                return
            migrations.migrate(self.sql, self.vault)
            self.copies.keep_before_upgrade()
        _log.warning(
            "%s: upgraded from format %d to %d, which earlier releases cannot open; the old gallery is kept in %s",
            *(self.path, old, migrations.FORMAT, self.copies.before_upgrade),
        )

    def _has_lost_changes(self) -> bool:
        reached = self.witness.read()  # first, as another process may be moving both on
        if not reached:
            with suppress(GalleryError), self.writing():  # a full disk must not keep anybody from reading
                self._begin_witness()
            return False
        with suppress(DamagedRecord):  # with no span nothing can be recorded, and so nobody is admitted anyway
            return any(reached.change > last for last in self.setting(AUDIT_SPAN)[1:])
        return False

    def _begin_witness(self) -> None:
        if self.witness.read():
            return
        last = max(self.setting(AUDIT_SPAN)[1:], default=0)
        if had_one := self.setting(WITNESSED_FROM) is not None:
            _log.warning("%s: was missing or damaged, so changes lost before now would not show", self.witness.path)
        self.set_setting(WITNESSED_FROM, last + 1 if had_one else 0)
        self.witness.note(Reached(last, 0))


def has_had_gallery(home: Path) -> bool:
    return any(os.path.exists(home / name) for name in (FILE_NAME, WITNESS_NAME))


def adopt(folder: Path, root: bytes, key: bytes) -> None:
    """Make a snapshot, whose `Vault.root` is given, into a gallery of this release that opens with `key`."""
    vault = Vault(root)
    with closing(Connection(folder / FILE_NAME)) as sql:
        if migrations.is_empty(sql):
            raise GalleryError(f"{sql.path}: is empty")
        sql.execute("PRAGMA journal_mode = WAL")
        key_record.rekey(sql, root, key)
        migrations.migrate(sql, vault)
        Settings(sql, vault).put(WITNESSED_FROM, None)


def root_of(folder: Path, key: bytes) -> bytes:
    with closing(Connection(folder / FILE_NAME)) as sql:
        return key_record.unlock_with(sql, key, "its own key file").root
