"""An eye printed at life size on paper, and held up to the camera."""

from typing import Literal

import cv2
import numpy as np

from edgeiris.arrays import Image

Printer = Literal["halftone", "inkjet", "washed_out"]
_FINE = 3  # printer dots a pixel
_IRIS_INCHES = 0.46


def printed(image: Image, printer: Printer, radius: float = 100, seed: int = 0) -> Image:
    """`radius` is the iris's, in pixels. A laser lays a regular screen of dots and an inkjet scatters them;
    dye inks are nearly clear in the near infrared, which washes the picture out.
    """
    rng = np.random.default_rng(seed)
    tone = (image / max(float(np.quantile(image, 0.995)), 1)).clip(0, 1).astype(np.float32) ** rng.uniform(0.7, 1.1)
    paper = cv2.resize(tone, None, fx=_FINE, fy=_FINE)
    ink = rng.uniform(0.5, 0.75) if printer == "washed_out" else rng.uniform(0.05, 0.25)
    if printer == "halftone":
        period = _FINE * 2 * radius / (_IRIS_INCHES * rng.uniform(65, 140))  # lines an inch
        turn = np.radians(rng.choice([15, 45, 75]) + rng.normal(0, 4))
        ys, xs = np.indices(paper.shape, np.float32) * np.float32(2 * np.pi / period)
        cos, sin = float(np.cos(turn)), float(np.sin(turn))
        paper = (paper > 0.5 + (np.cos(xs * cos + ys * sin) + np.cos(ys * cos - xs * sin)) / 4).astype(np.float32)
    elif printer == "inkjet":
        drop = radius / 100 * rng.uniform(1.5, 3.5)
        scatter = rng.random((round(paper.shape[0] / drop), round(paper.shape[1] / drop)), np.float32)
        paper = (paper > cv2.resize(scatter, paper.shape[::-1], interpolation=cv2.INTER_NEAREST)).astype(np.float32)
    seen = cv2.GaussianBlur(ink + (1 - ink) * paper, (0, 0), _FINE * rng.uniform(0.4, 0.9) * radius / 100)
    seen = cv2.resize(seen, image.shape[::-1], interpolation=cv2.INTER_AREA) * rng.uniform(150, 245)
    return np.asarray((seen + rng.normal(0, 1.5, seen.shape)).clip(0, 255).round(), np.uint8)
