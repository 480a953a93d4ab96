"""From a frame to a template, and how good that template is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from edgeiris import code
from edgeiris.arrays import Array, Image
from edgeiris.errors import UnusableImage
from edgeiris.geometry import Eye, Pyramid
from edgeiris.locate import locate
from edgeiris.unwrap import unwrap

_FEWEST_BITS = 200  # below this there is no iris to read
_SMALLEST_RADIUS = 25  # pixels


@dataclass(frozen=True)
class Quality:
    radius: float  # of the iris, in pixels
    dilation: float  # pupil radius ÷ iris radius
    visible: float  # share of the iris that nothing hides
    bits: int  # usable bits of the code's 8,192

    @property
    def flaw(self) -> tuple[str, str] | None:
        """Why the image is too poor to enrol, as a name and as advice; None if it is good."""
        if self.radius < 40:
            return "too_far", "the iris is too small; move closer"
        if self.visible < 0.35:
            return "occluded", "lids or glare hide the iris; open the eye wide and take off glasses"
        if self.dilation > 0.78:
            return "dilated", "the pupil is too wide; turn up the room light"
        if self.bits < 1000:
            return "low_detail", "the iris shows too little texture; hold still and check the focus"
        return None


@dataclass(frozen=True, eq=False)
class Template:
    code: Array = field(repr=False)  # see edgeiris.code
    strip: Array = field(repr=False)  # see edgeiris.unwrap
    quality: Quality
    eye: Eye = field(repr=False)
    cue: Array = field(repr=False, default_factory=lambda: np.empty(0, np.float32))  # see edgeiris.screening


@dataclass(frozen=True)
class Method:
    """The two steps in which the networks and the classic path differ."""

    locate: Callable[[Pyramid], Eye]
    encode: Callable[[Array], Array]  # a strip to 8×8×128 features

    @classmethod
    def of_networks(cls, run: Callable[[str, Array], Array]) -> "Method":
        return cls(
            partial(locate, locator=partial(run, "locator")),
            lambda strip: run("encoder", code.encoder_input(strip[None]))[0],
        )


def make_template(image: Image, method: Method) -> Template:
    frame = Pyramid(image)
    eye = method.locate(frame)
    if eye.iris.radius < _SMALLEST_RADIUS:
        raise UnusableImage("too_far", f"the iris is only {eye.iris.radius:.0f} px in radius; move closer")
    strip = unwrap(frame, eye)
    packed = code.pack(method.encode(strip))
    bits = int(np.bitwise_count(packed[1]).sum())
    if bits < _FEWEST_BITS:
        raise UnusableImage("no_eye", "too little iris is in view")
    visible = float(np.count_nonzero(strip) / strip.size)
    return Template(packed, strip, Quality(eye.iris.radius, eye.pupil.radius / eye.iris.radius, visible, bits), eye)
