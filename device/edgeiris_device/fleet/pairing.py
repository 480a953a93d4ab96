"""Found a site, pair devices into it, and take trust away again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet import schema
from edgeiris.storage.fleet.changes import Authored, Changes
from edgeiris.storage.people import People
from edgeiris.storage.settings import RULES
from edgeiris.system.files import folder_lock
from edgeiris_device.access.site import FLEET_ROLE, Site
from edgeiris_device.config.fleet import typed_code
from edgeiris_device.fleet.clones import note_hardware
from edgeiris_device.fleet.doors.edits import held_edits
from edgeiris_device.fleet.replication.change import BASELINE
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.fleet.trust.identity import FleetError, short_id
from edgeiris_device.fleet.trust.member import Member, own_identity
from edgeiris_device.fleet.trust.roster import Request, Role, read_roster


def found(database: Database, authority_file: Path, name: str) -> str:
    """Make this device the first kiosk of a new site, and return the site's code."""
    if Site(database).fleet_role():
        raise FleetError(f"this device is in site {Member.load(database).site} already")
    authority = Authority.new(authority_file)
    authority.admit(request(database, name), "kiosk")
    join(database, authority.issue(), authority.identity.id)
    return authority.identity.id


def request(database: Database, name: str) -> Request:
    """A distrusted device, such as a stolen kiosk's restored backup, asks with new keys."""
    name = checked_name(name)
    member = Member.load(database) if Site(database).fleet_role() else None
    identity = own_identity(database, renew=bool(member and member.id in member.roster.distrusted))
    return Request(name=name, public=identity.public)


def checked_name(name: str) -> str:
    if not 0 < len(name := name.strip()) <= 60 or not name.isprintable():
        raise FleetError("a device's name is 1 to 60 characters on one line")
    return name


@contextmanager
def changing_roster(ledger: Ledger, authority: Authority) -> Iterator[Authority]:
    """Sign what the block changes. One at a time on a kiosk, or of two approvals at once only the later would count."""
    (lock := ledger.database.path.parent / "run" / "roster").mkdir(mode=0o700, parents=True, exist_ok=True)
    with folder_lock(lock):
        authority.catch_up(ledger.member.roster)
        yield authority
        ledger.take_roster(authority.issue())


def put_on_roster(ledger: Ledger, authority: Authority, asking: Request, role: Role) -> None:
    with changing_roster(ledger, authority):
        authority.admit(asking, role)
    AuditLog(ledger.database).change("paired", device=short_id(asking.public), role=role)


def admit(ledger: Ledger, authority_file: Path, request_file: Path, role: Role, code: str) -> Request:
    """`code` is what the device showed, which proves that the request was not swapped on its way."""
    try:
        with request_file.open("rb") as file:
            asking = Request.model_validate_json(file.read(4096))
    except ValidationError:
        raise FleetError(f"{request_file}: not a request; make one on the device with edgeiris fleet request") from None
    if short_id(asking.public) != typed_code(code):
        raise FleetError(f"{request_file}: not the request of the device with code {code}; check the code and the file")
    put_on_roster(ledger, Authority.load(authority_file, ledger.member), asking, role)
    return asking


def join(database: Database, signed_roster: bytes, site: str) -> None:
    """Join the site whose code is `site`. Does nothing on a device that is in it already."""
    site = typed_code(site)
    identity = own_identity(database)
    roster = read_roster(signed_roster, site)
    with database.writing():
        if Site(database).fleet_role():
            if (own := Member.load(database).site) != site:
                raise FleetError(f"this device is in site {own}, and cannot be in two")
            return
        if not (device := roster.devices.get(identity.id)):
            raise FleetError("this device is not on the roster; admit its request, then export the file again")
        if device.role == "door" and People(database).count():
            raise FleetError("people are enrolled here, and a door takes all from the kiosks; remove them first")
        if device.role == "door":
            database.set_setting(RULES, None)
        schema.create(database, door=device.role == "door", first=len(roster.devices) == 1)
        Member(identity, site, signed_roster, tuple(roster.site_keys(identity))).save(database)
        Changes(database).set_roster_version(roster.version)
        database.set_setting(FLEET_ROLE, device.role)
        note_hardware(database)
        Ledger(database).in_touch(time.time())
        AuditLog(database).change("paired", device=identity.id, role=device.role)


def distrust(ledger: Ledger, authority_file: Path, device: str, since: float, undo: bool) -> int:
    """Rotate the key, and void what a kiosk sent from `since` on. Returns how many records that is here.

    What it took away stays away, whenever that came.
    """
    authority = Authority.load(authority_file, ledger.member)
    device_id = authority.find(device)
    ledger.collect_all()
    records = Changes(ledger.database).by(device_id)
    settings = [own for own in held_edits(ledger.database, ledger.member) if own.author == device_id]

    def stands(record: Authored) -> bool:
        """A merge also gives one person another's past entries, so it is void, and only its erasure stays."""
        merges = record.kind == "erase" and ledger.reconciler.state(record.subject).merged_into
        return record.received < since or (record.kind in ("revoke", "erase") and not merges)

    honoured = {record.id for record in records if stands(record)}
    void = [record.subject for record in records if record.id not in honoured and record.stamp > BASELINE]
    honoured |= {own.id for own in settings if own.received < since or own.edit.lockdown}
    doors = [own.edit.door for own in settings if own.id not in honoured and own.edit.groups is not None]
    if (void or doors) and not undo:
        people = filter(None, map(People(ledger.database).listed, set(void)))
        names = sorted(repr(person.name) for person in people) or ["the site's rules"] * bool(void)
        names += sorted({f"the groups of {ledger.member.name_of(door)!r}" for door in doors})
        raise FleetError(
            f"{len(void + doors)} of its changes arrived here since then, to {', '.join(names[:10])}"
            f"{' and others' * (len(names) > 10)}; add --undo to undo them everywhere, or give a later --since"
        )
    with changing_roster(ledger, authority):
        authority.distrust(authority.find(device_id), honoured)
    AuditLog(ledger.database).change("distrusted", device=device_id)
    return len(void + doors)


def rotate(ledger: Ledger, authority_file: Path) -> None:
    with changing_roster(ledger, Authority.load(authority_file, ledger.member)) as authority:
        authority.rotate()
    AuditLog(ledger.database).change("key_rotated")


def grouped(code: str) -> str:
    """A code as it is shown, to be read out or typed."""
    return "-".join(code[at : at + 4] for at in range(0, len(code), 4))
