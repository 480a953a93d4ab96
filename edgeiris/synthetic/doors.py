"""The pictures that real doors take: any camera in any room, and people who do not hold still."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edgeiris.synthetic.anatomy import Anatomy
from edgeiris.synthetic.camera import Camera, Point
from edgeiris.synthetic.fields import log_uniform, sometimes
from edgeiris.synthetic.shot import Capture

_WIDEST_GAZE = 30.0  # degrees


@dataclass(frozen=True)
class Door:
    """What everybody who comes to one door has in common."""

    camera: Camera
    radius: float  # of a usual iris, in pixels
    blur: float  # Gaussian sigma at best focus, in iris radii
    noise: float  # sigma, in grey levels
    dilation_range: float  # sigma of one eye's dilation, as the room's light changes
    room: int
    room_brightness: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Door:
        camera = Camera.random(rng)
        return cls(
            camera,
            radius=rng.uniform(65, 115),
            blur=log_uniform(rng, 0.004, 0.009),
            noise=log_uniform(rng, 0.7, 2.0) * math.sqrt(camera.gain / 150) / (1 + 0.5 * camera.sharpen),
            dilation_range=rng.uniform(0.03, 0.1),
            room=int(rng.integers(2**31)),
            room_brightness=log_uniform(rng, 0.07, 0.8) * (rng.random() < 0.25),
        )

    def capture(self, anatomy: Anatomy, rng: np.random.Generator, field: Point) -> Capture:
        """One picture of somebody at this door, in a frame that is `field` usual iris radii wide and high."""
        own = np.random.default_rng([anatomy.number, 13])
        radius = self.radius * math.exp(rng.normal(0, 0.04))
        size = np.rint(self.radius * np.array(field))
        centre = size / 2 + rng.uniform(-0.7, 0.7, 2) * np.maximum(size / 2 - 1.15 * radius, 0)
        off_axis = min(abs(rng.normal(0, 4)) + sometimes(rng, 0.08, 5, 26), _WIDEST_GAZE)
        towards = rng.uniform(0, 2 * math.pi)
        moved = radius * sometimes(rng, 0.15, 0, 0.2) ** 2 * rng.normal(0, 1, 2)
        return Capture(
            size=(int(size[0]), int(size[1])),
            centre=(float(centre[0]), float(centre[1])),
            radius=radius,
            dilation=float(np.clip(rng.normal(anatomy.usual_dilation, self.dilation_range), 0.16, 0.74)),
            tilt=rng.normal(0, 4.5),
            opening=float(np.clip(rng.normal(anatomy.usual_opening, 0.09) - sometimes(rng, 0.08, 0, 0.5), 0.1, 1.25)),
            blur=radius * (self.blur + sometimes(rng, 0.4, 0, 0.14) ** 2),
            noise=self.noise,
            exposure=math.exp(rng.normal(0, 0.12)),
            seed=int(rng.integers(2**31)),
            gaze=(off_axis * math.cos(towards), 0.6 * off_axis * math.sin(towards)),
            motion=(float(moved[0]), float(moved[1])),
            squint=rng.normal(0, 0.05),
            room=self.room,
            room_brightness=self.room_brightness * rng.uniform(0.7, 1.3),
            spectacles=own.random() < 0.35 and rng.random() < 0.7,
            soft_lens=own.random() < 0.15 and rng.random() < 0.7,
            unrest=1.0,
            moment=int(rng.integers(2**31)),
            camera=self.camera,
        )
