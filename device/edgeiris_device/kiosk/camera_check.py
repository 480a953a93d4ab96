"""Look after the camera from what its frames show: name a bad picture, ask for light, meter the iris, and report."""

import math
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edgeiris.arrays import Image
from edgeiris.pipeline.advice import Advice
from edgeiris.pipeline.orientation import uprightness
from edgeiris_device.decision.view import View
from edgeiris_device.hardware.cameras.exposure import Metering, iris_level
from edgeiris_device.hardware.cameras.frames import Camera, Frame
from edgeiris_device.hardware.cameras.picture import Picture, measure, step
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.health import Health
from edgeiris_device.kiosk.camera_report import CameraReport, report_on
from edgeiris_device.kiosk.preview import preview

_WATCHED_SECONDS = 2.0  # after a report was asked for
_IDLE_SPACING = 0.4  # seconds between checks of a sound picture with nobody in it
_SHOWN_SECONDS = 2.0  # after which a frame no longer stands for the camera


class CameraCheck:
    """One thread calls `see`, and any thread may ask for a report."""

    def __init__(self) -> None:
        self._camera: Camera | None = None
        self._picture = Picture()
        self._checked_at = -math.inf
        self._latest: View | None = None
        self._asked_at = -math.inf

    @property
    def watched(self) -> bool:
        return time.monotonic() - self._asked_at < _WATCHED_SECONDS

    @property
    def upside_down(self) -> bool:
        return self._picture.upside_down

    def health(self) -> Health:
        return self._picture.health

    def see(self, camera: Camera, frame: Frame | None, view: View) -> None:
        if camera is not self._camera:
            self._camera, self._picture, self._checked_at, self._latest = camera, Picture(), -math.inf, None
        if view.present or view.advice is not Advice.LOOK or self.watched:
            camera.keep_lit()
        if view.image is not None:
            self._latest = view
            self._check(view, view.image)
            self._meter(camera, view, view.image)
        elif frame and frame.repeat:  # nobody is looked for in it, but a black or sheared stream is made of these
            with suppress(DeviceError):
                self._check(view, frame.decode())
        elif self._latest and view.time - self._latest.time > _SHOWN_SECONDS:
            self._latest = None

    def report(self, fault: str | None, with_preview: bool = False) -> CameraReport:
        """`fault` is one that the camera or its daemon has already. A single bad frame shows here at once."""
        self._asked_at = time.monotonic()
        view, picture = self._latest, self._picture
        report = report_on(view, fault or picture.fault or picture.suspected)
        return replace(report, preview=preview(view, mirrored=False)) if view and with_preview else report

    def _check(self, view: View, image: Image) -> None:
        if view.face or self._picture.suspected or self.watched or view.time - self._checked_at >= _IDLE_SPACING:
            eyes = [(template.quality, uprightness(image, template.eye)) for template in view.face]
            self._picture = step(self._picture, view.time, measure(image), eyes)
            self._checked_at = view.time

    def _meter(self, camera: Camera, view: View, image: Image) -> None:
        if view.face and view.trace.frame:
            camera.meter(Metering(view.trace.frame, float(np.mean([iris_level(image, own.eye) for own in view.face]))))
