"""What runs beside the loop, and that the loop never waits for: the web server, and the fleet's sync."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edgeiris.bundle.home import Home
from edgeiris.recognizer import Recognizer
from edgeiris.storage.database import Database
from edgeiris_device.config.terminal import Config
from edgeiris_device.daemon.log_upkeep import LogUpkeep
from edgeiris_device.daemon.status import FleetStatus, Status
from edgeiris_device.daemon.web_process import WebProcess
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.health import Health

if TYPE_CHECKING:
    from edgeiris_device.fleet.transport.sync import Sync


class Services:
    def __init__(self, home: Home, key_file: Path | None, status: Callable[[], Status]) -> None:
        self._home = home
        self._key_file = key_file
        self._status = status
        self._web: WebProcess | None = None
        self._sync: Sync | None = None
        self._synced_for: object = None
        self._log_upkeep: LogUpkeep | None = None
        self._open_database = partial(Database, home.folder, key_file)

    @property
    def sync(self) -> "Sync | None":
        return self._sync

    def supervise(self, config: Config, loaded: Loaded | None, fleet_role: str | None) -> None:
        """Start, restart or stop them to suit the config. The web server needs nothing to be loaded."""
        if self._web and self._web.config != config.web:
            self._web.close()
            self._web = None
        if config.web:
            self._web = self._web or WebProcess(config.web, self._home.folder, self._key_file)
            self._web.supervise()
        if loaded and not self._log_upkeep:
            self._log_upkeep = LogUpkeep(self._open_database)
        if self._sync and not (fleet_role or config.fleet.invitation):
            self._sync.close()
            self._sync = self._synced_for = None
        elif not loaded or not (fleet_role or config.fleet.invitation):
            return
        elif (wanted := (config.fleet, loaded.recognizer.template_model)) != self._synced_for:
            self._synced_for = wanted
            self._start_sync(config, loaded.recognizer)

    def health(self) -> Health:
        web = self._web.health() if self._web else Health()
        return web | self._sync.health() if self._sync else web

    def web_address(self) -> str | None:
        return self._web.url if self._web else None

    def fleet_status(self) -> FleetStatus | None:
        return self._sync.status() if self._sync else None

    def joining(self) -> str | None:
        return self._sync.joining() if self._sync else None

    def close(self) -> None:
        for service in (self._web, self._sync, self._log_upkeep):
            if service:
                service.close()

    def _start_sync(self, config: Config, doors: Recognizer) -> None:
        from edgeiris_device.fleet.transport.sync import Sync  # a door on its own needs neither MQTT nor certificates

        if self._sync:
            self._sync.close()
        backend = "cpu" if doors.bundle else "classic"
        recognizer = partial(Recognizer, backend, 1, bundle=doors.bundle, screener=doors.screener.name)
        self._sync = Sync(config.fleet, self._open_database, recognizer, self._status)
