"""Putting a backup onto a device."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.copies import tidy
from edgeiris.storage.database import Database
from edgeiris.storage.people import People
from edgeiris.system.parallel import Progress
from edgeiris_device.access.site import Site
from edgeiris_device.daemon.systemd import only_daemon
from edgeiris_device.transfer.carry_over import carry_over
from edgeiris_device.transfer.draft import drafted, put_in_place
from edgeiris_device.transfer.replaced import open_replaced


@dataclass(frozen=True)
class Restored:
    people: int
    set_aside: Path | None  # where the old state now is
    kept: list[str]  # what was taken away since the backup, and still is
    warnings: list[str]  # what could not be known, and what to do


def restore(
    path: Path, recovery_key: Path, home: Home, key_file: Path | None, replace: bool, progress: Progress | None = None
) -> Restored:
    """Nothing changes until the whole backup has been read, and the replaced gallery's restrictions are in it."""
    folder = home.folder
    with only_daemon(folder), ExitStack() as unpacked:
        tidy(folder)
        with ExitStack() as opened:
            replaced, problem = open_replaced(folder, key_file, opened)
            if not replace and (problem or (replaced and (replaced.people or replaced.unread))):
                raise EdgeIrisError(f"{folder}: holds a gallery; add --replace to set it aside")
            draft = unpacked.enter_context(drafted(path, recovery_key, folder, key_file, progress))
            database = opened.enter_context(closing(Database(draft.folder, draft.key_file)))
            kept, complete = carry_over(database, replaced, draft.made)
            unread = replaced.unread if replaced else [f"anything ({problem})"] * bool(problem)
            warnings = [f"of the replaced gallery, it could not read {what}" for what in unread]
            if not complete:
                made = datetime.fromtimestamp(draft.made, Site(database).zone())
                warnings.append(
                    f"access that was taken away after {made:%F %R} may be back; "
                    "check suspensions, erasures, dates, groups, lockdown, accounts and tokens"
                )
            warnings += filter(None, [Site(database).closed()])
            people = People(database).count()
            AuditLog(database).change("restored", kept=len(kept), complete=complete)
        return Restored(people, put_in_place(draft, folder), kept, warnings)
