"""A sync file carries its device's whole log, so that any kiosk gets from it whatever it lacks."""

from collections.abc import Iterator

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.audit_index import catch_up
from edgeiris.storage.fleet.log_copies import copy_of
from edgeiris_device.fleet.logs.messages import Batch, opened, sealed
from edgeiris_device.fleet.logs.receiving import take_batch
from edgeiris_device.fleet.logs.sending import batch_after
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError

KINDS = (envelope.LOG,)


def enclosures(ledger: Ledger) -> Iterator[bytes]:
    database, member = ledger.database, ledger.member
    last, after = AuditLog(database).last(), None
    while not (after and after[0] >= last) and (batch := batch_after(database, member, after)).records:
        yield sealed(member, batch)
        after = batch.records[-1]


def take_enclosure(ledger: Ledger, wire: bytes) -> None:
    database, member = ledger.database, ledger.member
    if member.role != "kiosk":
        return
    device, batch = opened(member, Batch, wire)
    if device != member.id and not take_batch(database, device, batch):
        raise FleetError(f"a part of the log of {member.name_of(device)!r} was left out; export the file again")
    if copy := copy_of(database, device):
        list(catch_up(database, copy))
