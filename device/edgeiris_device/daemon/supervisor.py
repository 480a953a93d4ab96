"""Hold what the loop works with. Load its successor in the background, and swap that in whole or not at all."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.errors import BackendError
from edgeiris_device.config.terminal import Config, read_config
from edgeiris_device.daemon.services import Services
from edgeiris_device.daemon.status import Status, UpgradeStatus
from edgeiris_device.daemon.systemd import notify
from edgeiris_device.daemon.upgrade import Upgrade
from edgeiris_device.decision.loaded import Loaded, load
from edgeiris_device.decision.site_clock import SiteClock
from edgeiris_device.door.outputs import DoorOutputs
from edgeiris_device.hardware.cameras.frames import Camera
from edgeiris_device.hardware.cameras.live import LiveCamera, LiveConfig
from edgeiris_device.health import Event, Health, drain

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 5.0  # before a model or gallery that failed is loaded again
_HUNG_SECONDS = 1800.0  # without progress; building engines takes minutes
_FALLBACK = Health(alarms=frozenset({"classic_fallback"}))


@dataclass(frozen=True)
class _Ready:
    """What the background thread hands over."""

    loaded: Loaded
    camera: Camera | None = None  # only if the camera changes


class Supervisor:
    """The loop's thread calls everything here but `reload`. `stand_in` takes the configured camera's place."""

    camera: Camera
    outputs: DoorOutputs

    def __init__(
        self,
        config_file: Path,
        home: Home,
        key_file: Path | None,
        stand_in: Camera | None,
        status: Callable[[], Status],
        clock: SiteClock,
    ) -> None:
        self.config = read_config(config_file)
        self.services = Services(home, key_file, status)
        self._config_file = config_file
        self._home = home
        self._key_file = key_file
        self._stand_in = stand_in
        self._clock = clock
        self._upgrade: Upgrade | None = None  # holds what is loaded, and derives whatever that lacks
        self._told_systemd = ""
        self._background = ThreadPoolExecutor(1, "edgeiris-loader")
        self._job: Future[_Ready] | None = None
        self._job_is_reload = False
        self._progress = "", 0.0  # what the job is doing, and when it last said so
        self._reload_wanted = False
        self._closing = False
        self._retry_at = 0.0
        self._load_health = Health()
        self._config_health = Health()
        self._events: deque[Event] = deque()

    def __enter__(self) -> "Supervisor":
        """Lock the door and start the camera. Raises if a recording is missing, and waits for hardware."""
        with ExitStack() as undo:
            self.outputs = DoorOutputs(self.config, self._home.folder)
            undo.callback(self.outputs.close)
            self.camera = self._stand_in or self.config.camera.open()
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        if self._upgrade:
            self._upgrade.stop()
        self.outputs.close()  # first, as a stuck camera, server or load is slow to close
        self.services.close()
        self._background.shutdown()
        if self._job and not self._job.exception():
            _discard(self._job.result())
        self.camera.close()
        if self._upgrade:
            self._upgrade.close()

    def reload(self) -> None:
        """A signal handler may call this."""
        self._reload_wanted = True

    @property
    def loaded(self) -> Loaded | None:
        return self._upgrade.loaded if self._upgrade else None

    @property
    def loading(self) -> str | None:
        if self._job:
            return self._progress[0]
        return str(self.upgrade) if self.upgrade else None

    @property
    def upgrade(self) -> UpgradeStatus | None:
        return self._upgrade.status if self._upgrade else None

    @property
    def nobody_enters(self) -> str | None:
        """Why, if the door cannot decide yet."""
        if not self.loaded:
            return self.loading or "nothing is loaded"
        return str(self.upgrade) if self.upgrade and not self.upgrade.admitting else None

    @property
    def hung(self) -> bool:
        """Only a restart can help, so the watchdog should go unfed."""
        load_hangs = self._job and not self.loaded and time.monotonic() - self._progress[1] > _HUNG_SECONDS
        upgrade_hangs = self._upgrade and self.upgrade and time.monotonic() - self._upgrade.moved_at > _HUNG_SECONDS
        return bool(load_hangs or upgrade_hangs or self.outputs.stuck)

    def health(self) -> Health:
        own = self._load_health | self._config_health
        if self.loaded and self.loaded.fallen_back:
            own |= _FALLBACK
        if self._upgrade and (problem := self._upgrade.problem):
            own |= Health.of("templates", str(problem) or repr(problem))
        return own | self.camera.health() | self.outputs.health() | self.services.health()

    def take_events(self) -> list[Event]:
        return self.outputs.take_events() + drain(self._events)

    def step(self) -> Loaded | None:
        """Take up what is ready, start what is due, and return what to decide with. It never waits for a load."""
        if self._job and self._job.done():
            self._finish(self._job)
        if not self._job:
            self._start_what_is_due()
        if upgrade := self._upgrade:
            with suppress(Exception):  # the chores report a gallery that cannot be read
                upgrade.step()
            if upgrade.problem and not self.camera.live:  # a recording would wait for ever
                self.lose(upgrade.problem)
        if (doing := str(self.upgrade or "")) != self._told_systemd:
            self._told_systemd = doing
            notify(f"STATUS={doing}")
        recording_waits = not self.camera.live and self.outputs.awaits_relay()
        return None if self.nobody_enters or recording_waits else self.loaded

    def lose(self, error: Exception) -> None:
        """The model or the gallery has failed, and is loaded again shortly.

        The daemon stays up only for an exit button. Without one, ending tells the operator or systemd more clearly.
        """
        if not self.config.inputs.exit:
            raise error
        self._load_health = self._load_health.then(Health.of("recognition", str(error) or repr(error), barring=True))
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._unload()

    def _unload(self) -> None:
        if self._upgrade:
            self._upgrade.stop()
            self._background.submit(self._upgrade.close)
            self._upgrade = None

    def _start_what_is_due(self) -> None:
        if self._reload_wanted:
            self._reload_wanted = False
            self._start("reloading", partial(self._load_again, self.loaded), is_reload=True)
        elif not self.loaded and time.monotonic() >= self._retry_at:
            self._start("loading the model and the gallery", lambda: _Ready(self._load(self.config)))

    def _start(self, doing: str, work: Callable[[], _Ready], is_reload: bool = False) -> None:
        self._progress = doing, time.monotonic()
        self._job_is_reload = is_reload
        self._job = self._background.submit(work)

    def _finish(self, job: Future[_Ready]) -> None:
        self._job = None
        try:
            self._swap(job.result())
        except Exception as error:  # whatever it was, the exit button and the running config must outlive it
            if self._job_is_reload:
                self._refuse_reload(error)
            else:
                self.lose(error)
            return
        self._load_health = self._load_health.then(Health())
        if self._job_is_reload:
            self._config_health = Health()
            self._events.append(Event("reloaded"))
            _log.info("reloaded %s", self._config_file)

    def _swap(self, ready: _Ready) -> None:
        try:
            self.outputs.reconfigure(ready.loaded.config)
        except BaseException:
            _discard(ready)
            raise
        self._unload()
        if ready.camera:
            self._background.submit(self.camera.close)
            self.camera = ready.camera
        self.config = ready.loaded.config
        self._upgrade = Upgrade(ready.loaded, self._clock)

    def _refuse_reload(self, error: Exception) -> None:
        self._config_health = Health.of("config", f"{error}; the running config stays")
        if isinstance(self.camera, LiveCamera) and self.camera.closed:
            self.camera = self.camera.reopened()

    # The rest runs on the background thread.

    def _load(self, config: Config) -> Loaded:
        return load(config, self._home, self._key_file)

    def _load_again(self, running: Loaded | None) -> _Ready:
        with ExitStack() as undo:
            loaded = self._load(read_config(self._config_file))
            undo.callback(loaded.close)
            if loaded.fallen_back and running and not running.fallen_back:
                raise BackendError(loaded.recognizer.runner.note)
            if running and not running.gallery.templates.waiting:  # it admits everybody meanwhile, so there is no hurry
                loaded.gallery.templates.derive(self._note_progress)
            camera = self._new_camera(loaded.config)
            undo.pop_all()
        return _Ready(loaded, camera)

    def _new_camera(self, config: Config) -> Camera | None:
        """A working camera gives way only to one that delivers. They may be one device, so it stops for the trial."""
        wanted = config.camera
        if self._stand_in or wanted == self.config.camera:
            return None
        if not isinstance(wanted, LiveConfig) or self.camera.health().faults:
            return wanted.open()
        if self.camera.live:
            self.camera.close()
        return wanted.open_working()

    def _note_progress(self, done: int, total: int) -> None:
        doing = f"deriving templates, {done} of {total}"
        self._progress = doing, time.monotonic()
        notify(f"STATUS={doing if done < total else ''}")
        if self._closing:
            raise CancelledError  # what is derived so far is kept


def _discard(ready: _Ready) -> None:
    ready.loaded.close()
    if ready.camera:
        ready.camera.close()
