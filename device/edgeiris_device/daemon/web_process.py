"""Start the web server, and start it again whenever it ends."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeiris.system.children import python_environment
from edgeiris_device.config.web import WebConfig
from edgeiris_device.health import Health
from edgeiris_device.settings import ConfigError

_RETRY_SECONDS = 3.0
_NICENESS = 15


class WebProcess:
    def __init__(self, config: WebConfig, home: Path, key_file: Path | None) -> None:
        self.config = config
        self._health = Health()
        self.url: str | None = None
        self._orders = {"home": home, "key_file": key_file, "config": config.model_dump(mode="json")}
        self._child: subprocess.Popen[bytes] | None = None
        self._retry_at = 0.0

    def health(self) -> Health:
        return self._health

    def supervise(self) -> None:
        if self._child and (code := self._child.poll()) is not None:
            self._stop()
            self._set_problem(f"the server ended with code {code}; see the journal")
        if self._child and time.monotonic() > self._retry_at:
            self._set_problem(None)
        elif not self._child and time.monotonic() > self._retry_at:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            try:
                self._start()
            except (ConfigError, OSError) as error:
                self._set_problem(error)

    def close(self) -> None:
        self._stop()

    def _set_problem(self, problem: object | None) -> None:
        self._health = self._health.then(Health.of("web", problem))

    def _start(self) -> None:
        listener, url = self.config.listen()
        with listener, _holding_ctrl_c():
            orders = json.dumps(self._orders | {"socket": listener.fileno()}, default=str)
            # It ends when its input does, so it cannot outlive a daemon that is killed.
            self._child = subprocess.Popen(
                [sys.executable, "-m", "edgeiris_device.web.server", orders],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                env=python_environment(),
            )
            os.setpriority(os.PRIO_PROCESS, self._child.pid, max(_NICENESS, os.nice(0)))
            self.url = url

    def _stop(self) -> None:
        child, self._child, self.url = self._child, None, None
        if child:
            with child:
                child.kill()  # every write of its is a transaction


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """A child inherits the mask, so a Ctrl-C cannot end the server before it has come to ignore the signal."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
