"""Training eyes as the trained locator cuts them out, and strips of them as other captures might have come."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from tqdm import tqdm

from edgeiris import synthetic
from edgeiris.arrays import Array, Image
from edgeiris.errors import EdgeIrisError, UnusableImage
from edgeiris.geometry import Eye, Pyramid, crop, harmonics
from edgeiris.locate import Locator, locate
from edgeiris.unwrap import ACROSS, COLUMNS, unwrap
from edgeiris_export.corpus import Photo, read_named
from edgeiris_export.degrade import Optics, add_glare

Crop = tuple[Image, Eye]
Camera = list[list[Crop]]  # for each eye, two or more crops
FIRST_DRAWN_EYE = 1_000_000  # the demo, the tests and the self-test use lower numbers
_LARGEST_RADIUS = 130


def cut_out(photos: Sequence[Photo], locator: Locator) -> list[Camera]:
    """The photos that are not held out, by camera, and a camera of drawn eyes."""
    cameras: dict[str, dict[str, list[Crop]]] = defaultdict(lambda: defaultdict(list))

    def add(camera: str, name: str, image: Image) -> None:
        try:
            image, eye = crop(image, locate(Pyramid(image), locator), 1.12)
        except UnusableImage:
            return
        if (scale := _LARGEST_RADIUS / eye.iris.radius) < 1:
            image, eye = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), eye.resized(scale)
        cameras[camera][name].append((image, eye))

    for photo in tqdm([photo for photo in photos if not photo.held_out], "locating", mininterval=1):
        add(photo.camera, photo.eye, read_named(photo.sample.path))
    for drawn in range(FIRST_DRAWN_EYE, FIRST_DRAWN_EYE + min(40, len(photos) // 100)):
        for number in range(3):
            add("", str(drawn), synthetic.capture(drawn, number))
    repeated = ([crops for crops in eyes.values() if len(crops) > 1] for eyes in cameras.values())
    if not (usable := [camera for camera in repeated if len(camera) > 1]):
        raise EdgeIrisError("the locator found too few eyes twice to train on; give it more images or more effort")
    return usable


def strips_of_eyes(rng: np.random.Generator, cameras: Sequence[Camera], eyes: int, each: int) -> Array:
    """eyes × each × 32 × 256, all from one camera, so that only the iris tells the eyes apart."""
    shares = np.sqrt([sum(map(len, camera)) for camera in cameras])
    camera = cameras[rng.choice(len(cameras), p=shares / shares.sum())]
    shared = Optics.random(rng) if rng.random() < 0.6 else Optics()
    strips = []
    for chosen in rng.permutation(len(camera))[:eyes]:
        crops, mirror = camera[chosen], rng.random() < 0.5  # an eye in a mirror is a new eye
        for number in np.resize(rng.permutation(len(crops)), each):
            optics = shared if rng.random() < 0.75 else Optics.random(rng)
            strip = _recaptured(rng, crops[number], optics)
            strips.append(np.roll(strip[:, ::-1], COLUMNS // 2, 1) if mirror else strip)
    return np.reshape(strips, (-1, each, *strips[0].shape))


def _recaptured(rng: np.random.Generator, source: Crop, optics: Optics) -> Array:
    image, eye = source
    pupil, iris = eye.pupil, eye.iris
    if rng.random() < 0.12:
        image = add_glare(rng, image, iris.x, iris.y, iris.radius)[0]
    if rng.random() < 0.15:
        visible = eye.visible.copy()
        visible[: rng.integers(len(visible) // 4, len(visible) // 2)] = 0  # a lower lid line
        eye = replace(eye, visible=visible)
    slip = iris.radius * rng.uniform(0, 0.01)
    eye = replace(
        eye,
        pupil=pupil.nudged(rng.normal(0, slip, 5) * [0.6, 0.6, 0.6, 0.3, 0.3]),
        iris=iris.nudged(rng.normal(0, slip, 5) * [2, 2.5, 2, 0, 0]),
    )
    image, scale = optics.apply(rng, image, iris.radius)
    rays = harmonics(np.linspace(0, 2 * np.pi, 2 * COLUMNS, endpoint=False) + rng.uniform(-0.1, 0.1))
    across = ACROSS + rng.normal(0, 0.08) * ACROSS * (1 - ACROSS)  # tissue does not stretch evenly as a pupil widens
    return unwrap(Pyramid(image), eye.resized(scale), rays.astype(np.float32), across)
