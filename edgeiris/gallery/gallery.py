"""Enrol and identify."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from edgeiris import calibration
from edgeiris.arrays import Array, Image
from edgeiris.errors import Dropped, EnrolmentRefused, GalleryError, UnusableImage
from edgeiris.gallery.audit import AuditLog
from edgeiris.gallery.crops import Entry
from edgeiris.gallery.database import Database
from edgeiris.gallery.enrolment import MOST_IMAGES, SAME_EYE, Enrolment, agreeing, sift
from edgeiris.gallery.people import People, Person, canonical
from edgeiris.gallery.templates import Templates
from edgeiris.geometry import crop
from edgeiris.images import read_image
from edgeiris.parallel import Progress, in_order
from edgeiris.recognizer import Recognizer, Source
from edgeiris.screening.bits import BitScreener
from edgeiris.template import Template

_CROP_REACH = 1.7  # iris radii: enough lid and corner for any later locator
_DUPLICATE_BUDGET = 1e-4  # the chance that an enrolment is wrongly refused as a duplicate


@dataclass(frozen=True)
class Match:
    person: str
    eye: str
    score: float
    threshold: float


@dataclass(frozen=True)
class Search:
    """The outcome of one search. A person is given only where the score reaches the threshold."""

    score: float  # the best found; far below the threshold it is approximate
    threshold: float
    person: Person | None = None
    eye: str | None = None

    @property
    def match(self) -> Match | None:
        return Match(self.person.name, self.eye, self.score, self.threshold) if self.person and self.eye else None


class Gallery:
    """Safe to share between threads. Any number of processes can have one folder open, and see each other's writes.

    `budget` is the chance that one attempt lets in a stranger. `progress` hears of templates being re-derived, which
    happens when the gallery is opened with another model.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        recognizer: Recognizer,
        *,
        key_file: str | os.PathLike[str] | None = None,
        budget: float = calibration.DEFAULT_BUDGET,
        progress: Progress | None = None,
    ) -> None:
        calibration.threshold(1, 1, budget)
        self.recognizer, self.budget = recognizer, budget
        self.database = Database(folder, key_file)
        try:
            self.audit = AuditLog(self.database)
            self._people = People(self.database)
            self.templates = Templates(self.database, recognizer)
            self.templates.derive(progress)
            with self._level(self.database.reading):
                pass
        except BaseException:
            self.close()
            raise

    def identify(self, image: Image) -> Match | None:
        """Who this is, or None for a stranger. Raises `UnusableImage` if no iris can be read, or it is a print."""
        return self.search(self.recognizer.live_template(image)).match

    def search(self, probe: Template, frames: int = 1) -> Search:
        """One try of an attempt that may make `frames` of them."""
        with self._level(self.database.reading):
            threshold = calibration.threshold(len(self.templates.index), frames, self.budget)
            score, entry = self._best(probe, *self.templates.index.nearest(probe, self.recognizer.screener), threshold)
            if entry and score >= threshold:
                return Search(score, threshold, self._people.with_id(entry.person_id), entry.side)
        return Search(score, threshold)

    def threshold(self, frames: int = 1) -> float:
        """The score that a match needs now. It rises as people are enrolled."""
        with self._level(self.database.reading):
            return calibration.threshold(len(self.templates.index), frames, self.budget)

    def enroll(self, person: str, images: Iterable[Source], eye: str) -> Enrolment:
        """Add images, or image files, of one eye to a new or known person. They are on the disk when this returns.

        Raises `EnrolmentRefused`, and stores nothing, if no image is fit or the eye is enrolled under another name.
        """
        name = canonical(person)
        if eye not in ("left", "right"):
            raise GalleryError(f"the eye is 'left' or 'right', not {eye!r}")
        single = isinstance(images, str | os.PathLike) or (isinstance(images, np.ndarray) and images.ndim == 2)
        sources: list[Any] = [images] if single else list(islice(images, MOST_IMAGES + 1))
        if not 0 < len(sources) <= MOST_IMAGES:
            raise EnrolmentRefused("image_count", f"enrol 1 to {MOST_IMAGES} images of an eye at a time")
        read = list(in_order(self._read, sources, self.recognizer.threads))
        good, scores, dropped = sift([template for _, template in read], self.recognizer.compare_all)
        if not good:
            reason = dropped[0].reason if len({drop.reason for drop in dropped}) == 1 else "poor_images"
            raise EnrolmentRefused(reason, "no image is fit to enrol", tuple(dropped))

        with self._level(self.database.writing):
            known = self._people.find(name)
            entries, codes = self.templates.of_eye(known.id, eye) if known else ([], np.empty(0))
            matching = [self._best(template, entries, codes, SAME_EYE)[0] >= SAME_EYE for template in good.values()]
            fits = agreeing(scores, np.array(matching) if entries else None)
            kept = {position: template for (position, template), fit in zip(good.items(), fits, strict=True) if fit}
            for template in (kept or good).values():
                self._refuse_if_taken(template, known, eye, len(good), tuple(dropped))
            others = f"the {eye} eye that is enrolled" if entries else "the other images"
            advice = f"it does not match {others}; check that it is the same eye, and take it again"
            dropped += [Dropped(position, "mismatch", advice) for position in good if position not in kept]
            if not kept:
                raise EnrolmentRefused("mismatch", f"no image matches {others}; take them again", tuple(dropped))
            repeats = [at for at, template in kept.items() if any(np.array_equal(template.code, c) for c in codes)]
            dropped += [Dropped(position, "repeat", "this picture is enrolled already") for position in repeats]
            if new := [position for position in kept if position not in repeats]:
                known = known or self._people.add(name)
                for position in new:
                    self.templates.store(known.id, eye, read[position][0], kept[position])
                self.audit.append("enrolled", person=known.id, eye=eye, images=len(new))
        return Enrolment(name, eye, len(new), tuple(sorted(dropped, key=lambda drop: drop.position)))

    def people(self) -> list[Person]:
        return self._people.all()

    def remove(self, person: str, eye: str | None = None) -> None:
        """Erase a person, or one eye of theirs."""
        self._people.remove(person, eye)
        with self.database.reading():
            self.templates.catch_up()

    def unreadable_eyes(self) -> list[tuple[str, str]]:
        """The names and sides of the enrolled eyes for which this model has no template at all."""
        with self._level(self.database.reading):
            eyes = {(entry.person_id, entry.side) for entry in self.templates.unreadable()}
            lost = [(self._people.with_id(key), side) for key, side in eyes if not self.templates.of_eye(key, side)[0]]
        return sorted((person.name, side) for person, side in lost if person)

    def revision(self) -> tuple[int, int]:
        """Changes whenever an eye is added or removed, by any process."""
        with self._level(self.database.reading):
            return self.templates.revision

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Gallery:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _level(self, transaction: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
        """A transaction in which the index shows exactly what the file holds."""
        while True:
            with transaction():
                if self.templates.catch_up():
                    yield
                    return
            self.templates.derive()

    def _read(self, source: Source) -> tuple[Image, Template | UnusableImage]:
        """The crop to store, and the template."""
        try:
            image = read_image(source) if isinstance(source, str | os.PathLike) else source
            template = self.recognizer.live_template(image)
            return crop(image, template.eye, _CROP_REACH)[0], template
        except UnusableImage as error:
            return np.empty((0, 0), np.uint8), error

    def _best(self, probe: Template, entries: list[Entry], codes: Array, floor: float) -> tuple[float, Entry | None]:
        if not entries:
            return 0.0, None
        strip = self.templates.cache.strip
        scores = self.recognizer.cascade.against(probe, codes, lambda at: strip(entries[at]), floor)
        return float(scores.max()), entries[scores.argmax()]

    def _refuse_if_taken(
        self, template: Template, known: Person | None, eye: str, tries: int, dropped: tuple[Dropped, ...]
    ) -> None:
        entries, codes = self.templates.index.nearest(template, BitScreener())  # a weaker one would miss some
        others = [at for at, entry in enumerate(entries) if (entry.person_id, entry.side) != (known and known.id, eye)]
        # A second name slipping through is worse than a rare refusal, so a strict door budget does not apply here.
        threshold = calibration.threshold(len(self.templates.index), tries, max(self.budget, _DUPLICATE_BUDGET))
        score, entry = self._best(template, [entries[at] for at in others], codes[others], threshold)
        if entry and score >= threshold and (owner := self._people.with_id(entry.person_id)):
            message = f"this eye is already enrolled as the {entry.side} eye of {owner.name!r}; remove that first"
            raise EnrolmentRefused("duplicate", message, dropped)
