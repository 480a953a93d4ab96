"""Putting a backup onto a device."""

from contextlib import closing, suppress
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError, GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.copies import tidy
from edgeiris.storage.database import FILE_NAME, Database
from edgeiris.storage.people import People
from edgeiris.system.parallel import Progress
from edgeiris_device.daemon.systemd import only_daemon
from edgeiris_device.transfer.draft import drafted, put_in_place


def restore(
    path: Path, recovery_key: Path, home: Home, key_file: Path | None, replace: bool, progress: Progress | None = None
) -> tuple[int, Path | None]:
    """Nothing changes until the whole backup has been read. Returns its people, and where the old state now is."""
    folder = home.folder
    with only_daemon(folder):
        tidy(folder)
        if not replace and not _blank(folder, key_file):
            raise EdgeIrisError(f"{folder}: holds a gallery; add --replace to set it aside")
        with drafted(path, recovery_key, folder, key_file, progress) as draft:
            with closing(Database(draft.folder, draft.key_file)) as database:
                people = People(database).count()
                AuditLog(database).change("restored")
            return people, put_in_place(draft, folder)


def _blank(folder: Path, key_file: Path | None) -> bool:
    if not (folder / FILE_NAME).exists():
        return True
    with suppress(GalleryError), closing(Database(folder, key_file)) as database:
        return not People(database).count()
    return False
