"""What runs beside the loop, and that the loop never waits for: the web server, the fleet's sync, and routines."""

from collections.abc import Callable
from functools import partial, reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from edgeiris.bundle.home import Home
from edgeiris.recognizer import Recognizer
from edgeiris.storage.database import Database
from edgeiris_device.config.backup import BackupConfig
from edgeiris_device.config.terminal import Config
from edgeiris_device.config.webhook import WebhookConfig
from edgeiris_device.daemon.log_upkeep import LogUpkeep
from edgeiris_device.daemon.routine import Job, Routine
from edgeiris_device.daemon.status import FleetStatus, Status
from edgeiris_device.daemon.web_process import WebProcess
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.health import Health

if TYPE_CHECKING:
    from edgeiris_device.fleet.transport.sync import Sync

_Wanted = TypeVar("_Wanted", BackupConfig, WebhookConfig)


class Services:
    def __init__(self, home: Home, key_file: Path | None, status: Callable[[], Status]) -> None:
        self._home = home
        self._key_file = key_file
        self._status = status
        self._web: WebProcess | None = None
        self._sync: Sync | None = None
        self._synced_for: object = None
        self._log_upkeep: LogUpkeep | None = None
        self._routines: dict[str, tuple[object, Routine]] = {}  # by part, with its config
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
        if loaded:
            self._keep_routine("backup", config.backup, self._backups)
        self._keep_routine("webhook", config.webhook, self._webhook)
        if self._sync and not (fleet_role or config.fleet.invitation):
            self._sync.close()
            self._sync = self._synced_for = None
        elif not loaded or not (fleet_role or config.fleet.invitation):
            return
        elif (wanted := (config.fleet, loaded.recognizer.template_model)) != self._synced_for:
            self._synced_for = wanted
            self._start_sync(config, loaded.recognizer)

    def health(self) -> Health:
        routines = [routine for _, routine in self._routines.values()]
        return reduce(or_, (own.health() for own in (self._web, self._sync, *routines) if own), Health())

    def web_address(self) -> str | None:
        return self._web.url if self._web else None

    def fleet_status(self) -> FleetStatus | None:
        return self._sync.status() if self._sync else None

    def joining(self) -> str | None:
        return self._sync.joining() if self._sync else None

    def close(self) -> None:
        for service in (self._web, self._sync, self._log_upkeep, *(own for _, own in self._routines.values())):
            if service:
                service.close()

    def _keep_routine(self, part: str, wanted: _Wanted | None, job: Callable[[_Wanted], Job]) -> None:
        config, routine = self._routines.get(part, (None, None))
        if wanted != config:
            if routine:
                routine.close()
            # Replaced whole, as other threads read it.
            others = {name: own for name, own in self._routines.items() if name != part}
            self._routines = others | (
                {part: (wanted, Routine(part, job(wanted), self._open_database))} if wanted else {}
            )

    def _backups(self, config: BackupConfig) -> Job:
        from edgeiris_device.daemon.backups import Backups

        return Backups(config, self._key_file)

    def _webhook(self, config: WebhookConfig) -> Job:
        from edgeiris_device.daemon.webhook import Webhook

        return Webhook(config, self._status)

    def _start_sync(self, config: Config, doors: Recognizer) -> None:
        from edgeiris_device.fleet.transport.sync import Sync  # a door on its own needs neither MQTT nor certificates

        if self._sync:
            self._sync.close()
        backend = "cpu" if doors.bundle else "classic"
        recognizer = partial(Recognizer, backend, 1, bundle=doors.bundle, screener=doors.screener.name)
        self._sync = Sync(config.fleet, self._open_database, recognizer, self._status)
