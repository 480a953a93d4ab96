"""A backup unpacked beside the gallery, and the moment at which it takes the gallery's place."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edgeiris.errors import EdgeIrisError, GalleryError
from edgeiris.storage.copies import swap_in, tidy
from edgeiris.storage.database import FILE_NAME, adopt, root_of
from edgeiris.storage.keys import KEY_NAME, named_key_file, read_key, write_key, write_new_key
from edgeiris.system.files import SPARE_BYTES, need_room, replacing, scratch
from edgeiris.system.parallel import Progress
from edgeiris_device.transfer import backup_file
from edgeiris_device.transfer.backup import BUNDLES, PANEL_KEY
from edgeiris_device.transfer.recovery_key import secrets_in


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
    secrets = secrets_in(recovery_key)
    tidy(home)
    need_room(home, path.stat().st_size + SPARE_BYTES, "the restored gallery")
    with scratch(home) as folder:
        with backup_file.reading(path, secrets) as contents:
            keys = _unpack(path, contents, folder, progress)
        if not (folder / FILE_NAME).exists() or not (contents.root or KEY_NAME in keys):
            raise EdgeIrisError(f"{path}: holds no gallery; nothing was changed")
        if PANEL_KEY in keys:
            write_key(folder / PANEL_KEY, keys[PANEL_KEY])
        own_key = named_key_file(key_file) or _usable_key(home, folder)
        adopt(folder, contents.root or root_of(folder, keys[KEY_NAME].strip()), read_key(own_key))
        yield Draft(folder, own_key, contents.made)


def put_in_place(draft: Draft, home: Path) -> Path | None:
    """Both galleries must be closed. Returns where the old state now is."""
    if (home / BUNDLES).exists():  # the backup's choice of model holds, even if that is the packaged one
        (draft.folder / BUNDLES).mkdir(exist_ok=True)
    os.sync()
    return swap_in(draft.folder, home)


def _unpack(path: Path, contents: backup_file.Contents, folder: Path, progress: Progress | None) -> dict[str, bytes]:
    """Writes out all but the keys, and returns those, so that none reaches the disk unsealed."""
    keys, done, total = {}, 0, path.stat().st_size
    for name, chunks in contents.files:
        if name in (KEY_NAME, PANEL_KEY):
            keys[name] = b"".join(islice(chunks, 1))
            continue
        if name != FILE_NAME and (not name.startswith(f"{BUNDLES}/") or ".." in Path(name).parts):
            raise EdgeIrisError(f"{path}: holds {name!r}, which no backup does")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name, 0o600) as file:
            for chunk in chunks:
                done += file.write(chunk)
                if progress:
                    progress(done, total)
    return keys


def _usable_key(home: Path, draft: Path) -> Path:
    """This device's own. A blank one, or one whose key is damaged or whose TPM was replaced, gets a new key."""
    with suppress(GalleryError):
        read_key(home / KEY_NAME)
        return home / KEY_NAME
    write_new_key(draft / KEY_NAME)
    return draft / KEY_NAME
