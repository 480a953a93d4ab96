"""Making a backup. Only encrypted bytes reach the destination."""

import time
from dataclasses import dataclass
from pathlib import Path

from edgeiris.errors import GalleryError
from edgeiris.formats.destination import refuse_other_content
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.damage import damage_in
from edgeiris.storage.database import FILE_NAME, Database, adopt
from edgeiris.storage.keys import KEY_NAME, new_key, unsealed
from edgeiris.system.files import SPARE_BYTES, need_room, replacing, scratch
from edgeiris.system.parallel import Progress
from edgeiris_device.transfer import backup_file, recovery_key

PANEL_KEY = "osdp.key"
BUNDLES = "bundles"  # engines are built again


@dataclass(frozen=True)
class Backup:
    path: Path
    size: int  # bytes
    damage: list[str]  # what is wrong with the gallery, and so with this copy of it


def back_up(database: Database, path: Path, progress: Progress | None = None) -> Backup:
    """Safe while the daemon runs. A damaged gallery is saved too, but never over an earlier backup."""
    recipient, home = recovery_key.recipient(database), database.path.parent
    refuse_other_content(path, backup_file.MAGICS)
    need_room(path.parent, database.size(), "the backup")
    on_one_disk = path.parent.stat().st_dev == home.stat().st_dev
    need_room(home, database.size() * (1 + on_one_disk) + SPARE_BYTES, "the snapshot for a backup")
    if (damage := damage_in(database)) and path.exists():
        refuse_other_content(path := path.with_name(f"{path.name}.damaged"), backup_file.MAGICS)
    with scratch(home) as snapshot, replacing(path, 0o600) as file:
        made, key = time.time(), new_key()
        try:
            database.copy_to(snapshot / FILE_NAME)
            adopt(snapshot, database.vault.root, key.strip())
        except GalleryError as error:
            raise GalleryError(f"nothing was saved: {damage[0] if damage else error}") from None
        files: dict[str, Path | bytes] = {KEY_NAME: key, FILE_NAME: snapshot / FILE_NAME}
        if (home / PANEL_KEY).exists():
            files[PANEL_KEY] = unsealed(home / PANEL_KEY)
        files |= {str(own.relative_to(home)): own for own in sorted((home / BUNDLES).rglob("*")) if own.is_file()}
        backup_file.write(file, recipient, made, files, progress)
    AuditLog(database).change("backup", **({"damaged": True} if damage else {}))
    return Backup(path, path.stat().st_size, damage)
