"""Time each stage of a frame on one back end, on drawn eyes."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from edgeiris import code, screen
from edgeiris.geometry import Pyramid
from edgeiris.locate import locate
from edgeiris.recognizer import Recognizer
from edgeiris.spoof import signs
from edgeiris.synthetic import capture
from edgeiris.unwrap import unwrap
from edgeiris.verify import verify

SHORTLIST = 3  # pairs that reach the pair network: one eye's enrolled images


def time_stages(recognizer: Recognizer, templates: int, repeats: int) -> dict[str, float]:
    """Median milliseconds for a 640×480 frame."""
    image, run = capture(0, 0), recognizer.runner.run
    probe, mate = recognizer.template(image), recognizer.template(capture(0, 1))
    rng = np.random.default_rng(0)
    bits = rng.integers(256, size=(templates, screen.BYTES), dtype=np.uint8)
    codes = rng.integers(2**64, size=(len(screen.shortlist(probe.code, bits)), 2, code.COLUMNS), dtype=np.uint64)
    stages: dict[str, Callable[[], object]] = {
        "locate": lambda: locate(Pyramid(image), partial(run, "locator")),
        "unwrap": lambda: unwrap(Pyramid(image), probe.eye),
        "encode": lambda: code.pack(run("encoder", code.encoder_input(probe.strip[None]))[0]),
        "template": lambda: recognizer.template(image),
        "print check": lambda: signs(image, probe.eye),
        "screen": lambda: screen.shortlist(probe.code, bits),
        "match codes": lambda: code.likeness(probe.code, codes),
        "verify": lambda: verify([(probe.strip, mate.strip, 0)] * SHORTLIST, partial(run, "pair")),
    }
    return {name: median_ms(stage, repeats) for name, stage in stages.items()}


def median_ms(work: Callable[[], object], repeats: int) -> float:
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
