"""The desk's edits to doors' settings, as each device holds them. They add up to the same in any order."""

import secrets
import time
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce

from pydantic import BaseModel

from edgeiris.errors import DamagedRecord
from edgeiris.storage.audit import AuditLog, acting_as, actor
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting
from edgeiris_device.access.site import Site
from edgeiris_device.decision.groups import DESK_GROUPS, DeskGroups, in_both
from edgeiris_device.fleet.doors.messages import asker, opened, sealed, unsealed
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member

_HELD = Setting[Sequence[tuple[str, float, str]]]("door-edits", ())  # author, when it came, and the wire in base64
REVISION = Setting[str]("door-edits-revision", "")  # changes with them, and is cheap to read
SETTINGS = (_HELD, REVISION, DESK_GROUPS)
_KEPT = 10  # of one kiosk's edits to one setting; the earlier ones are what distrusting it goes back to
_TAG = 12  # hex digits of an edit's id, by which others name it


class Edit(BaseModel, frozen=True):
    """It sets either of `groups` and `lockdown`."""

    door: str
    groups: tuple[str, ...] | None = None
    lockdown: bool | None = None  # True orders one, for when the door is reached. False withdraws that, and lifts none
    replaces: frozenset[str]  # every earlier edit that its kiosk knew of, so that none can come back
    overrules: frozenset[str]  # the kiosks that were distrusted by then, some of whose edits only the door may have
    by: str


@dataclass(frozen=True)
class Held:
    id: str
    author: str
    received: float
    edit: Edit
    void: bool
    wire: bytes = field(repr=False)

    @property
    def tag(self) -> str:
        return self.id[:_TAG]

    @property
    def setting(self) -> tuple[str, str]:
        return self.edit.door, "lockdown" if self.edit.groups is None else "groups"


def held_edits(database: Database, member: Member) -> list[Held]:
    held = []
    with suppress(DamagedRecord):  # they come again at the next sync, and the door keeps its groups meanwhile
        for author, received, text in database.setting(_HELD):
            wire = b64decode(text)
            held.append(_held(member, author, received, unsealed(member, Edit, wire), wire))
    return sorted(held, key=lambda own: own.id)


def desk_groups(held: Iterable[Held], door: str) -> DeskGroups | None:
    """Of edits that did not know of each other, the groups in both. A void one only takes away."""
    if not (latest := _latest([own for own in held if own.setting == (door, "groups")])):
        return None
    groups = reduce(in_both, (own.edit.groups or () for own in latest))
    return DeskGroups(groups=list(groups), trusted=not all(own.void for own in latest))


def lockdown_orders(held: Iterable[Held], door: str) -> list[Held]:
    """Those that are not withdrawn."""
    orders = _latest([own for own in held if own.setting == (door, "lockdown")])
    return [own for own in orders if own.edit.lockdown and not own.void]


def write(
    database: Database, member: Member, door: str, groups: Sequence[str] | None = None, lockdown: bool | None = None
) -> None:
    """Make an edit on this kiosk."""
    with database.writing():
        held = held_edits(database, member)
        earlier = [own for own in held if own.setting == (door, "lockdown" if groups is None else "groups")]
        edit = Edit(
            door=door,
            groups=None if groups is None else tuple(groups),
            lockdown=lockdown,
            replaces=frozenset(tag for own in earlier for tag in (own.tag, *own.edit.replaces)),
            overrules=frozenset(member.roster.distrusted),
            by=actor(),
        )
        wire = sealed(member, envelope.DOOR_SETTINGS, edit)
        _add(database, member, held, [_held(member, member.id, time.time(), edit, wire)])


def take(database: Database, member: Member, wires: Iterable[bytes]) -> None:
    """Merge those that a trusted kiosk made, however often they come."""
    known = {own.id for own in held_edits(database, member)}
    new = []
    for wire in wires:
        if envelope.id_of(wire) not in known:
            with suppress(FleetError):
                author, edit = opened(member, envelope.DOOR_SETTINGS, Edit, wire)
                new.append(_held(member, author, time.time(), edit, wire))
    merge(database, member, new)


def merge(database: Database, member: Member, checked: Sequence[Held]) -> None:
    if checked:
        with database.writing():
            _add(database, member, held_edits(database, member), checked)


def settle(database: Database, member: Member) -> None:
    """Work out this device's own groups again. It is due whenever the edits or the roster change."""
    if groups := desk_groups(held_edits(database, member), member.id):
        database.set_setting(DESK_GROUPS, groups)


def _held(member: Member, author: str, received: float, edit: Edit, wire: bytes) -> Held:
    return Held(envelope.id_of(wire), author, received, edit, envelope.is_void(member, wire), wire)


def _latest(edits: Sequence[Held]) -> list[Held]:
    trusted = [own.edit for own in edits if not own.void]
    replaced = {tag for edit in trusted for tag in edit.replaces}
    overruled = {kiosk for edit in trusted for kiosk in edit.overrules}
    latest = [own for own in edits if own.tag not in replaced and not (own.void and own.author in overruled)]
    return sorted(latest, key=lambda own: own.id)


def _add(database: Database, member: Member, before: Sequence[Held], new: Sequence[Held]) -> None:
    both = {own.id: own for own in (*new, *before)}.values()
    after = [own for own in both if not _outlived(own, both)]
    known = {own.id for own in before}
    if not (added := [own for own in after if own.id not in known]):
        return
    database.set_setting(_HELD, [(own.author, own.received, b64encode(own.wire).decode()) for own in after])
    database.set_setting(REVISION, secrets.token_hex(8))
    settle(database, member)
    for door, last in {own.edit.door: own for own in sorted(added, key=lambda own: len(own.edit.replaces))}.items():
        old, now = (groups and groups["groups"] for groups in (desk_groups(own, door) for own in (before, after)))
        if old != now and (door == member.id or member.role == "kiosk"):
            with acting_as(asker(member, last.author, last.edit.by)):
                AuditLog(database).change("door_groups", device=door, changed={"groups": [old, now]})
    for order in lockdown_orders(after, member.id):
        if order.id not in known:
            with acting_as(asker(member, order.author, order.edit.by)):
                Site(database).set_lockdown(True)


def _outlived(edit: Held, held: Iterable[Held]) -> bool:
    return sum(own.author == edit.author and edit.tag in own.edit.replaces for own in held) >= _KEPT
