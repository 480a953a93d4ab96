"""A kiosk's side of the broker: call the doors, hear their states, post their settings, and send commands."""

import secrets
import time
from concurrent.futures import Future
from concurrent.futures import TimeoutError as Overdue
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue

from edgeiris_device.fleet.doors import edits, topics
from edgeiris_device.fleet.doors.commands import Action, Command
from edgeiris_device.fleet.doors.messages import opened, sealed
from edgeiris_device.fleet.doors.state import Answer, State
from edgeiris_device.fleet.doors.watch import OLD_ACCESS_LIST, Watch
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport.broker import ECHO, FROM, HEALTH
from edgeiris_device.fleet.transport.connection import Connection
from edgeiris_device.fleet.transport.reports import read_health
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError

_CALL_SECONDS = 4.0  # for a door to give its challenge
_ANSWER_SECONDS = 10.0  # longer than a challenge lasts and an unlock takes, so nothing happens after this
_FRESH_ROUNDS = 3  # for which a call shows that a state is new
_ROUND = b"round "


@dataclass
class _Order:
    door: str
    action: Action
    by: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    reply: Future[Answer] = field(default_factory=Future)
    called: float = 0.0
    sent_on: str = ""  # the door's connection, which alone can know what came of it


class DeskLink:
    """Lasts as long as one connection. Any thread may call `command`."""

    def __init__(self, ledger: Ledger, connection: Connection, watch: Watch) -> None:
        self._ledger, self._connection, self._watch = ledger, connection, watch
        self._id = ledger.member.id
        self._calls: dict[str, float] = {}  # when each was made
        self._own_call = b""  # as it came back
        self._call_at = 0.0
        self._roster = 0
        self._past_retained = False
        self._latest: dict[str, tuple[float, dict[str, int]]] = {}  # a door's call, and its numbers under that
        self._posted: dict[str, bytes] = {}
        self._posted_for: str | None = None  # the revision of the edits
        self._new_orders: SimpleQueue[_Order] = SimpleQueue()
        self._orders: list[_Order] = []
        connection.subscribe(f"{HEALTH}/+", topics.state_of(topics.ANY), f"{ECHO}/{self._id}")

    def command(self, door: str, action: Action, by: str) -> Answer:
        if self._watch.topics_dropped:
            return Answer(outcome="unreachable", reason=OLD_ACCESS_LIST)
        self._new_orders.put(order := _Order(door, action, by))
        with suppress(Overdue):
            return order.reply.result(_CALL_SECONDS)
        if order.reply.cancel():
            return Answer(outcome="unreachable", reason="it does not answer through the broker")
        with suppress(Overdue):
            return order.reply.result(_ANSWER_SECONDS)
        return Answer(outcome="unknown", reason="it was sent the command, and gave no answer; look at its log")

    def hear(self, topic: str, payload: bytes) -> None:
        device, kind, kiosk = topics.addressed(topic)
        if topic.startswith(f"{FROM}/") and topic.endswith("/state"):
            with suppress(FleetError):
                self._hear_state(payload, *opened(self._ledger.member, envelope.STATE, State, payload))
        elif heard := read_health(topic, payload):
            self._watch.hear_health(*heard, live=self._past_retained)
        elif topic.startswith(ECHO) and payload.startswith(_ROUND):
            self._past_retained = True
            self._watch.hear_round(topics_dropped=payload != _ROUND + self._own_call)
        elif kind == topics.CALL and device == kiosk == self._id:
            self._own_call = payload
        elif kind == topics.SETTINGS and kiosk == self._id and payload != self._posted.get(device):
            self._posted.pop(device, None)
            self._posted_for = None

    def act(self) -> None:
        member, now = self._ledger.member, time.monotonic()
        if member.roster.version != self._roster:
            self._roster, self._posted_for, self._call_at = member.roster.version, None, now
        if now >= self._call_at:
            self._call_at = now + self._watch.round_seconds
            if self._watch.topics_dropped:
                self._posted, self._posted_for = {}, None
            call = self._call(*member.roster.devices)
            # An older access list drops the calls without a word. This comes back after the kiosk's own, if at all.
            self._connection.publish(f"{ECHO}/{self._id}", _ROUND + call, retain=False)
        if self._posted_for != (revision := self._ledger.database.setting(edits.REVISION)):
            self._posted_for = revision
            self._post_settings()
        self._orders = [own for own in self._orders if now - own.called < _CALL_SECONDS + _ANSWER_SECONDS]
        while not self._new_orders.empty():
            self._orders.append(order := self._new_orders.get())
            order.called = time.monotonic()
            self._call(order.door)

    def _call(self, *devices: str) -> bytes:
        now, call = time.monotonic(), secrets.token_hex(12)
        fresh = _FRESH_ROUNDS * self._watch.round_seconds + _CALL_SECONDS + _ANSWER_SECONDS
        self._calls = {own: at for own, at in self._calls.items() if now - at < fresh} | {call: now}
        for device in devices:
            self._connection.publish(topics.to(device, topics.CALL, self._id), call.encode())
        return call.encode()

    def _post_settings(self) -> None:
        member = self._ledger.member
        held = [own for own in edits.held_edits(self._ledger.database, member) if not own.void]
        for door in member.roster.devices:
            bundle = topics.bundled(own.wire for own in held if own.edit.door == door)
            if bundle != self._posted.get(door, b""):
                self._posted[door] = bundle
                self._connection.publish(topics.to(door, topics.SETTINGS, self._id), bundle)

    def _hear_state(self, wire: bytes, door: str, state: State) -> None:
        """A state counts once, and only if it repeats a call that is recent, and no earlier than its last one's."""
        called = self._calls.get(state.calls.get(self._id, ""))
        last_called, numbers = self._latest.get(door, (0.0, {}))
        if called is None or called < last_called or state.number <= numbers.get(state.connection, 0):
            return
        self._latest[door] = called, (numbers if called == last_called else {}) | {state.connection: state.number}
        self._watch.hear_state(door, state, wire)
        for order in (own for own in self._orders if own.door == door and not own.reply.done()):
            if order.sent_on == state.connection and order.id in state.answers:
                order.reply.set_result(state.answers[order.id])
            elif not order.sent_on and called >= order.called and order.reply.set_running_or_notify_cancel():
                order.sent_on = state.connection
                command = Command(id=order.id, door=door, action=order.action, challenge=state.challenge, by=order.by)
                sent = sealed(self._ledger.member, envelope.COMMAND, command)
                self._connection.publish(topics.to(door, topics.COMMAND, self._id), sent, retain=False)
