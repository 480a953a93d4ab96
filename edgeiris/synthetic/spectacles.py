"""Spectacles: the rim, the dust and scratches that the lamps light up, and the lamps' own glare."""

import numpy as np

from edgeiris.arrays import Array
from edgeiris.synthetic.canvas import Canvas
from edgeiris.synthetic.fields import blurred, log_uniform, mix, share, sometimes, spot, stroke

_TURN = np.linspace(0, 2 * np.pi, 48)


def behind_spectacles(canvas: Canvas, light: Array, number: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The scene through the spectacles of the eye called `number`, and 1 wherever they hide it."""
    own = np.random.default_rng([number, 11])
    defocus = canvas.radius * log_uniform(rng, 0.006, 0.025)
    rim, rim_tones = (blurred(plane, defocus) for plane in _rim(canvas, own, rng))
    glare = blurred(_glare(canvas, rng), defocus)
    halo = blurred(glare, canvas.radius * rng.uniform(0.08, 0.3))
    dirt = blurred(_dirt(canvas, rng), defocus) * (1 + 8 * halo)
    haze = rng.uniform(0, 0.45) ** 2
    light = mix(light * rng.uniform(0.75, 1) + haze + dirt, rim_tones, rim) + 3 * glare + rng.uniform(0.3, 1.5) * halo
    return light, (rim > 0.3) | (glare > 0.06) | (halo > 0.3) | (dirt > 0.3)


def _rim(canvas: Canvas, own: np.random.Generator, rng: np.random.Generator) -> tuple[Array, Array]:
    """How much of each pixel the rim covers, and its brightness."""
    circle = np.c_[np.cos(_TURN), np.sin(_TURN)]
    outline = np.sign(circle) * np.abs(circle) ** own.uniform(0.5, 0.9) * own.uniform((3.2, 1.7), (4.6, 3.0))
    outline += rng.normal((0, 0.45), (0.6, 0.45))
    width = log_uniform(own, 0.05, 0.45) * canvas.radius
    cover, tones = canvas.blank(), canvas.blank() + np.uint8(log_uniform(own, 8, 130))
    stroke(cover, canvas.cells(outline[None]), 255 * own.uniform(0.6, 1), width)
    for _ in range(5):  # highlights along it
        start = rng.integers(len(outline) - 4)
        part = outline[start : start + rng.integers(3, 20)] + rng.normal(0, 0.3 * width / canvas.radius, 2)
        stroke(tones, canvas.cells(part[None]), rng.uniform(60, 255), 0.2 * width)
    return share(cover), 2 * share(tones)


def _glare(canvas: Canvas, rng: np.random.Generator) -> Array:
    """Each face of the lens mirrors the illuminator, as a blot or as its grid of diodes."""
    plane = canvas.blank()
    for _ in range(rng.integers(4)):
        centre, size = rng.normal((0, 0.3), (1.5, 1.1)), log_uniform(rng, 0.06, 0.45)
        tone = 255 * log_uniform(rng, 0.04, 1)
        side = int(rng.choice([1, 1, 2, 3, 4]))
        diodes = (np.indices((side, side)).reshape(2, -1).T - (side - 1) / 2) * 2.3 * size / side
        radius = size / side * canvas.radius
        stretch, turn = rng.uniform(1, 1.6), rng.uniform(0, 180)
        for diode in canvas.cells(centre + diodes):
            spot(plane, diode, (stretch * radius, radius), tone, turn)
    return share(plane)


def _dirt(canvas: Canvas, rng: np.random.Generator) -> Array:
    plane = canvas.blank()
    brightness = log_uniform(rng, 12, 110)
    for speck in canvas.cells(rng.uniform(-1.5, 1.5, (int(log_uniform(rng, 5, 500)), 2))):
        radius = log_uniform(rng, 0.004, 0.022) * canvas.radius
        spot(plane, speck, (radius, radius), brightness * rng.uniform(0.2, 1))
    along = np.linspace(-1, 1, 6)[:, None]
    for _ in range(int(sometimes(rng, 0.4, 1, 14))):
        scratch = rng.normal(0, 0.8, 2) + along * rng.normal(0, 0.3, 2) + along**2 * rng.normal(0, 0.06, 2)
        stroke(plane, canvas.cells(scratch[None]), brightness * rng.uniform(0.2, 0.8))
    return share(plane)
