"""A camera's reports as they come: from the daemon that holds it, or from the camera itself."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from edgeiris.recognizer import Recognizer
from edgeiris_device.config.terminal import Config
from edgeiris_device.daemon.control import NoDaemon, ask
from edgeiris_device.decision.loaded import Model
from edgeiris_device.decision.view import Watcher
from edgeiris_device.hardware.cameras.live import FIRST_FRAME_SECONDS
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.kiosk.camera_check import CameraCheck
from edgeiris_device.kiosk.camera_report import CameraReport

Reports = Generator[CameraReport, None, None]
_PERIOD = 0.1  # seconds
_PATIENCE_SECONDS = FIRST_FRAME_SECONDS + 5


def from_daemon(home: Path) -> Reports:
    """Until the daemon ends."""
    with suppress(NoDaemon):
        while True:
            yield CameraReport.from_json(ask(home, "camera"))
            time.sleep(_PERIOD)


def from_camera(config: Config, recognizer: Recognizer) -> Reports:
    """Until a recording ends. Nobody is identified, and nothing is stored."""
    watcher, check = Watcher(), CameraCheck()
    with closing(config.camera.open()) as camera, suppress(EOFError):
        while True:
            frame = camera.take(_PERIOD)
            check.see(camera, frame, watcher.watch(Model(config, recognizer), camera, frame))
            yield check.report(camera.health().faults.get("camera"))
            time.sleep(_PERIOD if frame and camera.live else 0)


def lasting(reports: Iterable[CameraReport], seconds: float) -> Iterator[CameraReport]:
    """From the first that has a picture or a fault, for so long. Raises `DeviceError` if there is none."""
    asked, began = time.monotonic(), None
    for report in reports:
        now = time.monotonic()
        if began is None and not (report.frame or report.fault):
            if now - asked > _PATIENCE_SECONDS:
                break
            continue
        began = now if began is None else began
        yield report
        if now - began >= seconds:
            return
    if began is None:
        raise DeviceError("the camera gives no usable frames; check its cable and its settings")
