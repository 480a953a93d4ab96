"""A kiosk's thread that hears who asks to join, and tells those who have been approved.

Requests come from strangers, so they have a connection of their own: no flood of them stands before a revocation.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from edgeiris.storage.database import Database
from edgeiris_device.daemon.status import WaitingDevice
from edgeiris_device.fleet.approval import RECEPTION, REFUSED
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport.broker import JOIN, LARGEST_REQUEST, WELCOME
from edgeiris_device.fleet.transport.connection import Connection
from edgeiris_device.fleet.trust.identity import FleetError, short_id
from edgeiris_device.fleet.trust.invitation import current_number, reception_user
from edgeiris_device.fleet.trust.roster import JoinRequest, Roster

_log = logging.getLogger(__name__)
MOST_WAITING = 100
_MOST_A_STEP = 100  # requests; honest newcomers send a fifth of that at most
_STEP_SECONDS = 0.25
_GONE_SECONDS = 60.0  # without a request
_RETRY_SECONDS = 3.0
_FLOOD = "it is flooded with requests; withdraw the invitation with edgeiris fleet withdraw"


class Reception:
    def __init__(self, host: str, port: int, open_database: Callable[[], Database]) -> None:
        self.waiting: tuple[WaitingDevice, ...] = ()
        self.problem = "not connected yet"
        self._host = host
        self._port = port
        self._open_database = open_database
        self._asking: dict[str, tuple[JoinRequest, float]] = {}  # by code, with when each was last heard
        self._number = 0  # of the invitation that they used
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="edgeiris-reception", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)

    def _keep(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(self._open_database()) as database:
                    self._listen(Ledger(database))
            except Exception as error:  # whatever a stranger sent, the kiosk goes on
                cause = "run edgeiris fleet broker again, and reload it" if type(error) is PermissionError else error
                if self.problem != (problem := f"{self._host}: {cause}"):
                    _log.warning("requests to join are not heard at %s", problem)
                self.problem = problem
                self.waiting = ()
                self._closing.wait(_RETRY_SECONDS)

    def _listen(self, ledger: Ledger) -> None:
        """Until the invitation is withdrawn."""
        member = ledger.member
        number = current_number(member.roster)
        if number != self._number:
            self._number = number
            self._asking = {}
        login = replace(member.login, certificate=ledger.database.setting(RECEPTION))
        if login.user != reception_user(member.id):
            raise FleetError("this kiosk was paired again since it invited; run edgeiris fleet invite again")
        welcomed: set[str] = set()
        with closing(Connection(login, self._host, self._port, largest=LARGEST_REQUEST)) as connection:
            connection.publish(f"{WELCOME}/{member.id}", b"")  # to learn whether the broker knows this login
            connection.settle()
            connection.subscribe(f"{JOIN}/{number}")
            while not self._closing.wait(_STEP_SECONDS) and current_number(roster := ledger.member.roster) == number:
                if len(heard := connection.step(0)) > _MOST_A_STEP:
                    raise ConnectionError(_FLOOD)
                refused = ledger.database.setting(REFUSED)
                self._hear([payload for _, payload in heard], roster, refused)
                approved = self._asking.keys() & roster.devices.keys()
                for code in approved ^ welcomed:  # a welcome is cleared once its device has stopped asking
                    certificate = roster.devices[code].certificate if code in approved else ""
                    connection.publish(f"{WELCOME}/{code}", certificate.encode())
                welcomed = approved
                self.problem = _FLOOD if len(self._asking) >= MOST_WAITING else ""
                self.waiting = tuple(
                    WaitingDevice(code, own.public.hex(), own.name, own.hardware, code in refused)
                    for code, (own, _) in self._asking.items()
                    if code not in approved
                )

    def _hear(self, payloads: list[bytes], roster: Roster, refused: list[str]) -> None:
        """Whoever is on the list keeps their place, however many come after."""
        now = time.monotonic()
        asking = {code: own for code, own in self._asking.items() if now - own[1] < _GONE_SECONDS}
        for payload in payloads:
            with suppress(ValueError):
                request = JoinRequest.model_validate_json(payload)
                code = short_id(request.public)
                has_room = len(asking) < (MOST_WAITING // 2 if code in refused else MOST_WAITING)
                if has_room or code in asking or code in roster.devices:
                    asking[code] = request, now
        self._asking = {code: own for code, own in asking.items() if code not in roster.distrusted}
