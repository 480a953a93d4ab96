"""A device's side of the broker: say how it is, take its settings, and obey commands."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from edgeiris.storage.audit import AuditLog
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet.doors import edits, topics
from edgeiris_device.fleet.doors.commands import Command, carry_out, refuse
from edgeiris_device.fleet.doors.messages import asker, opened, sealed
from edgeiris_device.fleet.doors.state import Answer, Condition, Holdings, State, own_condition, own_holdings
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport.connection import Connection
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError

CHALLENGE_SECONDS = 5.0
_ANSWER_SECONDS = 30.0  # for which states repeat an answer
_LOOK_SECONDS = 0.2  # between looks for a change
_HOLDINGS_SECONDS = 0.5  # between counts of the records, at least
_HOLDINGS_RATE = 20_000  # bytes a second, so that a long list is sent less often
_LONGEST_CALL = 32  # bytes


class DoorLink:
    """Lasts as long as one connection, and so do its challenges."""

    def __init__(self, ledger: Ledger, connection: Connection, status: Callable[[], Status]) -> None:
        self._ledger, self._connection, self._status = ledger, connection, status
        self._id = ledger.member.id
        self._name = secrets.token_hex(8)
        self._number = 0
        self._roster = 0
        self._calls: dict[str, str] = {}
        self._challenges: dict[str, float] = {}  # when each ends
        self._answers: dict[str, tuple[Answer, float]] = {}  # likewise
        self._said: tuple[Condition, str] | None = None  # None when a state is due
        self._look_at = 0.0
        self._counted: tuple[object, Holdings] | None = None
        self._count_at = 0.0
        self.act()

    def hear(self, topic: str, payload: bytes) -> None:
        device, kind, kiosk = topics.addressed(topic)
        if kind == topics.SETTINGS:
            edits.take(self._ledger.database, self._ledger.member, topics.unbundled(payload))
        elif device == self._id and kind == topics.COMMAND:
            with suppress(FleetError):
                self._obey(*opened(self._ledger.member, envelope.COMMAND, Command, payload))
        elif device == self._id != kiosk and kind == topics.CALL and kiosk in self._ledger.member.roster.devices:
            self._calls[kiosk] = payload[:_LONGEST_CALL].decode("ascii", "replace")
            self._said = None

    def act(self) -> None:
        """Call it before the exchange's, so that a restored door has its settings by the time that it has synced."""
        member = self._ledger.member
        if member.roster.version != self._roster:  # it may explain what was passed over
            self._roster = member.roster.version
            whose = topics.ANY if member.role == "kiosk" else self._id
            own = (topics.to(self._id, kind, topics.ANY) for kind in (topics.CALL, topics.COMMAND))
            self._connection.subscribe(topics.to(whose, topics.SETTINGS, topics.ANY), *own)
        if self._calls and (not self._said or time.monotonic() >= self._look_at):
            self._look_at = time.monotonic() + _LOOK_SECONDS
            status = self._status()
            if self._said != (now := (own_condition(self._ledger, status, self._holdings()), status.door)):
                self._said = now
                self._send(*now)

    def _obey(self, kiosk: str, command: Command) -> None:
        if command.door != self._id or command.id in self._answers:
            return
        database, by = self._ledger.database, asker(self._ledger.member, kiosk, command.by)
        if time.monotonic() < self._challenges.get(command.challenge, 0.0):
            self._challenges = {}  # all of them, so that no earlier command can follow this one
            answer = carry_out(database, command.action, by)
        else:
            answer = refuse(database, command.action, by, "the command came too late, or after another; try again")
        self._answers[command.id] = answer, time.monotonic() + _ANSWER_SECONDS
        self._said = None

    def _holdings(self) -> Holdings:
        revision = self._ledger.revision(), self._ledger.database.setting(edits.REVISION)
        if not self._counted or (self._counted[0] != revision and time.monotonic() >= self._count_at):
            self._counted = revision, (holdings := own_holdings(self._ledger))
            self._count_at = time.monotonic() + _HOLDINGS_SECONDS + len(holdings.restrictions) / _HOLDINGS_RATE
        return self._counted[1]

    def _send(self, condition: Condition, door: str) -> None:
        now, challenge = time.monotonic(), secrets.token_hex(16)
        self._challenges = {own: end for own, end in self._challenges.items() if end > now}
        self._challenges[challenge] = now + CHALLENGE_SECONDS
        self._answers = {key: own for key, own in self._answers.items() if own[1] > now}
        self._number += 1
        state = State(
            condition=condition,
            door=door,
            made=time.time(),
            record=AuditLog(self._ledger.database).last(),
            challenge=challenge,
            connection=self._name,
            number=self._number,
            calls=self._calls,
            answers={key: answer for key, (answer, _) in self._answers.items()},
        )
        wire = sealed(self._ledger.member, envelope.STATE, state)
        self._connection.publish(topics.state_of(self._id), wire, retain=False)
