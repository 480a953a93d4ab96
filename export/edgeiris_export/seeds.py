"""Random numbers that depend on what they are for, and not on what was drawn before."""

import zlib

import numpy as np


def seeded(seed: int, purpose: str, step: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), step])
