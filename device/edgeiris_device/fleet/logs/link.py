"""Logs over the broker, which stores none of them.

A kiosk sends each device a receipt, and the device answers it with one batch as soon as it has anything new. So each
kiosk sets the pace, and catches up from whatever it holds. A message that is lost is made good by the device's next
greeting, which a kiosk answers with a new receipt.
"""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress

from edgeiris.errors import GalleryError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.audit_index import catch_up
from edgeiris.storage.fleet.log_copies import copy_of
from edgeiris_device.fleet.logs.messages import LARGEST, Batch, Receipt, opened, sealed
from edgeiris_device.fleet.logs.receiving import receipt_for, take_batch
from edgeiris_device.fleet.logs.sending import answer
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport.broker import ECHO, FROM, TO
from edgeiris_device.fleet.transport.connection import Connection
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member

_GREETING_SECONDS = 30.0
_RETRY_SECONDS = 3.0  # between greetings while the broker drops them
_TURN_SECONDS = 0.03  # of taking in logs, after which revocations have their turn
_DROPPED = "the broker drops this device's log messages; run edgeiris fleet broker again, and reload the broker"


class LogLink:
    """Lasts as long as one connection."""

    def __init__(self, ledger: Ledger, connection: Connection) -> None:
        self._ledger = ledger
        self._connection = connection
        self._id = ledger.member.id
        self._roster: int | None = None  # its version
        self._greet_at = 0.0
        self._greeting = b""
        self._unheard: set[str] = set()  # the topics on which the greeting has yet to come back
        self._dropped = False
        self._troubles: dict[str, str] = {}  # by the other device's id
        self._receipts: dict[str, tuple[Receipt, int | None]] = {}  # by kiosk; with the last number that was looked at
        # The rest is a kiosk's.
        self._sent: dict[str, Receipt | None] = {}  # the receipt that each device is to answer
        self._owed: set[str] = set()  # the devices that need a receipt, whatever they send
        self._waiting: dict[str, bytes | None] = {}  # the devices in turn, each with its batch if one has come

    @property
    def problem(self) -> str | None:
        return _DROPPED if self._dropped else next(iter(self._troubles.values()), None)

    def hear(self, topic: str, payload: bytes) -> None:
        if payload == self._greeting:
            self._unheard.discard(topic)
            if topic == f"{ECHO}/{self._id}":  # sent last, so whatever has not come by now was dropped
                self._dropped = bool(self._unheard)
                self._greet_at = time.monotonic() + (_RETRY_SECONDS if self._dropped else _GREETING_SECONDS)
        elif len(payload) > LARGEST:
            return
        elif topic.startswith(f"{TO}/{self._id}/receipt/"):
            with suppress(FleetError):  # a newer roster may explain it, and brings a new greeting
                kiosk, receipt = opened(self._ledger.member, Receipt, payload)
                if receipt.device == self._id:
                    self._receipts[kiosk] = receipt, None
        elif topic.startswith(f"{FROM}/"):
            device, _, rest = topic.removeprefix(f"{FROM}/").partition("/")
            if rest == "log" and device in self._sent:
                self._owe([device])
            elif rest == f"log/{self._id}" and device in self._sent:
                self._waiting[device] = payload

    def act(self) -> None:
        member = self._ledger.member
        if member.roster.version != self._roster:
            self._begin(member)
        if time.monotonic() >= self._greet_at:
            self._greet(member)
        for kiosk in list(self._receipts):
            self._answer(member, kiosk)
        end = time.monotonic() + _TURN_SECONDS
        while self._waiting and time.monotonic() < end:
            device = next(iter(self._waiting))
            self._serve(member, device, self._waiting.pop(device))

    def _begin(self, member: Member) -> None:
        """With a new roster, keys and trust may have changed."""
        self._roster = member.roster.version
        self._greet_at = 0.0
        self._receipts, self._troubles = {}, {}
        topics = [f"{ECHO}/{self._id}", f"{TO}/{self._id}/receipt/+", f"{FROM}/{self._id}/log"]
        if member.role == "kiosk":
            self._sent, self._waiting = dict.fromkeys(member.roster.devices.keys() - {self._id}), {}
            self._owe(self._sent)
            topics[2:] = [f"{FROM}/+/log", f"{FROM}/+/log/{self._id}"]
        self._connection.subscribe(*topics)

    def _greet(self, member: Member) -> None:
        """A broker acknowledges what its access list drops, so each topic is tried by listening to it."""
        self._greet_at = time.monotonic() + _GREETING_SECONDS
        self._greeting = b"log " + secrets.token_hex(8).encode()
        topics = [f"{FROM}/{self._id}/log", *[f"{TO}/{self._id}/receipt/{self._id}"] * (member.role == "kiosk")]
        self._unheard = set(topics)
        for topic in (*topics, f"{ECHO}/{self._id}"):
            self._connection.publish(topic, self._greeting, retain=False)
        if self._dropped:  # its receipts were dropped too
            self._owe(self._sent)

    def _owe(self, devices: Iterable[str]) -> None:
        for device in devices:
            self._owed.add(device)
            self._waiting.setdefault(device, None)

    def _answer(self, member: Member, kiosk: str) -> None:
        receipt, looked_at = self._receipts.pop(kiosk)
        try:
            last = AuditLog(self._ledger.database).last()
            batch = None if last == looked_at else answer(self._ledger.database, member, receipt)
        except GalleryError as error:  # revocations must go on arriving
            self._troubles = self._troubles | {self._id: f"this device's log cannot be sent: {error}"}
            return
        self._end_trouble(self._id)
        if batch:
            self._connection.publish(f"{FROM}/{self._id}/log/{kiosk}", sealed(member, batch), retain=False)
        else:
            self._receipts[kiosk] = receipt, last

    def _serve(self, member: Member, device: str, wire: bytes | None) -> None:
        try:
            if not (wire and self._take(member, device, wire)) and device not in self._owed:
                return  # a later receipt is under way
            receipt = receipt_for(self._ledger.database, device)
        except (FleetError, GalleryError, OSError) as error:  # it is tried again at the device's next greeting
            cause = error.strerror if isinstance(error, OSError) else error
            trouble = f"the log of {member.name_of(device)!r} is not taken in: {cause}"
            self._troubles = self._troubles | {device: trouble}
            return
        self._sent[device] = receipt
        self._owed.discard(device)
        self._connection.publish(f"{TO}/{device}/receipt/{self._id}", sealed(member, receipt), retain=False)

    def _take(self, member: Member, device: str, wire: bytes) -> bool:
        """False if it does not answer the last receipt."""
        database = self._ledger.database
        author, batch = opened(member, Batch, wire)
        if not (receipt := self._sent[device]) or (author, batch.token) != (device, receipt.token):
            return False
        take_batch(database, device, batch, receipt)
        if copy := copy_of(database, device):
            next(catch_up(database, copy), None)
        self._end_trouble(device)
        return True

    def _end_trouble(self, device: str) -> None:
        self._troubles = {key: own for key, own in self._troubles.items() if key != device}
