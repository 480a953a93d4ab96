"""From a frame to the templates of its eyes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.errors import UnusableImage
from edgeiris.pipeline import encode, liveness, locate
from edgeiris.pipeline.cornea import Cornea
from edgeiris.pipeline.faces import Placed, Side, group, has_room_for_another
from edgeiris.pipeline.geometry import Eye, Pyramid
from edgeiris.pipeline.quality import Quality, assessment, usable_bits
from edgeiris.pipeline.reflection import ADVICE, Reflection
from edgeiris.pipeline.unwrap import rays_from, unwrap

_FEWEST_BITS = 200  # below this there is no iris to read
_FEWEST_BESIDE_ROOM = 600  # a part of them is set aside, and the rest could match nobody
_SMALLEST_RADIUS = 25  # pixels
_NO_FEATURES = np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class Template:
    code: Array = field(repr=False)  # see edgeiris.pipeline.encode
    strip: Array = field(repr=False)  # see edgeiris.pipeline.unwrap
    assess: Callable[[], Quality] = field(repr=False)
    eye: Eye = field(repr=False)
    cornea: Cornea = field(repr=False)
    side: Side | None = None  # None for a lone eye
    tilt: float = field(repr=False, default=0.0)  # degrees clockwise that were taken out of the strip
    screening_features: Array = field(repr=False, default_factory=_NO_FEATURES.view)  # see edgeiris.matching.screening
    shared: float = field(repr=False, default=0.0)  # the share of the code that was hidden, as other eyes show it too
    well_witnessed: bool = field(repr=False, default=False)  # so many eyes mirror the room that its part is known
    doubt: float = field(repr=False, default=0.0)  # evidence of a match that a reflection may account for

    @cached_property
    def quality(self) -> Quality:
        return self.assess()

    @property
    def reflection(self) -> Reflection:
        """The signs of a room that the cornea mirrors."""
        return self.cornea.reflection()


@dataclass(frozen=True)
class Reference:
    """What is read of an enrolled template, beyond its code, when a probe comes near it."""

    strip: Array
    reflection: Reflection | None  # earlier releases stored none


Face = tuple[Template, ...]  # one person's one or two eyes in one frame, the left one first


@dataclass(frozen=True)
class Method:
    """The steps in which the networks and the classic path differ."""

    locate: Callable[[Pyramid], Eye]
    locate_others: Callable[[Pyramid, Sequence[Eye]], list[Eye]]
    follow: Callable[[Pyramid, Eye], Eye | None]
    encode: Callable[[Array], Array]  # a strip to 8×8×128 features

    @classmethod
    def of_networks(cls, run: Callable[[str, Array], Array]) -> "Method":
        locator = partial(run, "locator")
        return cls(
            partial(locate.locate, locator=locator),
            partial(locate.locate_others, locator=locator),
            partial(locate.follow, locator=locator),
            lambda strip: run("encoder", encode.encoder_input(strip[None]))[0],
        )


def make_template(image: Image, method: Method) -> Template:
    """Of a picture that shows one eye."""
    frame = Pyramid(image)
    return _template(frame, Placed(method.locate(frame)), method)


def make_faces(image: Image, method: Method, before: Face = ()) -> list[Face]:
    """Every face with an iris that can be read, the nearest first. Raises `UnusableImage` if there is none.

    `before` is the face in the last frame. Its eyes are followed, and only a missing one is searched for.
    """
    frame = Pyramid(image)
    followed = _followed(frame, before, method)
    eyes = [placed.eye for placed in followed] or [method.locate(frame)]
    if len(eyes) == 1 and has_room_for_another(eyes[0].iris, frame.shape):
        eyes += method.locate_others(frame, eyes)
    # An eye keeps its side while the other is shut or hidden.
    places = [tuple(followed)] if len(eyes) == len(followed) == 1 else group(eyes)
    faces: list[Face] = []
    failures = []
    for place in places:
        face = []
        for placed in place:
            try:
                face.append(_template(frame, placed, method))
            except UnusableImage as failure:
                failures.append(failure)
        faces += [tuple(face)] if face else []
    if not faces:
        raise failures[0]
    return sorted(faces, key=lambda face: -face[0].eye.iris.radius)


def _followed(frame: Pyramid, before: Face, method: Method) -> list[Placed]:
    followed: list[Placed] = []
    for template in before:
        eye = method.follow(frame, template.eye)
        if eye and locate.is_new(eye.iris, [placed.eye for placed in followed]):
            followed.append(Placed(eye, template.side, template.tilt))
    return followed


def _template(frame: Pyramid, placed: Placed, method: Method) -> Template:
    eye = placed.eye
    if eye.iris.radius < _SMALLEST_RADIUS:
        raise UnusableImage("too_far", f"the iris is only {eye.iris.radius:.0f} px in radius; move closer")
    strip = unwrap(frame, eye, rays_from(math.radians(placed.tilt)))
    packed = encode.pack(method.encode(strip))
    bits, cornea = usable_bits(packed), Cornea(frame, eye)
    if bits < _FEWEST_BITS:
        raise UnusableImage("no_eye", "too little iris is in view")
    # A printer's dots lie all over an eye too, and a print is refused under its own name.
    if cornea.outshines_iris(bits < _FEWEST_BESIDE_ROOM) and not liveness.signs(frame.image, eye).print_kind:
        raise UnusableImage("reflection", ADVICE)
    return Template(packed, strip, assessment(frame, eye, strip, bits), eye, cornea, placed.side, placed.tilt)
