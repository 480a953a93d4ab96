"""Images to templates, and templates to scores."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.bundle import Bundle
from edgeiris.cascade import Cascade
from edgeiris.errors import BackendError, UnusableImage
from edgeiris.home import PACKAGED, Home
from edgeiris.images import as_image, read_image
from edgeiris.parallel import in_order
from edgeiris.runners import Runner
from edgeiris.runners.cpu import CpuRunner
from edgeiris.runners.fallback import FallbackRunner
from edgeiris.runners.half import check_precision
from edgeiris.runners.selftest import self_test
from edgeiris.spoof import refuse_print
from edgeiris.template import Template, make_template

BACKENDS = ("auto", "tensorrt", "cpu")
Source = Image | str | os.PathLike[str]


class Recognizer:
    """Safe to share between threads.

    `threads` bounds the threads of batch work, and OpenCV's for the whole process; None uses up to eight cores.
    `bundle` is a model bundle or its folder; the default is the one inside the package.
    `engines` is where TensorRT engines are cached; the default is in the home folder.
    """

    def __init__(
        self,
        backend: str = "auto",
        threads: int | None = None,
        *,
        bundle: Bundle | str | os.PathLike[str] = PACKAGED,
        engines: str | os.PathLike[str] | None = None,
        precision: str = "fp16",
    ) -> None:
        if backend not in BACKENDS:
            raise BackendError(f"there is no {backend!r} back end; choose from {', '.join(BACKENDS)}")
        if threads is not None:
            if threads < 1:
                raise ValueError(f"threads must be at least 1, not {threads}")
            cv2.setNumThreads(threads)
        check_precision(precision)
        self.threads = threads
        self.bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
        calibration = self.bundle.calibrated()
        self.runner: Runner = CpuRunner(self.bundle.graphs)
        self_test(self.runner, self.bundle)
        if backend != "cpu":
            folder = Path(engines) if engines else Home.find().engines
            self.runner = FallbackRunner(self.runner, self.bundle, folder, precision, insist=backend == "tensorrt")
            weakref.finalize(self, self.runner.close)  # also at exit, while the GPU's thread can still clean up
        self.cascade = Cascade(calibration, self.runner)

    @property
    def backend(self) -> str:
        """The back end that is serving now."""
        return self.runner.name

    def template(self, image: Image) -> Template:
        """Raises `UnusableImage` if no iris can be read."""
        return make_template(as_image(image), self.runner.run)

    def live_template(self, image: Image) -> Template:
        """Like `template`, but a paper print is unusable too, with reason `spoof`."""
        template = self.template(image)
        refuse_print(image, template.eye)
        return template

    def attempt(self, source: Source, live: bool = False) -> Template | UnusableImage:
        """The template of an image or an image file, or why there is none: for batches, which go on."""
        try:
            image = source if isinstance(source, np.ndarray) else read_image(source)
            return self.live_template(image) if live else self.template(image)
        except UnusableImage as error:
            return error.with_traceback(None)

    def compare(self, template: Template, other: Template) -> float:
        """Two different eyes score s or more at most once in 10^s comparisons."""
        return float(self.cascade.against(template, other.code[None], lambda _: other.strip)[0])

    def compare_all(self, templates: Sequence[Template]) -> Array:
        """N×N float32: `compare` of every pair."""
        templates = list(templates)
        scores = np.empty((len(templates), len(templates)), np.float32)
        if templates:
            for rows, columns, block in in_order(lambda job: job(), self.cascade.blocks(templates), self.threads):
                scores[rows, columns], scores[columns, rows] = block, block.T
        return scores

    def close(self) -> None:
        self.runner.close()

    def __enter__(self) -> Recognizer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
