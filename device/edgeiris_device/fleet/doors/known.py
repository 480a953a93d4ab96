"""What the desk knows of each door without asking its daemon."""

from dataclasses import dataclass

from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.fleet.restrictions import count_records
from edgeiris_device.decision.groups import in_effect
from edgeiris_device.fleet.doors import edits
from edgeiris_device.fleet.doors.register import stored_doors
from edgeiris_device.fleet.doors.state import own_restrictions
from edgeiris_device.fleet.replication.ledger import Ledger


@dataclass(frozen=True)
class KnownDoor:
    id: str
    name: str
    groups: tuple[str, ...] | None  # that it admits once it has the desk's; None if it has not said what its file names
    desk_groups: tuple[str, ...] | None  # None if the desk has set none
    own_groups: tuple[str, ...] | None  # in its file
    lockdown: bool  # its own
    lockdown_waits: bool  # one is ordered, and has yet to reach it
    needs_card: bool
    lacks_distrust: bool
    behind: bool  # it may lack a change or a setting


def known_doors(ledger: Ledger) -> list[KnownDoor]:
    database, member = ledger.database, ledger.member
    doors = []
    with database.reading():
        held = edits.held_edits(database, member)
        restrictions = [own.id for own in own_restrictions(ledger)]
        records = count_records(database)
        distrusted = len(member.roster.distrusted)
        unsent = bool(LocalChanges(database).newest_subjects(1))
        for door, state in stored_doors(database, member).items():
            desk = edits.desk_groups(held, door)
            said = state.condition if state else None
            due = restrictions + [own.id for own in held if own.setting == (door, "groups") and not own.void]
            behind = unsent or not said or said.holdings.records < records or bool(said.holdings.lacks(due))
            orders = [own.id for own in edits.lockdown_orders(held, door)]
            doors.append(
                KnownDoor(
                    id=door,
                    name=member.name_of(door),
                    groups=in_effect(desk, said.own_groups) if said and said.groups is not None else None,
                    desk_groups=tuple(desk["groups"]) if desk and desk["trusted"] else None,
                    own_groups=said.own_groups if said else None,
                    lockdown=bool(said and said.lockdowns.get("device")),
                    lockdown_waits=bool(said.holdings.lacks(orders) if said else orders),
                    needs_card=bool(said and said.needs_card),
                    lacks_distrust=door != member.id
                    and (said.holdings.distrusted if said else distrusted) < distrusted,
                    behind=behind and door != member.id,
                )
            )
    return doors
