"""Logs over the broker."""

from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport.connection import Connection


class LogLink:
    """Lasts as long as one connection."""

    def __init__(self, ledger: Ledger, connection: Connection) -> None:
        pass

    def hear(self, topic: str, payload: bytes) -> None:
        pass

    def act(self) -> None:
        pass
