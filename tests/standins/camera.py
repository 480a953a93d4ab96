"""A camera's sensor, as awkward as real ones.

Frames come late, and so do the effects of its controls. It clamps and rounds the exposure, hides the value that its
automatic mode has chosen, and sees the illuminator row by row.
"""

import math
import time
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import videodev2 as v4l2

from tests.standins.videodev import StandInDriver

MANUAL, AUTOMATIC = 1, 3
NOMINAL = 100  # the exposure at which a scene in full light looks as it was drawn


@dataclass
class StandInCamera:
    scene: object  # a picture; tests swap it at will
    lamp: object = lambda: True  # whether the illuminator is on now
    daylight: float = 0.0  # the share of the full light that is not the lamp's
    brightness: float = 1.0
    latency: int = 2  # frames that wait in buffers
    shutter: tuple = (1.0, 1.0)  # for the top row and the bottom one: the share of the exposure since the last read
    adapts: float = 0.0  # the share of its error that the automatic mode takes out in a frame
    values: tuple = tuple(range(5, 2000, 5))  # of the exposure control; none if there is no such control
    fps: float | None = 30  # None for no waiting
    mode: int = AUTOMATIC
    manual: int = NOMINAL
    asked: list = field(default_factory=list)  # every exposure that was set
    seed: int = 0
    control: int = v4l2.V4L2_CID_EXPOSURE_ABSOLUTE  # with V4L2_CID_EXPOSURE it has no automatic mode either

    def __post_init__(self):
        self._rng = np.random.default_rng(self.seed)
        self._automatic = float(NOMINAL)
        self._exposures = deque([NOMINAL] * 2)
        self._buffers = deque()
        self._was_lit = False
        self._due = 0.0
        self._noise = self._rng.normal(0, 1.5, self.scene.size + 100_003).astype(np.float32)

    def plug(self, monkeypatch, folder):
        """Gives the path of its node."""
        return StandInDriver(self, self.scene.shape[::-1]).plug(monkeypatch, folder).path

    @property
    def controls(self):
        modes = {v4l2.V4L2_CID_EXPOSURE_AUTO: AUTOMATIC} if self.control == v4l2.V4L2_CID_EXPOSURE_ABSOLUTE else {}
        return modes | ({self.control: max(self.values)} if self.values else {})

    def get(self, name):
        return {self.control: self.manual, v4l2.V4L2_CID_EXPOSURE_AUTO: self.mode}[name]

    def set(self, name, value):
        if name == v4l2.V4L2_CID_EXPOSURE_AUTO:
            self.mode = value
        else:
            if not self.values or self.mode != MANUAL:
                return False
            self.asked.append(value)
            self.manual = min(self.values, key=lambda own: abs(own - value))
        return True

    def read(self):
        if self.fps:
            self._due = max(self._due + 1 / self.fps, time.monotonic())
            time.sleep(max(0, self._due - time.monotonic()))
        while len(self._buffers) <= self.latency:
            self._buffers.append(self._expose())
        return self._buffers.popleft()

    def warm_up(self):
        """As if the lamp had long been as it is now."""
        self._was_lit = bool(self.lamp())

    def _expose(self):
        scene, lit = self.scene, bool(self.lamp())
        since = np.linspace(*self.shutter, len(scene), dtype=np.float32)[:, None]
        light = self.daylight + (1 - self.daylight) * (since * lit + (1 - since) * self._was_lit)
        self._was_lit = lit
        self._exposures.append(self.manual if self.mode == MANUAL else self._automatic)
        gain = np.float32(self.brightness * self._exposures.popleft() / NOMINAL)
        start = self._rng.integers(100_000)
        noise = self._noise[start : start + scene.size].reshape(scene.shape)
        frame = np.clip(scene * (light * gain) + noise + 2, 0, 255).astype(np.uint8)
        frame[0, :8] = self._rng.integers(4, size=8)
        error = math.log(self.scene[::16, ::16].mean() / (frame[::16, ::16].mean() + 1) + 1e-3)
        self._automatic = min(max(self._automatic * math.exp(self.adapts * min(max(error, -1), 1)), 5), 8 * NOMINAL)
        return frame
