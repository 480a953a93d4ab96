"""What this device has last heard of each other one, kept so that it outlives a restart."""

import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from edgeiris.errors import DamagedRecord
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting
from edgeiris_device.fleet.doors import edits
from edgeiris_device.fleet.doors.messages import unsealed
from edgeiris_device.fleet.doors.state import State
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member

_CONTACTS = Setting[Mapping[str, Mapping[str, Any]]]("door-contacts", {})


@dataclass(frozen=True)
class Contact:
    since: float  # when this device first knew of it
    last: float | None = None
    state: str = ""  # the id of its stored state
    by_broker: bool = False
    earlier_release: bool = False  # it sends only plain health
    silent: bool = False


def contacts(database: Database) -> dict[str, Contact]:
    with suppress(DamagedRecord):
        return {device: Contact(**own) for device, own in database.setting(_CONTACTS).items()}
    return {}


def note(database: Database, device: str, wire: bytes | None = None, **changes: Any) -> None:
    """Change some of a contact, and store the state that has come, if any."""
    with database.writing():
        known = contacts(database)
        if wire is not None:
            database.set_setting(_state_of(device), b64encode(wire).decode())
            changes["state"] = envelope.id_of(wire) if wire else ""
        known[device] = replace(known.get(device) or Contact(time.time()), **changes)
        database.set_setting(_CONTACTS, {key: asdict(own) for key, own in known.items()})


def stored_wire(database: Database, device: str) -> bytes:
    with suppress(DamagedRecord):
        return b64decode(database.setting(_state_of(device)))
    return b""


def stored_state(database: Database, member: Member, device: str) -> State | None:
    with suppress(FleetError):
        return unsealed(member, State, wire) if (wire := stored_wire(database, device)) else None
    return None


def stored_doors(database: Database, member: Member) -> dict[str, State | None]:
    """The site's doors by id, in the order of their names. A kiosk that drives a lock is one."""
    devices = sorted(member.roster.devices.items(), key=lambda entry: entry[1].name.casefold())
    states = [(key, device.role, stored_state(database, member, key)) for key, device in devices]
    return {key: state for key, role, state in states if role == "door" or (state and state.condition.has_door)}


def forget_doors(database: Database) -> None:
    """All that this device knows of its site's doors, and the groups that the desk gave it."""
    settings: list[Setting[Any]] = [*map(_state_of, contacts(database)), _CONTACTS, *edits.SETTINGS]
    for setting in settings:
        database.set_setting(setting, setting.default)


def _state_of(device: str) -> Setting[str]:
    return Setting(f"door-state:{device}", "")
