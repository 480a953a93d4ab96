"""Images to templates, and templates to scores."""

from __future__ import annotations

import logging
import math
import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import cv2
import numpy as np

from edgeiris.arrays import Array, Image
from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import PACKAGED, Home
from edgeiris.classic import method as classic
from edgeiris.errors import BackendError, BundleError, UnusableImage
from edgeiris.formats.images import Source, as_image
from edgeiris.matching import fusion, room
from edgeiris.matching.cascade import Cascade
from edgeiris.matching.screening import SCREENERS, Screener
from edgeiris.matching.screening.bits import BitScreener
from edgeiris.matching.screening.som import MapScreener
from edgeiris.pipeline.advice import merit
from edgeiris.pipeline.faces import SIDES
from edgeiris.pipeline.liveness import refuse_print
from edgeiris.pipeline.template import Face, Method, Template, make_faces
from edgeiris.runners import Runner
from edgeiris.runners.cpu import CpuRunner
from edgeiris.runners.fallback import FallbackRunner
from edgeiris.runners.half import check_precision
from edgeiris.runners.selftest import self_test
from edgeiris.system.parallel import in_order

BACKENDS = ("auto", "tensorrt", "cpu", "classic")
_FOLLOWED = 4.5  # the score at which two frames of a visit are taken to show one eye
_SHARING = 2.5  # the score of a face's eyes against each other from which what they share is hidden
_log = logging.getLogger(__name__)
Eyes = Template | Sequence[Template]


@dataclass(frozen=True)
class Reading:
    """One picture of a batch, which goes on past a bad one. It has faces, or a problem."""

    image: Image  # empty with a problem
    faces: Sequence[Face] = ()
    problem: UnusableImage | None = None

    @property
    def templates(self) -> list[Template]:
        return [template for face in self.faces for template in face]


class Recognizer:
    """Safe to share between threads.

    `threads` bounds the threads of batch work, and OpenCV's for the whole process; None uses up to eight cores.
    `home` is a folder whose installed bundle is used, and where engines are cached; without it the packaged bundle is.
    `bundle` names another bundle. `auto` falls back to the classic path only from one that was not named.
    With a `home`, any bundle but the packaged one must first keep its promise on drawn strangers, once.
    """

    def __init__(
        self,
        backend: str = "auto",
        threads: int | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        bundle: Bundle | str | os.PathLike[str] | None = None,
        precision: str = "fp16",
        screener: str = "bits",
    ) -> None:
        for kind, name, known in (("back end", backend, BACKENDS), ("screener", screener, SCREENERS)):
            if name not in known:
                raise BackendError(f"there is no {name!r} {kind}; choose from {', '.join(known)}")
        check_precision(precision)
        if threads is not None:
            if threads < 1:
                raise ValueError(f"threads must be at least 1, not {threads}")
            cv2.setNumThreads(threads)
        self.threads = threads
        self.bundle: Bundle | None = None  # None on the classic path
        self.runner: Runner = classic.NoNetworks()
        if backend != "classic":
            try:
                self.bundle, self.runner = _networks(bundle, Home.find(home) if home else None)
            except (BundleError, BackendError) as error:
                if backend != "auto" or bundle:
                    raise
                _log.warning("the networks do not load, so the classic path is serving: %s", error)
                self.runner, screener = classic.NoNetworks(str(error)), screener.replace("layer19", "bits")
        calibration = self.bundle.calibrated() if self.bundle else classic.calibration()
        self.screener = _screener(screener, self.bundle)
        if self.bundle and backend != "cpu":
            insist = backend == "tensorrt"
            self.runner = FallbackRunner(self.runner, self.bundle, Home.find(home).engines, precision, insist)
            weakref.finalize(self, self.runner.close)  # also at exit, while the GPU's thread can still clean up
        self.method = Method.of_networks(self.runner.run) if self.bundle else classic.METHOD
        self.cascade = Cascade(calibration, self.runner, bool(self.bundle and self.bundle.knows_rooms))

    @property
    def backend(self) -> str:
        """The back end that is serving now."""
        return self.runner.name

    @property
    def template_model(self) -> str:
        """Equal for two recognizers that make the same templates."""
        model = self.bundle.template_model if self.bundle else classic.TEMPLATE_MODEL
        of_pair = self.bundle.hashes["pair.onnx"][:8] if self.bundle and self.screener.name == "layer19" else ""
        return f"{model}+{self.screener.name}{of_pair}" if self.screener.feature_count else model

    def templates(self, image: Source) -> list[Template]:
        """Every eye in the frame whose iris can be read. Each has a `side`, which is None for a lone eye."""
        return self.read(as_image(image)).templates

    def template(self, image: Source) -> Template:
        """The best eye. Raises `UnusableImage` if no iris can be read."""
        return _best(self.faces(image))

    def live_template(self, image: Source) -> Template:
        """Like `template`, but a paper print is unusable too, with reason `spoof`."""
        return _best(self.faces(image, live=True))

    def faces(self, image: Source, live: bool = False, before: Face = ()) -> list[Face]:
        """The eyes by person, the nearest first. Raises as `template` does or, if `live`, as `live_template`.

        The eyes of `before`, the face in the last frame, are followed rather than searched for.
        """
        faces = make_faces(pixels := as_image(image), self.method, before)
        for template in (template for face in faces for template in face if live):
            refuse_print(pixels, template.eye)
        if self.screener.feature_count:
            features = partial(self.screener.features, pixels)
            return [tuple(replace(own, screening_features=features(own)) for own in face) for face in faces]
        return faces

    def read(self, source: Source, live: bool = False) -> Reading:
        """`faces`, for batches."""
        try:
            return Reading(image := as_image(source), self.faces(image, live))
        except UnusableImage as error:
            return Reading(np.empty((0, 0), np.uint8), problem=error.with_traceback(None))

    def template_or_problem(self, source: Source, live: bool = False) -> Template | UnusableImage:
        """`template`, for batches."""
        reading = self.read(source, live)
        return reading.problem or _best(reading.faces)

    def compare(self, first: Eyes, second: Eyes) -> float:
        """Two different eyes, or faces, score s or more at most once in 10^s comparisons.

        Each is a template, or a list from `templates`. Lists are compared like side with like, and both sides add up.
        """
        ours, theirs = ([eyes] if isinstance(eyes, Template) else list(eyes) for eyes in (first, second))
        cleared = (self.apart(tuple(eyes)) if _is_face(eyes) else eyes for eyes in (ours, theirs))
        scores = [self.cascade.score(*pair) for pair in like_sides(*cleared)]
        if len(scores) < 2:
            return max(scores, default=0.0)
        if _is_face(ours) and _is_face(theirs):
            return float(
                fusion.of_faces(scores[0], scores[1], not self.look_alike(*ours) and not self.look_alike(*theirs))
            )
        return float(fusion.either_eye(max(scores), len(scores)))

    def find(self, probe: Template, references: Sequence[Template]) -> int | None:
        """Which of a few templates shows the probe's eye, if any. It follows a visitor, and lets nobody in."""
        compared = self.cascade.by_code(probe, np.stack([reference.code for reference in references]))
        for floor in (math.inf, _FOLLOWED):  # the code alone mostly settles it
            scores = self.cascade.scores(compared, references.__getitem__, floor)
            if scores.max() >= _FOLLOWED:
                return int(scores.argmax())
        return None

    def look_alike(self, first: Template, second: Template) -> bool:
        """Whether the two eyes of a frame show the same thing, such as a reflection, so that they count only once."""
        # The score leaves a room out, so the code is asked by itself too.
        by_code = self.cascade.calibration.score(self.cascade.by_code(first, second.code[None]).evidence)[0]
        return bool(by_code >= fusion.ALIKE or self.cascade.score(first, second, fusion.ALIKE) >= fusion.ALIKE)

    def apart(self, face: Face) -> Face:
        """The eyes of one frame without what they share. A person's irises are unrelated, so that is the room."""
        if len(face) != 2:
            return face
        compared = self.cascade.by_code(face[0], face[1].code[None])
        evidence, rotations = compared.evidence, compared.rotations
        if self.cascade.calibration.score(evidence)[0] < _SHARING:
            return face
        return (
            room.without_shared(face[0], face[1].code[None], rotations, evidence),
            room.without_shared(face[1], face[0].code[None], -rotations, evidence),
        )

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


def like_sides(ours: Sequence[Template], theirs: Sequence[Template]) -> list[tuple[Template, Template]]:
    """The pairs of eyes that could be one eye. Two that are alone are compared whatever their sides."""
    pairs = list(product(ours, theirs))
    return [(a, b) for a, b in pairs if len(pairs) == 1 or a.side == b.side or None in (a.side, b.side)]


def _is_face(eyes: Sequence[Template]) -> bool:
    return [own.side for own in eyes] == list(SIDES)


def _best(faces: Sequence[Face]) -> Template:
    templates = [template for face in faces for template in face]
    return max(templates, key=merit) if len(templates) > 1 else templates[0]


def _networks(named: Bundle | str | os.PathLike[str] | None, home: Home | None) -> tuple[Bundle, Runner]:
    source = named or (home.bundle_folder() if home else PACKAGED)
    bundle = source if isinstance(source, Bundle) else Bundle.load(source)
    runner = CpuRunner(bundle.graphs)
    self_test(runner, bundle)
    if home and source is not PACKAGED:
        from edgeiris.strangers import require_promise  # it brings the renderer, which few starts need

        require_promise(home, bundle, runner)
    return bundle, runner


def _screener(name: str, bundle: Bundle | None) -> Screener:
    if name != "layer19":
        return MapScreener() if name == "som" else BitScreener()
    if not bundle:
        raise BackendError("the layer19 screener is a part of the pair network; on the classic path use bits or som")
    from edgeiris.matching.screening.layer19 import Layer19Screener  # onnx is slow to import

    return Layer19Screener(bundle.graphs["pair"])
