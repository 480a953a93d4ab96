"""What a sync file carries of the doors. Each device passes on what it has of the others, so one file does a round."""

import time
from collections.abc import Iterator, Sequence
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
from edgeiris_device.fleet.trust.identity import FleetError


def enclosures(ledger: Ledger) -> Iterator[bytes]:
    database, member = ledger.database, ledger.member
    yield from (own.wire for own in edits.held_edits(database, member) if not own.void)
    yield sealed(member, envelope.STATE, _own_state(ledger))
    yield from filter(None, (register.stored_wire(database, key) for key in member.roster.devices if key != member.id))


def take_enclosures(ledger: Ledger, wires: Sequence[bytes]) -> None:
    """What a device made that has been distrusted since is passed over.

    The edits are taken together, so that an order that was withdrawn is not obeyed on the way.
    """
    edits.take(ledger.database, ledger.member, wires)
    with ledger.database.writing():
        for wire in wires:
            with suppress(FleetError):
                _take_state(ledger, wire)


def note_earlier_release(ledger: Ledger, device: str, made: float) -> None:
    """Its file holds no state, and still shows that it was alive."""
    database = ledger.database
    with database.writing():
        stored = register.stored_state(database, ledger.member, device)
        contact = register.contacts(database).get(device)
        last = max(stored.made if stored else 0.0, (contact and contact.last) or 0.0)
        if device != ledger.member.id and last < made <= time.time():
            register.note(database, device, b"", last=made, earlier_release=True)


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
