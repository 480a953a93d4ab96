"""Each door as the desk shows it: what its daemon hears, with what is stored."""

from collections.abc import Iterator
from dataclasses import dataclass

from edgeiris_device.access.rules import group_key
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.daemon.status import DoorStatus, Status
from edgeiris_device.decision.groups import in_both
from edgeiris_device.fleet.doors.known import KnownDoor, known_doors
from edgeiris_device.fleet.doors.watch import Watch
from edgeiris_device.fleet.replication.ledger import Ledger

_EARLIER = (
    "It runs an earlier release, such as 0.2.0. It gets people and revocations, but cannot confirm them, "
    "sends no log, and takes no command or groups from the desk until it is upgraded"
)
_BY_STICK = "It is served by stick. New groups and a lockdown reach it with the next file; unlock it at the door"
_AWAY = "It cannot be reached now. It goes on deciding by what it has; new groups and a lockdown wait for it"


@dataclass(frozen=True)
class Door(DoorStatus):
    desk_groups: tuple[str, ...] | None = None  # None if the desk has set none
    own_groups: tuple[str, ...] | None = None  # in its file
    own_lockdown: bool = False
    lockdown_waits: bool = False
    needs_card: bool = False
    waiting: tuple[str, ...] = ()  # a sentence for each thing of the desk's that it lacks
    notes: tuple[str, ...] = ()


def overview(ledger: Ledger, status: Status | None) -> list[Door]:
    """The other kiosks are among them. Until a daemon has a `status` of them, it is what is stored."""
    if not (heard := status.fleet.doors if status and status.fleet else ()):
        watch = Watch(ledger, FleetConfig(), unheard=True)
        watch.refresh(None)
        heard = watch.view().doors
    known = {door.id: door for door in known_doors(ledger)}
    return [_door(own, known.get(own.id)) for own in heard if own.is_door or own.id != ledger.member.id]


def _door(heard: DoorStatus, known: KnownDoor | None) -> Door:
    if not known:
        return Door(**vars(heard))
    return Door(
        **vars(heard),
        desk_groups=known.desk_groups,
        own_groups=known.own_groups,
        own_lockdown=known.lockdown,
        lockdown_waits=known.lockdown_waits,
        needs_card=known.needs_card,
        waiting=tuple(_waiting(heard, known)),
        notes=tuple(_notes(heard, known)),
    )


def _waiting(heard: DoorStatus, known: KnownDoor) -> Iterator[str]:
    if known.lockdown_waits:
        yield "A lockdown waits for it, and holds once the broker or a stick reaches it. Until then it lets people in"
    differs = heard.groups is None or {*map(group_key, heard.groups)} != {*map(group_key, known.groups or ())}
    if known.desk_groups is not None and differs:
        yield "It has not confirmed the groups that were set for it"
    if known.lacks_distrust:
        yield "It has not confirmed that a device is distrusted, and may still obey that one"


def _notes(heard: DoorStatus, known: KnownDoor) -> Iterator[str]:
    if heard.earlier_release:
        yield _EARLIER
    elif heard.link == "stick":
        yield _BY_STICK
    elif heard.link != "online":
        yield _AWAY
    if known.own_groups is not None:
        named = ", ".join(known.own_groups) or "no group"
        if known.desk_groups is None:
            yield f"Its groups come from its own file, which names {named}. The desk can only narrow those"
        elif in_both(known.desk_groups, known.own_groups) != known.desk_groups:
            yield f"Its own file allows only {named}. To admit others, take door.groups out of that file"
