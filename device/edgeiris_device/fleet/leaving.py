"""Give a device a new identity, which takes it out of its site."""

import shutil
from dataclasses import dataclass

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet import schema
from edgeiris.storage.fleet.log_copies import all_copies
from edgeiris.storage.people import HELD, People
from edgeiris.storage.settings import SITE_LOCKDOWN
from edgeiris_device.access.site import FLEET_ROLE, HARDWARE, RESTORED, Site
from edgeiris_device.fleet.approval import RECEPTION, REFUSED, USUAL_GROUPS
from edgeiris_device.fleet.conflicts import conflicts
from edgeiris_device.fleet.doors.register import forget_doors
from edgeiris_device.fleet.replication.change import SHARED_SETTINGS
from edgeiris_device.fleet.replication.ledger import CONTACT, Ledger
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member, own_identity

_MOST_NAMED = 5


@dataclass(frozen=True)
class Reset:
    code: str
    former_name: str | None  # on the roster, where it stays until it is distrusted
    locked_down: bool  # the site's lockdown has become this device's own


def reset(database: Database, discard: bool) -> Reset:
    """Its accounts, its audit log and its marks of erasures stay. A device that is in no site keeps its people too."""
    site = Site(database)
    former_name = None
    with database.writing():
        locked_down = bool(database.setting(SITE_LOCKDOWN))
        if site.fleet_role():
            ledger = Ledger(database)
            if not discard and (losses := _losses(ledger)):
                raise FleetError(f"nothing was changed, as {'; '.join(losses)}; to reset it even so, add --discard")
            former_name = ledger.member.name_of(ledger.member.id) if ledger.member.role else None
            _leave(database)
        if locked_down:
            site.set_lockdown(True)
        code = own_identity(database, renew=True).id
        AuditLog(database).change("identity_reset", device=code)
    database.scrub()
    return Reset(code, former_name, locked_down)


def _losses(ledger: Ledger) -> list[str]:
    """What may be nowhere else."""
    database = ledger.database
    people = People(database).all()
    losses = []
    if ledger.reconciler.is_kiosk and (people or Site(database).has_rules() or ledger.listing()):
        losses += [f"this kiosk may hold the only copy of the rules and of {len(people):,} people (make a backup)"]
    held = {person.name for person in people if person.details.get(HELD)}
    held.update(name for own in conflicts(ledger) if own.kind == "distrusted" for name in own.people)
    if held:
        names = ", ".join(map(repr, sorted(held)[:_MOST_NAMED])) + " and others" * (len(held) > _MOST_NAMED)
        losses += [f"only this device restricts {names}, who would get access back (see edgeiris fleet conflicts)"]
    if all_copies(database):
        losses += ["this kiosk's copies of the other devices' logs would be deleted (make a backup)"]
    if set_aside := [folder.name for folder in database.copies.set_aside()]:
        losses += [f"the earlier galleries in {', '.join(set_aside)} would be deleted"]
    return losses


def _leave(database: Database) -> None:
    for folder in database.copies.all():  # they hold the same keys and people
        shutil.rmtree(folder)
    schema.drop(database)
    people = People(database)
    for person in people.all():
        people.drop(person.id)
    Member.forget(database)
    forget_doors(database)
    for setting in (*SHARED_SETTINGS, FLEET_ROLE, RESTORED, HARDWARE, CONTACT, RECEPTION, REFUSED, USUAL_GROUPS):
        database.set_setting(setting, setting.default)
