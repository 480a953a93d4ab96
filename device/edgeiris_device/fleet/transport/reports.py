"""What a device tells the broker about itself, as plain JSON: nobody appears but by opaque id."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from paho.mqtt.client import MQTTMessageInfo
from pydantic import BaseModel, FiniteFloat, ValidationError

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.settings import Setting
from edgeiris_device.access.events import DOOR_EVENTS
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet.doors.state import release
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport.broker import EVENTS, HEALTH
from edgeiris_device.fleet.transport.connection import Connection

OFFLINE = b'{"online": false}'
_SENT = Setting[int]("fleet-events-sent", 0)  # the number of the last audit record that the broker has
_EVENT_FIELDS = ("number", "time", "event", "decision", "reason", "person", "eye", "score", "alarm", "part", "site")
HEALTH_SECONDS = 30.0  # or as soon as it changes
_AT_ONCE = 200  # audit records


class PlainHealth(BaseModel, frozen=True):
    """Every release sends this much."""

    online: bool
    time: FiniteFloat = 0.0
    version: str | None = None  # None from a release that sends no signed state
    door: str = "none"
    lockdown: bool = False
    faults: tuple[str, ...] = ()
    alarms: tuple[str, ...] = ()


def read_health(topic: str, payload: bytes) -> tuple[str, PlainHealth] | None:
    """With the id of its device. None for any other message."""
    kind, _, device = topic.rpartition("/")
    with suppress(ValidationError):
        if kind == HEALTH and len(payload) < 4096:
            return device, PlainHealth.model_validate_json(payload)
    return None


class Reports:
    """Lasts as long as one connection. Events from while there was none are sent first."""

    def __init__(self, ledger: Ledger, connection: Connection, status: Callable[[], Status]) -> None:
        self._ledger, self._connection, self._status = ledger, connection, status
        self._audit, self._id = AuditLog(ledger.database), ledger.member.id
        self._read: int = ledger.database.setting(_SENT) or 0
        self._last_event: MQTTMessageInfo | None = None
        self._health: dict[str, Any] = {}
        self._health_at = 0.0

    def send(self, behind: int) -> None:
        self._send_health(behind)
        if self._last_event and self._last_event.is_published():
            self._ledger.database.set_setting(_SENT, self._read)
            self._last_event = None
        if not self._last_event:
            for record in islice(self._audit.records(beyond=self._read), _AT_ONCE):
                self._read = record["number"]
                if record["event"] in DOOR_EVENTS:
                    # A fault's reason is free text.
                    keys = [key for key in _EVENT_FIELDS if key in record and (key != "reason" or "decision" in record)]
                    event = json.dumps({key: record[key] for key in keys}).encode()
                    self._last_event = self._connection.publish(f"{EVENTS}/{self._id}", event, retain=False)

    def _send_health(self, behind: int) -> None:
        status = self._status()
        health = {
            "online": True,
            "faults": sorted(status.faults),
            "up_to_date": not behind,
            "backend": status.backend,
            "bundle": status.bundle,
            "door": status.door,
            "lockdown": status.lockdown,
            "alarms": status.alarms,
        }
        if health != self._health or time.monotonic() > self._health_at:
            self._health, self._health_at = health, time.monotonic() + HEALTH_SECONDS
            said = health | {"time": time.time(), "templates": status.templates, "version": release()}
            self._connection.publish(f"{HEALTH}/{self._id}", json.dumps(said).encode())
