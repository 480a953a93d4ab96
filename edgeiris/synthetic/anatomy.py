"""What stays the same in every picture of one eye. Lengths are in iris radii, and tones are shares of average skin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeiris.synthetic.camera import Point
from edgeiris.synthetic.fields import log_uniform, sometimes


@dataclass(frozen=True)
class Iris:
    tone: float
    pupil_offset: Point  # from the centre of the tissue
    pupil_oval: Point = (0.0, 0.0)  # as `Boundary.wide` and `Boundary.skew`, ÷ the pupil's radius
    pupil_ripple: float = 0.0  # how uneven its edge is, ÷ its radius
    contrast: float = 0.1  # typical change of log brightness where the pattern is strongest
    openness: float = 1.0  # 0: thick pigment smooths all but the inner part; 1: fibres and crypts show everywhere
    limbus_offset: Point = (0.0, 0.0)  # of the edge of the white, from the centre of the tissue
    limbus_height: float = 1.0  # the white reaches further over the top and the bottom
    limbus_softness: float = 0.08
    limbal_ring: float = 0.0  # log brightness lost at the tissue's outer edge; below 0, the pale ring of old age


@dataclass(frozen=True)
class Lids:
    left: float = -2.3  # the corners of the eye, from the iris centre
    right: float = 2.3
    corner_drop: float = 0.3  # how far the corners lie below the centre
    slant: float = 0.0
    lean: float = 0.0  # moves the top of the arch to one side
    roundness: Point = (0.0, 0.0)  # of the left corner and of the right, from 0 (pointed) to 1
    lower: float = 0.95  # the lower lid, below the centre
    lower_softness: float = 0.04
    margin: float = 0.55  # darkness of the line that the upper lashes grow from
    shelf: float = 0.0  # width of the upper lid's bare edge, between the eye and the lashes
    tear_line: float = 0.15  # darkness of the line along the lower lid
    folds: float = 0.2  # darkness of the creases above the eye


@dataclass(frozen=True)
class Lashes:
    count: int = 60
    reach: float = -0.15  # how far they hang over the eye; below 0 they point up
    thickness: float = 0.01
    darkness: float = 0.65
    clumping: float = 0.0  # 1 joins neighbours at their tips, as mascara does


@dataclass(frozen=True)
class Anatomy:
    number: int  # seeds the patterns of the tissue, the skin and the hair
    iris: Iris
    lids: Lids
    lashes: Lashes
    skin: float
    sclera: float
    curving: float = 0.2  # log brightness that the white loses, as it curves away, an iris radius beyond the limbus
    unevenness: float = 0.04  # of the light on the skin and the white, in log brightness
    pores: float = 0.0  # log brightness
    brow: float = 0.0  # how dense it is, from 0 to 1
    usual_dilation: float = 0.38
    usual_opening: float = 0.85

    @classmethod
    def plain(cls, number: int) -> Anatomy:
        """An eye that is easy to read: a strong pattern, a clear limbus, and lashes that keep out of the way."""
        rng = np.random.default_rng([number, 2])
        return cls(
            number,
            skin=rng.uniform(0.8, 1.2),
            iris=Iris(tone=rng.uniform(0.45, 0.74), pupil_offset=_point(rng, 0.02, 0.015)),
            sclera=rng.uniform(1.0, 1.32),
            lids=Lids(corner_drop=rng.uniform(0.2, 0.4), lower=rng.uniform(0.85, 1.05)),
            lashes=Lashes(),
        )

    @classmethod
    def random(cls, number: int) -> Anatomy:
        """Anybody's eye, the hard ones included."""
        rng = np.random.default_rng([number, 4])
        iris = _random_iris(rng)
        return cls(
            number,
            iris,
            _random_lids(rng),
            _random_lashes(rng),
            skin=rng.uniform(0.75, 1.35),
            sclera=iris.tone * (1 + log_uniform(rng, 0.06, 0.55) + 2 * max(0.55 - iris.tone, 0) / iris.tone),
            curving=rng.uniform(0.05, 0.75),
            unevenness=rng.uniform(0.04, 0.16),
            pores=rng.uniform(0, 0.22) ** 2,
            brow=rng.uniform(0.1, 1),
            usual_dilation=rng.normal(0.41, 0.065),
            usual_opening=rng.normal(0.74, 0.15),
        )


def _random_iris(rng: np.random.Generator) -> Iris:
    openness = rng.random() ** 2.5
    return Iris(
        tone=rng.uniform(0.35, 0.92),
        pupil_offset=_point(rng, 0.022, 0.006),
        pupil_oval=(rng.normal(-0.008, 0.016), rng.normal(0, 0.012)),
        pupil_ripple=rng.uniform(0.002, 0.012),
        contrast=log_uniform(rng, 0.028, 0.06) * (1 + 0.9 * openness),
        openness=openness,
        limbus_offset=_point(rng, 0.018, 0.025),
        limbus_height=rng.uniform(0.9, 1.0),
        limbus_softness=log_uniform(rng, 0.06, 0.26),
        limbal_ring=rng.normal(0.1, 0.09),
    )


def _random_lids(rng: np.random.Generator) -> Lids:
    return Lids(
        left=-rng.uniform(1.35, 2.6),
        right=rng.uniform(1.35, 2.6),
        corner_drop=rng.uniform(0.05, 0.55),
        slant=rng.normal(0, 0.08),
        lean=rng.normal(0, 0.15),
        roundness=(rng.random() ** 2, rng.random() ** 2),
        lower=float(np.clip(rng.normal(0.9, 0.17), 0.45, 1.35)),
        lower_softness=log_uniform(rng, 0.03, 0.2),
        margin=rng.uniform(0.1, 0.8),
        shelf=sometimes(rng, 0.3, 0.03, 0.16),
        tear_line=rng.uniform(0, 0.85) ** 2,
        folds=rng.uniform(0, 0.6) ** 2,
    )


def _random_lashes(rng: np.random.Generator) -> Lashes:
    return Lashes(
        count=int(rng.integers(50, 220)),
        reach=rng.normal(0.08, 0.2) + sometimes(rng, 0.25, 0.1, 0.5),
        thickness=log_uniform(rng, 0.007, 0.024),
        darkness=rng.uniform(0.45, 0.92),
        clumping=rng.random() ** 2,
    )


def _point(rng: np.random.Generator, across: float, down: float) -> Point:
    return rng.normal(0, across), rng.normal(0, down)
