"""Drive the illuminator frame by frame: glances while nobody is there, steady light for a visitor, and challenges."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from random import SystemRandom

import numpy as np

from edgeiris.arrays import Array
from edgeiris_device.hardware.cameras import dimming, glances
from edgeiris_device.hardware.cameras.dimming import MOST_LAG, Answer, Challenge, Dimming
from edgeiris_device.hardware.cameras.glances import Brightness, Glance, Tally
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.gpio import GpioPin, Line
from edgeiris_device.health import Health

NOT_FOLLOWED = (
    "the picture does not darken when it is dimmed, so nobody enters; check its wire and camera.illuminator.active, "
    "shade the door from daylight, and look for a display or a device in the camera's cable"
)
OUT = "it no longer lights the picture; check its supply and its wire, and uncover the lens"
_BEAT_SECONDS = 0.02  # a frame that comes sooner is not counted: it is a fast camera's, or it waited in a buffer
_FIRST_SECONDS = 3.0  # of light after the camera opens
_HELD_SECONDS = 1.0  # of light after it was last wanted
_DAZZLED_SECONDS = (1.5, 6.0)  # of light for automatic exposure to settle in, and between two such times
_DIMS = (3, 5)  # in a challenge: at first, and at most. Each failure adds one, so trying a recording again gains little
_FAILURES = 3  # in a row, that make a fault
_SAMPLES = 48  # along each side


class IlluminatorConfig(GpioPin):
    steady: bool = False  # on while the camera is open, and never dimmed


class Illuminator:
    """The camera's thread calls `claimed` and `see`; any thread may call the rest."""

    def __init__(self, config: IlluminatorConfig) -> None:
        self.answer: Answer | None = None  # to the latest challenge
        self.health = Health()
        self._config = config
        self._line: Line | None = None
        self._lit = False
        self._wanted_until = -math.inf
        self._challenges: deque[Challenge] = deque(maxlen=1)
        self._failures = 0
        self._tally = Tally()
        self._lag = MOST_LAG  # until a challenge has shown it
        self._white = 255  # the largest sample that the sensor has been seen to give
        self._glance: Glance | None = None
        self._dimming: Dimming | None = None
        self._settling = 0  # frames until the light is sure to show
        self._beat_at: float | None = None
        self._own_until = -math.inf  # of light that nobody asked for
        self._dazzled_at = -math.inf

    @property
    def steady(self) -> bool:
        """The newest frame was lit, and the next will be."""
        return not (self._glance or self._dimming or self._settling)

    @property
    def busy(self) -> bool:
        """The light is coming on, or a challenge is due or under way."""
        return bool(self._settling or self._challenges or self._dimming)

    def keep_lit(self) -> None:
        self._wanted_until = time.monotonic() + _HELD_SECONDS

    def challenge(self, challenge: Challenge) -> None:
        self._challenges.append(challenge)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self._glance = self._dimming = self._beat_at = None
        try:
            line = self._config.output(True)
        except DeviceError as error:
            raise DeviceError(f"camera.illuminator: {error}") from None
        with closing(line):
            self._line, self._lit = line, True
            try:
                yield
            finally:
                with suppress(OSError):  # whatever ended the stream says more
                    line.switch(False)

    def see(self, now: float, picture: Callable[[], Array]) -> bool:
        """Take the next frame, and switch the light. Returns whether to look at it, and raises `OSError`."""
        if self._config.steady:
            return True
        if self._beat_at is None:
            self._own_until = now + _FIRST_SECONDS
        elif now - self._beat_at < _BEAT_SECONDS:
            return self.steady
        self._beat_at = now
        if self.steady and self._challenges:
            dims = min(_DIMS[0] + self._failures, _DIMS[1])
            self._dimming = dimming.begin(self._challenges.pop(), dims, SystemRandom())
        if self._dimming:
            shown = self._go_on_dimming(self._dimming, picture())
        elif self._challenges or now < max(self._wanted_until, self._own_until):
            shown = self._stay_lit()
        else:
            shown = self._go_on_glancing(now, self._brightness(picture()))
        fault = NOT_FOLLOWED if self._failures >= _FAILURES else OUT if self._tally.out else None
        self.health = self.health.then(Health.of("illuminator", fault))
        self._switch(phase.lit if (phase := self._dimming or self._glance) else True)
        return shown

    def _go_on_dimming(self, before: Dimming, picture: Array) -> bool:
        after, answer = dimming.step(before, picture)
        self._dimming = None if answer else after
        if answer:
            self.answer = answer
            self._failures = 0 if answer.followed else self._failures + 1
            self._lag = after.lag
            self._tally = replace(self._tally, dark=0) if answer.followed else self._tally
            self.keep_lit()
        return bool(answer)

    def _stay_lit(self) -> bool:
        self._settling = self._lag + 2 if self._glance else max(self._settling - 1, 0)
        self._glance = None
        return self.steady

    def _go_on_glancing(self, now: float, seen: Brightness) -> bool:
        if not self._glance:
            self._glance, self._settling = glances.after_light(seen), 0
            return False
        self._glance, shown = glances.step(self._glance, seen)
        lasting, spacing = _DAZZLED_SECONDS
        if self._glance.dazzled and now - self._dazzled_at >= spacing:
            self._dazzled_at, self._own_until = now, now + lasting
        elif self._glance.over:
            self._tally = self._tally.after(self._glance)
            self._glance = glances.begin(seen)
        return shown

    def _brightness(self, picture: Array) -> Brightness:
        down, across = (max(1, side // _SAMPLES) for side in picture.shape)
        samples = picture[::down, ::across]
        if samples.itemsize > 1:  # how many of its bits a sensor uses shows only in the light
            self._white = max(self._white, 2 ** int(np.quantile(samples, 0.99)).bit_length() - 1)
        return Brightness.of(samples * (255 / self._white))

    def _switch(self, lit: bool) -> None:
        if self._line and lit != self._lit:
            self._line.switch(lit)
            self._lit = lit
