"""What a sync file carries of the logs."""

from collections.abc import Iterator

from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.trust import envelope

KINDS = (envelope.LOG, envelope.RECEIPT)


def enclosures(ledger: Ledger) -> Iterator[bytes]:
    return iter(())


def take_enclosure(ledger: Ledger, wire: bytes) -> None:
    pass
