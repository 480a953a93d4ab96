"""A backup unpacked beside the gallery, and the moment at which it takes the gallery's place."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from edgeiris.storage.database import FILE_NAME
from edgeiris.storage.key_record import adopt
from edgeiris.storage.keys import KEY_NAME, named_key_file, read_key, write_new_key
from edgeiris.system.parallel import Progress
from edgeiris_device.transfer.backup import BESIDE, unpack


@dataclass(frozen=True)
class Draft:
    folder: Path  # opens as `Database(folder, key_file)`
    key_file: Path
    made: float  # when the backup was, in Unix seconds by its device's clock


@contextmanager
def drafted(
    path: Path, recovery_key: Path, home: Path, key_file: Path | None, progress: Progress | None = None
) -> Iterator[Draft]:
    """The backup, under this device's key. Nothing of it outlives the block unless it is put in place."""
    with tempfile.TemporaryDirectory(prefix=".restore-", dir=home) as scratch:
        root, made = unpack(path, recovery_key, folder := Path(scratch), progress)
        key = named_key_file(key_file) or home / KEY_NAME
        if not named_key_file(key_file) and not key.exists():
            write_new_key(key)
        adopt(folder / FILE_NAME, root, read_key(key))
        yield Draft(folder, key, made)


def put_in_place(draft: Draft, home: Path) -> Path | None:
    """Both galleries must be closed. Returns where the old state now is."""
    aside = _set_aside(home)
    for name in (*BESIDE, FILE_NAME):
        if (draft.folder / name).exists():
            (draft.folder / name).rename(home / name)
    os.sync()
    return aside


def _set_aside(folder: Path) -> Path | None:
    names = (f"{FILE_NAME}-shm", f"{FILE_NAME}-wal", FILE_NAME, *BESIDE)
    if not (old := [folder / name for name in names if (folder / name).exists()]):
        return None
    aside = Path(tempfile.mkdtemp(prefix="before-restore-", dir=folder))
    for own in old:
        shutil.move(own, aside)
    return aside
