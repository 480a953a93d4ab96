"""What a wet eye mirrors: the camera's lamps, the face round it, and the room."""

from functools import lru_cache

import cv2
import numpy as np

from edgeiris.arrays import Array
from edgeiris.synthetic.canvas import Canvas
from edgeiris.synthetic.fields import blurred, log_uniform, mottle, ramp, share, spot, stroke
from edgeiris.synthetic.iris import gaze_of
from edgeiris.synthetic.lids import Opening

_CORNEA = 0.65  # iris radii that reflections lag behind the iris, for each unit of the gaze's sine
_ROOM = 192  # side of a room's picture, which spans 2.4 iris radii


def paint_glints(canvas: Canvas, opening: Opening, rng: np.random.Generator) -> Array:
    """How much of each pixel the lamps' reflections cover."""
    shot, plane = canvas.shot, canvas.blank()
    camera, size = shot.camera, shot.camera.glint * canvas.radius
    lamps = np.reshape(camera.lamps, (-1, 2)) * (1 + shot.unrest * rng.normal(0, 0.08))
    lamps = lamps + shot.unrest * rng.normal(0, 0.035, 2) - _CORNEA * gaze_of(shot)
    for lamp in canvas.cells(lamps):
        spot(plane, lamp, (size * (1 + shot.unrest * rng.uniform(0, 0.25)), size), 255)
    if shot.spectacles and rng.random() < 0.5:  # light that went to and fro in the lens
        for ghost in canvas.cells(lamps * rng.uniform(0.5, 1.5) + rng.normal(0, 0.25, 2)):
            spot(plane, ghost, (0.6 * size, 0.6 * size), rng.uniform(10, 90))
    # The tears along each lid mirror the lamps too.
    for lid, inwards, chance in ((0, 0.03, 0.3), (1, -0.02, 0.7)):
        if rng.random() < chance * shot.unrest:
            u = np.r_[lamps[:3, 0], rng.normal(0, 0.5, rng.integers(3))] + rng.normal(0, 0.1)
            for place in canvas.cells(np.c_[u, opening.edges(u)[lid] + inwards]):
                radii = rng.uniform(0.015, 0.06) * canvas.radius, rng.uniform(0.005, 0.016) * canvas.radius
                spot(plane, place, radii, rng.uniform(30, 200), shot.tilt)
    if shot.soft_lens and rng.random() < 0.4:  # an arc, where the lens lifts off the cornea
        turn = rng.uniform(0, 7) + np.linspace(0, rng.uniform(0.3, 1.5), 10)
        arc = rng.uniform(0.4, 0.85) * np.c_[np.cos(turn), np.sin(turn)]
        stroke(plane, canvas.cells(arc[None]), rng.uniform(10, 60), 0.015 * canvas.radius)
    return share(plane)


def paint_face_in_cornea(canvas: Canvas, rng: np.random.Generator) -> Array:
    """The lit nose, cheek and lashes, as a share of the iris's brightness. They lie alike in everybody's eye."""
    u, v = canvas.uv
    side = float(rng.choice([-1, 1]))
    nose = ramp(side * u + 0.3 * v - rng.uniform(0.5, 0.8) + 0.08 * mottle(rng, u, v, 0.4), rng.uniform(0.06, 0.3))
    streaks = ramp(mottle(rng, u, 0.2 * v, 0.05) - 0.7, 1.5) * ramp(-v - rng.uniform(0, 0.5), 0.3)
    patches = ramp(mottle(rng, u, v, rng.uniform(0.15, 0.4)) - 1.3, 1.2)
    first, second, third = (canvas.shot.unrest * 0.12 * rng.random(3) ** 3).tolist()
    return np.asarray(first * nose + second * streaks + third * patches)


def paint_room(canvas: Canvas, rng: np.random.Generator) -> Array:
    """The room, as a share of the iris's brightness. It stays upright when the head tilts."""
    shot = canvas.shot
    lag = -_CORNEA * gaze_of(shot) + shot.unrest * rng.normal(0, 0.025, 2)
    x, y = canvas.cells(lag).tolist()
    rows, columns = np.indices(canvas.shape, np.float32)
    xs, ys = (columns - x) / canvas.radius, (rows - y) / canvas.radius
    bulge = _ROOM / 2.4 * (0.85 + 0.25 * (xs * xs + ys * ys))  # a convex mirror squeezes what lies far off its axis
    seen = cv2.remap(_room(shot.room), _ROOM / 2 + xs * bulge, _ROOM / 2 + ys * bulge, cv2.INTER_LINEAR)
    return np.asarray(float(shot.room_brightness) * seen)


@lru_cache(maxsize=4)
def _room(number: int) -> Array:
    """Windows, with bars, blinds or foliage in them, and rows of lamps. The brightest part is 1."""
    rng = np.random.default_rng([number, 10])
    ys, xs = np.indices((_ROOM, _ROOM), np.float32) / _ROOM * 2 - 1
    scene = np.zeros((_ROOM, _ROOM), np.float32)
    for _ in range(rng.integers(1, 4)):
        x, y = rng.uniform(-0.55, 0.55, 2).tolist()
        turn = rng.normal(0, 0.15)
        across, down = xs - x + turn * (ys - y), ys - y - turn * (xs - x)
        shape = _lamps(across, down, rng) if rng.random() < 0.25 else _window(across, down, rng)
        scene += rng.uniform(0.4, 1) * blurred(shape, log_uniform(rng, 0.6, 2.5))
    return np.asarray(scene / max(float(scene.max()), 1e-3))


def _window(across: Array, down: Array, rng: np.random.Generator) -> Array:
    wide, high = rng.uniform(0.08, 0.5, 2).tolist()
    glass = ramp(wide - np.abs(across), 0.02) * ramp(high - np.abs(down), 0.02)
    for axis in (across, down):
        if rng.random() < 0.55:
            glass *= axis / log_uniform(rng, 0.05, 0.35) % 1 > rng.uniform(0.1, 0.45)
    if rng.random() < 0.5:
        leaves = mottle(rng, across, down, log_uniform(rng, 0.035, 0.15)) + 0.5 * mottle(rng, across, down, 0.25)
        glass *= ramp(leaves + rng.uniform(-0.4, 0.6), rng.uniform(0.3, 2.5))
    return glass


def _lamps(across: Array, down: Array, rng: np.random.Generator) -> Array:
    pitch, size = rng.uniform(0.12, 0.35), rng.uniform(0.015, 0.05)
    off_across, off_down = (np.abs(axis % pitch - pitch / 2) for axis in (across, down))
    lamps = ramp(size - np.hypot(off_across / rng.uniform(1, 3), off_down), 0.015)
    return np.asarray(lamps * (np.abs(across) < rng.uniform(0.2, 0.8)) * (np.abs(down) < rng.uniform(0.15, 0.6)))
