"""The daemon's thread that keeps in touch with the site. The door never waits for it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache

from edgeiris.errors import EdgeIrisError
from edgeiris.gallery.twins import TwinFinder
from edgeiris.recognizer import Recognizer
from edgeiris.storage.audit import acting_as
from edgeiris.storage.database import Database
from edgeiris_device.access.site import Site
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.daemon.status import DeviceStatus, FleetStatus, Status
from edgeiris_device.fleet.approval import RECEPTION
from edgeiris_device.fleet.clones import CLONE, CloneWatch
from edgeiris_device.fleet.doors.commands import Action
from edgeiris_device.fleet.doors.desk_link import DeskLink
from edgeiris_device.fleet.doors.door_link import DoorLink
from edgeiris_device.fleet.doors.state import Answer
from edgeiris_device.fleet.doors.watch import View, Watch
from edgeiris_device.fleet.logs.link import LogLink
from edgeiris_device.fleet.replication.ledger import CONTACT, Ledger
from edgeiris_device.fleet.transport.broker import ECHO, HEALTH
from edgeiris_device.fleet.transport.connection import Connection
from edgeiris_device.fleet.transport.exchange import Exchange
from edgeiris_device.fleet.transport.newcomer import Newcomer
from edgeiris_device.fleet.transport.reception import Reception
from edgeiris_device.fleet.transport.reports import OFFLINE, Reports, read_health
from edgeiris_device.fleet.trust.member import Member, own_identity
from edgeiris_device.health import Health

_log = logging.getLogger(__name__)
_STEP_SECONDS = {"kiosk": 0.05, "door": 0.25}  # a kiosk looks this often for new changes; a message wakes either
_BACK_OFF = (0.5, 10.0)  # seconds before the first reconnection, and at most
_RETRY_SECONDS = {"kiosk": 120.0, "door": math.inf}  # for the desk's topics; a door waits for a kiosk's call
_CONTACT_SECONDS = 60.0  # between notes on the disk
_MEND_SECONDS = 300.0  # between looks for damaged records


class Sync:
    """`status` is the daemon's. `recognizer` makes one like the door's, when the first eye arrives."""

    def __init__(
        self,
        config: FleetConfig,
        open_database: Callable[[], Database],
        recognizer: Callable[[], Recognizer],
        status: Callable[[], Status],
    ) -> None:
        self._config, self._open_database, self._recognizer = config, open_database, recognizer
        self._daemon_status = status
        self._health = Health()
        self._mend_at = 0.0
        self._was_hung_up_on = False
        self._exchange: Exchange | None = None
        self._logs: LogLink | None = None
        self._desk: DeskLink | None = None
        self._doors: Watch | None = None
        self._clones = CloneWatch()
        self._newcomer: Newcomer | None = None
        self._reception: Reception | None = None
        self._problem = "not connected yet" if config.broker else ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="edgeiris-fleet", daemon=True)
        self._thread.start()

    def status(self) -> FleetStatus:
        exchange = self._exchange
        view = doors.view() if (doors := self._doors) else View()
        log_problem = logs.problem if (logs := self._logs) else None
        heard = (own for own in view.doors if own.link in ("online", "offline", "silent"))
        newcomer = self._newcomer
        reception = self._reception
        return FleetStatus(
            broker=self._config.broker,
            connected=bool(exchange and not self._problem),
            up_to_date=bool(exchange and exchange.synced),
            behind=exchange.behind if exchange else None,
            problem=newcomer.problem if newcomer else self._problem,
            devices={own.id: DeviceStatus(own.link == "online", (*own.alarms, *own.faults)) for own in heard},
            waiting=reception.waiting if reception else None,
            reception_problem=reception.problem if reception else "",
            patience=self._config.patience,
            doors=view.doors,
            problems=view.problems,
            faults=view.faults or ({"logs": log_problem} if log_problem else {}),
        )

    def command(self, door: str, action: Action, by: str) -> Answer:
        """Any thread may call it, and waits for the door's answer."""
        if not self._config.broker or any(own.id == door and own.link == "stick" for own in self.status().doors):
            return Answer(outcome="unreachable", reason="it is served by stick, and commands need the broker")
        if not (desk := self._desk):
            return Answer(outcome="unreachable", reason=f"this kiosk does not reach the broker ({self._problem})")
        return desk.command(door, action, by)

    def joining(self) -> str | None:
        newcomer = self._newcomer
        return newcomer.code if newcomer else None

    def health(self) -> Health:
        return self._health

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)

    def _set_fault(self, problem: str | None, clones: Health | None = None) -> None:
        self._health = self._health.then(Health.of("fleet", problem) | (clones or Health()))

    def _keep(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(self._open_database()) as database, acting_as("broker"):
                    self._ask_to_join(database)
                    self._serve_site(database)
            except Exception as error:  # a full disk, say; the door goes on with what it has
                self._set_fault(f"changes cannot be taken in: {error}")
                self._closing.wait(5)

    def _ask_to_join(self, database: Database) -> None:
        """Until this device is in a site, by approval or by stick."""
        pause = 0.0
        while not self._closing.wait(pause) and not Site(database).fleet_role():
            self._set_fault(None)
            pause = 0.25
            if self._config.invitation:
                if not self._newcomer or self._newcomer.identity != own_identity(database):
                    self._newcomer = Newcomer(database, self._config)
                pause = self._newcomer.call() * (not Site(database).fleet_role())
        self._newcomer = None

    def _serve_site(self, database: Database) -> None:
        """Until this device is reset, which takes the ledger's tables away under it."""
        identity = own_identity(database)
        self._clones = CloneWatch()
        try:
            self._serve(Ledger(database, cache(lambda: TwinFinder(database, self._recognizer()))))
        except EdgeIrisError:
            if own_identity(database) == identity and not self._closing.is_set():
                raise
        finally:
            if self._reception:
                self._reception.close()
            self._reception = None
            if own_identity(database) != identity:
                self._doors = None

    def _serve(self, ledger: Ledger) -> None:
        self._doors = Watch(ledger, self._config) if ledger.reconciler.is_kiosk else None
        pause, connect_at = _BACK_OFF[0], 0.0
        while not self._closing.is_set():
            collected = ledger.collect()  # not all, or a revocation would wait to be sent until a long list is done
            self._watch(ledger)
            if self._config.broker and ledger.member.role and time.monotonic() >= connect_at:
                started = time.monotonic()
                try:
                    self._talk(ledger, self._config.broker)
                except (OSError, ValueError) as error:  # a bad host name is a ValueError
                    if self._problem != (problem := f"{self._config.broker}: {error}"):
                        _log.warning("the broker at %s", problem)
                    self._problem = problem
                finally:
                    self._exchange = self._logs = self._desk = None
                    if self._doors:
                        self._doors.lose_broker()
                        self._doors.refresh(self._daemon_status(), self._problem)
                pause = _BACK_OFF[0] if time.monotonic() - started > _BACK_OFF[1] else min(2 * pause, _BACK_OFF[1])
                connect_at = time.monotonic() + pause
            self._closing.wait(0 if collected else 0.25)

    @contextmanager
    def _connected(self, member: Member, host: str) -> Iterator[Connection]:
        """Revocations must pass a broker that hangs up on the desk's topics, so the next connection leaves them out."""
        last_will = f"{HEALTH}/{member.id}", OFFLINE
        with closing(Connection(member.login, host, self._config.port, last_will)) as connection:
            if self._was_hung_up_on:
                connection.newer_topics_at = time.monotonic() + _RETRY_SECONDS[member.role or "door"]
            try:
                yield connection
            finally:
                self._was_hung_up_on = connection.fell_at_newer_topic()

    def _talk(self, ledger: Ledger, host: str) -> None:
        member, noted_at, watched_at = ledger.member, -_CONTACT_SECONDS, 0.0
        with self._connected(member, host) as connection:
            links: list[DoorLink | DeskLink | Exchange | LogLink] = [DoorLink(ledger, connection, self._daemon_status)]
            if self._doors:
                self._desk = DeskLink(ledger, connection, self._doors)
                links.append(self._desk)
            exchange = self._exchange = Exchange(ledger, connection)
            self._logs = LogLink(ledger, connection)
            links += exchange, self._logs
            reports = Reports(ledger, connection, self._daemon_status)
            connection.publish(f"{ECHO}/{member.id}", self._clones.new_mark())
            while not self._closing.is_set() and (role := ledger.member.role):
                collected = ledger.collect()
                for link in links:
                    link.act()
                for topic, payload in connection.step(0 if collected or exchange.busy else _STEP_SECONDS[role]):
                    self._problem = ""
                    for link in links:
                        link.hear(topic, payload)
                    self._hear_of_clones(topic, payload, member.id)
                if (now := time.monotonic()) - watched_at > 0.2:
                    if exchange.synced and now - noted_at > min(_CONTACT_SECONDS, self._config.patience / 4):
                        noted_at = now
                        ledger.in_touch(time.time())
                    if exchange.confirmed and Site(ledger.database).restored():
                        Site(ledger.database).vouch("synced")
                    watched_at = now
                    self._watch(ledger)
                    reports.send(exchange.behind)

    def _hear_of_clones(self, topic: str, payload: bytes, own_id: str) -> None:
        if topic.startswith(ECHO):
            self._clones.hear_mark(payload)
        elif (heard := read_health(topic, payload)) and heard[0] != own_id and CLONE in heard[1].faults:
            self._clones.hear_report(heard[0])

    def _watch(self, ledger: Ledger) -> None:
        role, silence = ledger.member.role, abs(time.time() - ledger.database.setting(CONTACT))
        if time.monotonic() >= self._mend_at:
            self._mend_at = time.monotonic() + _MEND_SECONDS
            ledger.reconciler.mend()
        if self._doors:
            self._doors.refresh(self._daemon_status(), self._problem)
        if role == "kiosk" and self._config.broker and not self._reception and ledger.database.setting(RECEPTION):
            self._reception = Reception(self._config.broker, self._config.port, self._open_database)
        problem = Site(ledger.database).closed() if role else "this device is distrusted; pair it again"
        if not problem and silence > self._config.patience and (role == "door" or self._config.broker):
            cause = self._problem or ("it is behind the broker" if self._config.broker else "import a newer file")
            problem = f"out of touch for {silence / 3600:.1f} hours, so it may have missed a revocation; {cause}"
        self._set_fault(problem, self._clones.health(ledger.database, ledger.member.roster))
