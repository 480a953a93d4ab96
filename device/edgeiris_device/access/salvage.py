"""Go on with a gallery that has lost something, without giving anybody's access back."""

from dataclasses import dataclass
from datetime import datetime

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.runs import Run
from edgeiris_device.access.site import Site


@dataclass(frozen=True)
class Loss:
    records: list[Run]  # of the audit log
    locked_down: bool  # as changes were lost too, and nothing says which
    kept_until: str | None  # the time of the last record that is left


def accept_loss(database: Database) -> Loss:
    audit, site = AuditLog(database), Site(database)
    lost = audit.lost()
    last = next(audit.records(newest_first=True), None)
    with database.writing():
        if lost:
            audit.write_off(lost)
        if database.lost_changes:
            site.set_lockdown(True)
    kept_until = datetime.fromtimestamp(last["time"]).astimezone(site.zone()) if last else None
    return Loss(lost, database.lost_changes, kept_until.isoformat(timespec="seconds") if kept_until else None)
