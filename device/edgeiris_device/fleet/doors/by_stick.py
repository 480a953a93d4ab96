"""What a sync file carries of the doors. Each device passes on what it has of the others, so one file does a round."""

import time
from collections.abc import Iterator
from contextlib import suppress

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris_device.daemon.control import ask_status
from edgeiris_device.fleet.doors import edits, register
from edgeiris_device.fleet.doors.messages import opened, sealed
from edgeiris_device.fleet.doors.settings import retire_lockdown_orders
from edgeiris_device.fleet.doors.state import State, own_condition, own_holdings
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.trust import envelope

KINDS = (envelope.STATE, envelope.DOOR_SETTINGS)


def enclosures(ledger: Ledger) -> Iterator[bytes]:
    """The latest edits come first, so that an order that was withdrawn is never obeyed on the way."""
    database, member = ledger.database, ledger.member
    yield from (own.wire for own in edits.held_edits(database, member) if not own.void)
    yield sealed(member, envelope.STATE, _own_state(ledger))
    yield from filter(None, (register.stored_wire(database, key) for key in member.roster.devices if key != member.id))


def take_enclosure(ledger: Ledger, wire: bytes) -> None:
    """One from a device that has been distrusted since is passed over. Any other that is not sound raises."""
    with suppress(envelope.Distrusted):
        if envelope.inside_of(wire) == envelope.STATE:
            _take_state(ledger, wire)
        else:
            envelope.author_of(ledger.member, envelope.DOOR_SETTINGS, wire)
            edits.take(ledger.database, ledger.member, [wire])


def _own_state(ledger: Ledger) -> State:
    try:
        status = ask_status(ledger.database.path.parent)
    except EdgeIrisError:
        status = None
    condition = own_condition(ledger, status, own_holdings(ledger))
    door = status.door if status else "unknown"
    return State(condition=condition, door=door, made=time.time(), record=AuditLog(ledger.database).last())


def _take_state(ledger: Ledger, wire: bytes) -> None:
    """The contact dates from when the state was made, so an old file makes no door look alive."""
    database, member, now = ledger.database, ledger.member, time.time()
    device, state = opened(member, envelope.STATE, State, wire)
    with database.writing():
        stored = register.stored_state(database, member, device)
        contact = register.contacts(database).get(device)
        last = contact.last if contact and contact.last and contact.last <= now else 0.0
        # A log that was put back, or a clock that was, does not make a state old. Only both together do.
        newer = state.record > stored.record or stored.made < state.made <= now if stored else state.made > last
        if newer and device != member.id:
            by_broker = state.condition.by_broker or bool(
                state.condition.groups is None and contact and contact.by_broker
            )
            last = max(last, min(state.made, now))
            register.note(database, device, wire, last=last, by_broker=by_broker, earlier_release=False)
            retire_lockdown_orders(database, member, device, state)
