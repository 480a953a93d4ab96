"""Keep a kiosk's copies of the logs: within bounds, through damage, and through a restore."""

from contextlib import suppress
from dataclasses import replace

from edgeiris.errors import GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import LogCopy, all_copies, begin_copy, copy_of
from edgeiris.storage.settings import Setting
from edgeiris_device.fleet.logs.progress import progress_of, save_progress

# `audit.keep_records` as the daemon last ran with it, since an import by stick reads no config.
MOST_COPIED = Setting[int]("log-copies-most", 1_000_000)
_PAGES = 2  # together they outweigh any batch


def drop_surplus(database: Database) -> bool:
    """The largest copy gives way, so that a flood from one device costs no other its share. True if more is due."""
    for _ in range(_PAGES):
        weights = {copy: copy.span().weight for copy in all_copies(database)}
        if (surplus := sum(weights.values()) - database.setting(MOST_COPIED)) <= 0:
            return False
        max(weights, key=weights.__getitem__).drop_surplus(surplus)
    return True


def write_off_losses(database: Database) -> int:
    """Returns how many records the copies had lost. Each device sends again those that it still has."""
    total = 0
    for copy in all_copies(database):
        if lost := copy.write_off_losses():
            with database.writing():
                _ask_again(database, copy)
                AuditLog(database).change("log_written_off", device=copy.device, missing=lost)
        total += lost
    return total


def carry_copies(restored: Database, replaced: Database) -> int:
    """Add what has arrived since the backup, as its device may be dead by now. Returns how many records that is."""
    carried = 0
    with suppress(GalleryError, TypeError):  # what is left behind, the devices send again
        for later in all_copies(replaced):
            copy = copy_of(restored, later.device) or begin_copy(restored, later.device)
            carried += copy.merge(later)
            if (progress := progress_of(replaced, later)).made >= progress_of(restored, copy).made:
                with restored.writing():
                    save_progress(restored, copy, progress)
                    if later.lost():
                        _ask_again(restored, copy)
    return carried


def _ask_again(database: Database, copy: LogCopy) -> None:
    save_progress(database, copy, replace(progress_of(database, copy), tip=None, mending=True))
