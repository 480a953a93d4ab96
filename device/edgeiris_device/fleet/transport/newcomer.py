"""A device that is in no site asks to join the one that invited it."""

import logging
import random
import time
from contextlib import closing, suppress
from dataclasses import replace

from edgeiris.storage.database import Database
from edgeiris_device.config.fleet import FleetConfig, invitation_bytes
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.transport.broker import ECHO, JOIN, LARGEST_REQUEST, ROSTER, WELCOME
from edgeiris_device.fleet.transport.connection import Connection
from edgeiris_device.fleet.trust import hardware
from edgeiris_device.fleet.trust.certificates import Login
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.invitation import Invitation
from edgeiris_device.fleet.trust.member import own_identity
from edgeiris_device.fleet.trust.roster import JoinRequest, read_roster

_log = logging.getLogger(__name__)
_PAUSE_SECONDS = (1.5, 4.0)  # between calls: at least, and at most
_PATIENCE_SECONDS = 15.0  # for which failed calls are put down to another newcomer's


class Newcomer:
    """All newcomers share one login, and the broker keeps one connection for it. So each calls briefly, at random."""

    def __init__(self, database: Database, config: FleetConfig) -> None:
        self.identity = own_identity(database)
        self.code = pairing.grouped(self.identity.id)
        self.problem = "not connected yet"
        self._database = database
        self._config = config
        self._patient_until = 0.0
        _log.warning("asking to join site %s, with code %s", pairing.grouped(str(config.site)), self.code)

    def call(self) -> float:
        """Ask once, and join if that is approved. Returns the seconds to wait before the next call."""
        problem = ""
        try:
            self._ask()
            self._patient_until = time.monotonic() + _PATIENCE_SECONDS
        except PermissionError:
            problem = "the invitation was withdrawn, or the broker's config is older than it"
        except FleetError as error:
            problem = str(error)
        except (OSError, ValueError) as error:  # a bad host name is a ValueError
            problem = f"{self._config.broker}: {error}" if time.monotonic() > self._patient_until else self.problem
        if problem and problem != self.problem:
            _log.warning("code %s cannot join yet: %s", self.code, problem)
        self.problem = problem
        return random.uniform(*_PAUSE_SECONDS)

    def _ask(self) -> None:
        invitation = Invitation.unpack(invitation_bytes(str(self._config.invitation)))
        request = JoinRequest(public=self.identity.public, name=self._config.name, hardware=hardware.read().hint)
        with closing(self._connect(invitation.login, LARGEST_REQUEST)) as connection:
            connection.subscribe(f"{WELCOME}/{self.identity.id}")
            connection.publish(f"{JOIN}/{invitation.number}", request.model_dump_json().encode(), retain=False)
            welcome = dict(connection.settle()).get(f"{WELCOME}/{self.identity.id}")
        if welcome:
            self._join(replace(invitation.login, key=self.identity.key("tls"), certificate=welcome.decode()))

    def _join(self, login: Login) -> None:
        """The welcome is only this device's certificate, with which it may read the roster. The roster decides."""
        site = str(self._config.site)
        with closing(self._connect(login)) as connection:
            connection.subscribe(f"{ROSTER}/+")
            connection.publish(f"{ECHO}/{self.identity.id}", b"", retain=False)
            heard = connection.settle()
        versions = {}
        for _, signed in heard:
            with suppress(FleetError):
                versions[read_roster(signed, site).version] = signed
        if not versions:
            raise FleetError(f"the broker has no roster that is signed by site {pairing.grouped(site)}")
        if self.identity.id in read_roster(newest := versions[max(versions)], site).devices:
            pairing.join(self._database, newest, site)
            _log.warning("joined site %s", pairing.grouped(site))

    def _connect(self, login: Login, largest: int | None = None) -> Connection:
        return Connection(login, str(self._config.broker), self._config.port, largest=largest)
