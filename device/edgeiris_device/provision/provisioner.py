"""One round: take a setup file, make the system follow the config, and say how far the terminal is."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgeiris.errors import EdgeIrisError
from edgeiris_device.config.terminal import Config, read_config
from edgeiris_device.daemon.control import read_status
from edgeiris_device.daemon.status import Status
from edgeiris_device.provision import allowance, notice, screen, setup_file, system

_HOME = "var/lib/edgeiris"
_LOOK_UP_SECONDS = 15.0  # between look-ups of the broker's and the webhook's names
_log = logging.getLogger(__name__)


class Provisioner:
    """`run` runs a command of the system's. `group` is the service's."""

    def __init__(self, root: Path, group: int, run: Callable[[str], object]) -> None:
        self._root = root
        self._group = group
        self._run = run
        self._allowed_for: Config | None = None
        self._allowed_at = 0.0
        self._own_sticks: set[Path] = set()  # those that have been in since before the terminal had a config
        self._problems: list[str] = []

    def step(self, now: float) -> None:
        problems: list[str] = []
        config_file = self._root / setup_file.CONFIG
        on_sticks = setup_file.on_sticks(self._root)
        sticks = {file.parent for file in on_sticks}
        self._own_sticks = self._own_sticks & sticks if config_file.exists() else sticks
        taken = status = None
        with _noting(problems):
            taken = setup_file.take(self._root, on_sticks, self._group)
        with suppress(EdgeIrisError):
            status = None if taken else read_status(self._root / _HOME)
        if config_file.exists():
            with _noting(problems):
                self._follow(read_config(config_file), status, now)
        if taken:
            _log.warning("%s is now the config", taken)
            self._run("systemctl --no-block restart edgeiris")
        for problem in problems:
            if problem not in self._problems:
                _log.warning("%s", problem)
        self._problems = problems
        if notice.show(self._root, [notice.progress(config_file.exists(), status), *problems], [*self._own_sticks]):
            self._run("agetty --reload")

    def _follow(self, config: Config, status: Status | None, now: float) -> None:
        if config != self._allowed_for or now - self._allowed_at > _LOOK_UP_SECONDS:
            # An earlier process may have been killed between writing the allowance and telling systemd.
            if allowance.allow(self._root, config) or self._allowed_for is None:
                self._run("systemctl daemon-reload")
            self._allowed_for = config
            self._allowed_at = now
        if status and status.web and screen.point_at(self._root, status.web, config):
            self._run(f"systemctl --no-block restart {screen.UNIT}")
        for unit in system.apply(self._root, config.system):
            self._run(f"systemctl --no-block restart {unit}")


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except (EdgeIrisError, OSError) as error:
        problems.append(str(error))
