"""A daemon in a process of its own, with a camera, relay, log, config, disk and clock that can each be broken."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import Record
from edgeiris.system.files import replacing
from edgeiris_device.daemon.control import read_status
from edgeiris_device.daemon.status import Status
from edgeiris_device.simulation.soak.cast import Cast
from edgeiris_device.simulation.virtual_modbus import VirtualModbusBoard
from edgeiris_device.simulation.virtual_relay import VirtualRelay

FPS = 30
OPEN_SECONDS, GONE_SECONDS = 0.3, 0.4
_CONFIG = f"""
[camera]
type = "command"
command = ["cat", CAMERA]
[relay]
type = "RELAY"
port = "relay"
open_seconds = {OPEN_SECONDS}
[decision]
frames = 2
gone_seconds = {GONE_SECONDS}
[lockout]
after_denials = 0
"""
EXIT, TAMPER = 0, 1  # among the inputs of a board that has some
_INPUTS = f"""
[inputs]
exit = {{ type = "modbus", input = {EXIT + 1} }}
tamper = {{ type = "modbus", input = {TAMPER + 1} }}
"""


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(met)


class Rig:
    def __init__(self, folder: Path, key: Path, cast: Cast, more_settings: str = "", with_inputs: bool = False) -> None:
        """The relay is an LCUS, or `with_inputs` a Modbus board."""
        self.in_view: int | None = None
        self.camera = "working"  # or unplugged, stalled, frozen
        self.announced: list[Record] = []
        self._folder, self._cast = folder, cast
        self._options = ["--home", str(folder), "--key-file", str(key), "--json", "--config", str(folder / "door.toml")]
        os.mkfifo(folder / "camera")
        camera = json.dumps(str(folder / "camera"), ensure_ascii=False)
        config = _CONFIG.replace("RELAY", "modbus" if with_inputs else "lcus").replace("CAMERA", camera)
        self.config = config + _INPUTS * with_inputs + more_settings
        (folder / "door.toml").write_text(self.config)
        self.shift_clock(0)
        self.relay = (VirtualModbusBoard if with_inputs else VirtualRelay)(folder / "relay")
        self._log_is_read = threading.Event()
        self._log_is_read.set()
        self._closing = threading.Event()
        self._filming = threading.Thread(target=self._film, daemon=True)
        self._filming.start()
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "edgeiris_device.cli.soak_terminal", str(self._folder / "clock"), "run"]
        self.daemon = subprocess.Popen([*command, *self._options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self._listening = threading.Thread(target=self._listen, args=(self.daemon.stdout,), daemon=True)
        self._listening.start()

    def kill(self) -> None:
        """`kill -9`, then what the unit's ExecStopPost does."""
        self.daemon.kill()
        self.daemon.wait()
        self._listening.join()
        subprocess.run([sys.executable, "-m", "edgeiris_device", "lock", *self._options], capture_output=True)

    def fill_disk(self, full: bool) -> None:
        """Every write to a file fails, with no need for root or for a real disk to be filled."""
        most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, (0 if full else most, most))

    def block_log(self, blocked: bool) -> None:
        """Nobody reads the daemon's output, and its pipe is full."""
        if not blocked:
            self._log_is_read.set()
            return
        self._log_is_read.clear()
        assert self.daemon.stdout
        pipe = os.open(f"/proc/self/fd/{self.daemon.stdout.fileno()}", os.O_WRONLY | os.O_NONBLOCK)
        for _ in range(2):  # the reader takes one more bufferful before it stops
            with suppress(BlockingIOError):
                while True:
                    os.write(pipe, b"\n" * 4096)
            time.sleep(0.05)
        os.close(pipe)

    def reload(self, config: str) -> None:
        (self._folder / "door.toml").write_text(config)
        self.daemon.send_signal(signal.SIGHUP)

    def shift_clock(self, seconds: float) -> None:
        with replacing(self._folder / "clock") as file:
            file.write(str(seconds).encode())

    def status(self) -> Status:
        return read_status(self._folder) or Status(faults={"daemon": "it is not running"})

    def await_health(self) -> None:
        frames = self.status().frames

        def healthy() -> bool:
            status = self.status()
            return status.working and status.frames > frames

        if not wait_until(healthy, 30):
            raise EdgeIrisError(f"the soak's daemon did not recover: {self.status()}")

    def close(self) -> None:
        self.block_log(False)
        self.daemon.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.daemon.wait(10)
        self.daemon.kill()
        self._listening.join()
        self._closing.set()
        self._filming.join(2)
        self.relay.close()
        (self._folder / "camera").unlink()

    def _listen(self, output: IO[bytes]) -> None:
        with output:
            for line in output:
                self._log_is_read.wait()
                if line.startswith(b"{"):
                    self.announced.append(json.loads(line))

    def _film(self) -> None:
        while not self._closing.wait(0.01):
            flags = os.O_WRONLY | os.O_NONBLOCK  # fails while nobody is reading
            with suppress(OSError), open(os.open(self._folder / "camera", flags), "wb") as pipe:
                os.set_blocking(pipe.fileno(), True)
                self._stream(pipe)

    def _stream(self, pipe: IO[bytes]) -> None:
        due = time.monotonic()
        while self.camera != "unplugged" and not self._closing.wait(max(0, due - time.monotonic())):
            due = max(due + 1 / FPS, time.monotonic() - 1 / FPS)
            if self.camera == "working":
                self._last = self._cast.frame(self.in_view)
            if self.camera != "stalled":
                pipe.write(self._last.data)
