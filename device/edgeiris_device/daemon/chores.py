"""Between frames: notice what other processes changed, note the time, and drop what has expired."""

import time
from dataclasses import dataclass

from edgeiris.storage.database import Database
from edgeiris.storage.erasures import Erasures
from edgeiris_device.access.clock import Reading
from edgeiris_device.access.site import Site
from edgeiris_device.config.terminal import Config
from edgeiris_device.daemon.retention import Retention
from edgeiris_device.daemon.sealing import seal_soon
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.decision.site_clock import SiteClock
from edgeiris_device.health import Health

_READ_SECONDS = 0.5
_RETENTION_SECONDS = 60.0


@dataclass(frozen=True)
class SiteState:
    """For the status and the services. A decision reads the site again, within its own transaction."""

    lockdown: bool = False
    fleet_role: str | None = None


class Chores:
    def __init__(self, clock: SiteClock) -> None:
        self.site = SiteState()
        self._clock = clock
        self._health = Health()
        self._retention = Retention()
        self._loaded: Loaded | None = None
        self._copies_checked = False
        self._read_at = 0.0
        self._retention_at = 0.0

    def health(self) -> Health:
        return self._health

    def run(self, loaded: Loaded) -> None:
        """Do those that are due. All are due after a load."""
        if loaded is not self._loaded:
            self._loaded = loaded
            self._read_at = self._retention_at = 0.0
            seal_soon(loaded.gallery.database.path.parent)
        if time.monotonic() < self._read_at:
            return
        problem = None
        try:
            site = Site(loaded.gallery.database)
            self.site = SiteState(site.lockdown(), site.fleet_role())
            loaded.catch_up()
            self._finish_erasures(loaded.gallery.database)
            self._apply_retention(loaded, self._clock.read(loaded.gallery))
        except Exception as error:  # whatever was read, the exit button must outlive it
            problem = str(error) or repr(error)
        self._health = Health.of("gallery", problem) | _fleet_health(loaded.config, self.site)
        self._read_at = time.monotonic() + _READ_SECONDS

    def _finish_erasures(self, database: Database) -> None:
        if not self._copies_checked and database.copies.all():
            # Only whole people: an eye that was erased may have been enrolled again before the copy was made.
            database.copies.catch_up([own for own in Erasures(database).all() if not own[1]])
        self._copies_checked = True

    def _apply_retention(self, loaded: Loaded, now: Reading) -> None:
        if time.monotonic() < self._retention_at:
            return
        more_are_due = self._retention.apply(loaded.gallery.database, now, loaded.config.audit)
        self._clock.mark(loaded.gallery, now)
        if not more_are_due:
            self._retention_at = time.monotonic() + _RETENTION_SECONDS


def _fleet_health(config: Config, site: SiteState) -> Health:
    if config.fleet.invitation and not site.fleet_role:
        return Health.of("pairing", "this device is in no site until it is approved at a kiosk", barring=True)
    if config.fleet.broker and not site.fleet_role:
        return Health.of("pairing", "a broker is named, but this device is not paired")
    return Health()
