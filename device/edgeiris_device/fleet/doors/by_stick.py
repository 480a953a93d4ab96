"""What a sync file carries of the doors."""

from collections.abc import Iterator

from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.trust import envelope

KINDS = (envelope.STATE, envelope.DOOR_SETTINGS)


def enclosures(ledger: Ledger) -> Iterator[bytes]:
    return iter(())


def take_enclosure(ledger: Ledger, wire: bytes) -> None:
    pass
