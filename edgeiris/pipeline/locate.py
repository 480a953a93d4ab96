"""Find eyes: the locator network looks over the whole frame, then closely at each thing like an iris."""

import math
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.errors import UnusableImage
from edgeiris.pipeline.edges import settle_pupil
from edgeiris.pipeline.geometry import Boundary, Eye, Pyramid, Window

Locator = Callable[[Array], Array]  # N×1×H×W views → N×3×H/2×W/2 chances of pupil disc, iris disc, visible iris

GLANCE = 64  # the longer side of the first look over a frame
VIEW = 96  # side of a close view
VIEW_RADIUS = 36  # of the iris in a close view
STRIDE = 16  # the network's sides are multiples of this
LARGEST_VIEW = 640  # the longer side of the finest look over a large frame
_FINEST_STEP = 5.5  # frame pixels per view pixel at which a 40 px iris is still found
_SPOTTED_RADIUS = 9  # of an iris in the look for further eyes, once one has given their size
_CANDIDATES = 3
MOST_EYES = 6
SATURATED = 235  # a grey level that only a reflection gives an iris
_RIM = np.ones((3, 3), np.uint8)  # cells of the mask
_LEVELS = np.arange(256, dtype=np.float32)


def brightness(view: Image) -> Array:
    """The network's input: log brightness relative to the view's mean, so that exposure does not matter."""
    return cv2.LUT(view, np.log(_LEVELS / (cv2.mean(view)[0] + 0.5) + 0.12))


def locate(frame: Pyramid, locator: Locator) -> Eye:
    for guess in _guesses(frame, locator):
        if eye := _eye_at(frame, guess, locator):
            return eye
    raise UnusableImage("no_eye", "no open eye was found")


def locate_others(frame: Pyramid, known: Sequence[Eye], locator: Locator) -> list[Eye]:
    """The further eyes of about the size of those that are known."""
    step = max(min(eye.iris.radius for eye in known) / _SPOTTED_RADIUS, max(frame.shape) / LARGEST_VIEW)
    eyes = list(known)
    for guess in _guesses_at(frame, step, MOST_EYES, locator):
        if is_new(guess, eyes) and (eye := _eye_at(frame, guess, locator)) and is_new(eye.iris, eyes):
            eyes.append(eye)
    return eyes[len(known) : MOST_EYES]


def follow(frame: Pyramid, before: Eye, locator: Locator) -> Eye | None:
    """The eye, if it is still near where it was."""
    return _eye_at(frame, before.iris, locator)


def is_new(iris: Boundary, known: Sequence[Eye]) -> bool:
    """Whether it lies clear of the known eyes."""
    return all(iris.distance(eye.iris) > iris.radius + eye.iris.radius for eye in known)


def _eye_at(frame: Pyramid, guess: Boundary, locator: Locator) -> Eye | None:
    eye = look_closely(frame, guess, locator)
    if not eye and guess.margin(frame.shape) < 1:  # the frame's edge runs outwards in streaks, which can hide an iris
        eye = look_closely(frame, guess, locator, beyond=cv2.mean(frame.level(guess.radius / 8)[0])[0])
    return eye and Eye(settle_pupil(frame, eye), eye.iris, eye.visible, eye.window)


def look_closely(frame: Pyramid, guess: Boundary, locator: Locator, beyond: float | None = None) -> Eye | None:
    """The eye near `guess`. Looks again, up to twice, while the iris is badly framed."""
    for _ in range(3):
        window = Window.centred(guess.x, guess.y, guess.radius / VIEW_RADIUS, (VIEW, VIEW))
        view = frame.view(window.matrix(), (VIEW, VIEW), beyond)
        pupil_map, iris_map, visible = _look(view, locator)
        grid = window.halved()
        irises, pupils = _discs(iris_map, grid, 1), _discs(pupil_map, grid, 1)
        if not irises or not pupils:
            return None
        (iris, certainty), (pupil, _) = irises[0], pupils[0]
        # A first look tends to make a small iris too large. That leaves more of the face in view, and does less harm.
        drift = iris.distance(guess) + max(iris.radius - guess.radius, (guess.radius - iris.radius) / 2)
        guess = Boundary(iris.x, iris.y, iris.radius)
        if drift < 0.2 * iris.radius:
            inside = pupil.distance(iris) + pupil.radius < 0.95 * iris.radius
            plausible = inside and pupil.radius > 0.1 * iris.radius and certainty > 0.8
            return Eye(pupil, guess, _without_glare(visible, view, iris_map - pupil_map), grid) if plausible else None
    return None


def _guesses(frame: Pyramid, locator: Locator) -> Iterator[Boundary]:
    """Things like an iris, from a quick look first and from finer ones only if the caller reads on."""
    longer = max(frame.shape)
    step, finest = longer / GLANCE, max(min(_FINEST_STEP, longer / VIEW), longer / LARGEST_VIEW)
    while True:
        yield from _guesses_at(frame, step, _CANDIDATES, locator)
        if step <= finest:
            return
        step = step / 3 if step > 5 * finest else finest


def _guesses_at(frame: Pyramid, step: float, most: int, locator: Locator) -> list[Boundary]:
    height, width = frame.shape
    rows, columns = (STRIDE * math.ceil(side / step / STRIDE - 1e-6) for side in (height, width))
    window = Window.centred((width - 1) / 2, (height - 1) / 2, step, (rows, columns))
    iris_map = _look(frame.view(window.matrix(), (rows, columns)), locator)[1]
    return [disc for disc, _ in _discs(iris_map, window.halved(), most)]


def _look(view: Image, locator: Locator) -> Array:
    return np.asarray(locator(brightness(view)[None, None])[0])


def _without_glare(visible: Array, view: Image, ring: Array) -> Array:
    """Hide a reflection's bright rim too. Two eyes that each show one look alike to the pair network."""
    saturated = (cv2.resize(view, visible.shape) >= SATURATED) & (ring > 0.5)
    return visible * (cv2.dilate(saturated.view(np.uint8), _RIM) == 0) if saturated.any() else visible


def _discs(chances: Array, grid: Window, most: int) -> list[tuple[Boundary, float]]:
    """The likeliest blobs of a map as outlines, from their moments, each with its mean chance."""
    discs = []
    for blob in _blobs(chances, most):
        if cv2.norm(blob, cv2.NORM_INF) > 0.25:
            moments = cv2.moments(blob)
            area, spread = moments["m00"], moments["mu20"] + moments["mu02"] + 1e-6
            radius = math.sqrt(area / math.pi)
            wide, skew = (moments["mu20"] - moments["mu02"]) / (2 * spread), moments["mu11"] / spread
            disc = Boundary(moments["m10"] / area, moments["m01"] / area, radius, wide * radius, skew * radius)
            discs.append((disc.mapped(grid.step, grid.x, grid.y), cv2.norm(blob, cv2.NORM_L2SQR) / area))
    return discs


def _blobs(chances: Array, most: int) -> list[Array]:
    """Copies of the map that each show one blob."""
    likely = cv2.threshold(chances, 0.1, 0, cv2.THRESH_TOZERO)[1]
    found = (likely > 0).view(np.uint8)
    if len(cv2.findContours(found, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]) < 2:  # as nearly always
        return [likely]
    count, blobs = cv2.connectedComponents(found)
    weight = np.bincount(blobs.ravel(), np.square(likely * likely).ravel(), count)[1:]
    return [likely * (blobs == blob + 1) for blob in np.argsort(-weight)[:most]]
