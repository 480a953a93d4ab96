"""The logs that a device can search: its own and, on a kiosk, its copies of the others'."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import LogCopy, all_copies
from edgeiris.storage.people import folded
from edgeiris_device.access.site import Site

if TYPE_CHECKING:
    from edgeiris_device.fleet.trust.member import Member

ALL = "all"
_MOST_NAMED = 30


@dataclass(frozen=True)
class Source:
    log: AuditLog | LogCopy
    device: str | None = None  # None, with the name, on a device that is in no site
    name: str | None = None


def sources(database: Database, door: str | None) -> list[Source]:
    """`door` is a device's name in any case, its id, or `ALL`. None is this device."""
    own_id, names = _roster(database)
    own = Source(AuditLog(database), own_id, names.get(own_id or ""))
    if door is None:
        return [own]
    held = [own, *(Source(copy, copy.device, names.get(copy.device, copy.device)) for copy in all_copies(database))]
    if (typed := _plain(door)) == ALL:
        return held
    # A device that was distrusted and paired again has two ids, and may have one name.
    if found := [source for source in held if typed in (source.device, _plain(source.name or ALL))]:
        return found
    if not own_id:
        raise EdgeIrisError("this device is in no site, so it has only its own log; name no door")
    if name := next((name for key, name in names.items() if typed in (key, _plain(name))), None):
        if Site(database).fleet_role() == "door":
            raise EdgeIrisError(f"a door has only its own log; search that of {name!r} on a kiosk")
        fix = "import a file that it has exported, or connect it to the broker; a device of 0.2.0 sends none"
        raise EdgeIrisError(f"no log has come from {name!r} yet; {fix}")
    known = ", ".join(sorted({repr(name) for name in names.values()})[:_MOST_NAMED])
    raise EdgeIrisError(f"the site has no door {door!r}; name {ALL}, or one of {known}")


def unheard_from(database: Database) -> list[str]:
    """On a kiosk, the names of the site's devices from which no log has come."""
    if Site(database).fleet_role() != "kiosk":
        return []
    heard = {source.device for source in sources(database, ALL)}
    return sorted(device.name for key, device in _member(database).roster.devices.items() if key not in heard)


def device_names(database: Database) -> dict[str, str]:
    """By id, distrusted devices included."""
    return _roster(database)[1]


def _roster(database: Database) -> tuple[str | None, dict[str, str]]:
    if not Site(database).fleet_role():
        return None, {}
    member = _member(database)
    return member.id, {key: own.name for key, own in (member.roster.distrusted | member.roster.devices).items()}


def _member(database: Database) -> "Member":
    from edgeiris_device.fleet.trust.member import Member  # a door on its own needs no certificates

    return Member.load(database)


def _plain(name: str) -> str:
    return " ".join(folded(name).split())
