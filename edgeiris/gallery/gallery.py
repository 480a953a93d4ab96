"""Enrol and identify."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from edgeiris.errors import EnrolmentRefused
from edgeiris.formats.images import Source
from edgeiris.gallery.enrolment import Candidate, Enrolment, candidates_of, dropped_from
from edgeiris.gallery.search import Searcher
from edgeiris.gallery.shots import Picture, Shot, check_count, pictures_in, shot_of
from edgeiris.gallery.templates import Templates
from edgeiris.gallery.validation import Validator
from edgeiris.matching import calibration
from edgeiris.matching.fusion import Try, weigh
from edgeiris.pipeline.template import Face
from edgeiris.recognizer import Recognizer
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.people import People, Person, canonical
from edgeiris.system.parallel import Progress, in_order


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

    With `derive` false, the gallery never does that, and leaves it to the caller. It searches those who are ready, at
    the threshold for everybody, and enrols nobody until all are.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        recognizer: Recognizer,
        *,
        key_file: str | os.PathLike[str] | None = None,
        budget: float = calibration.DEFAULT_BUDGET,
        progress: Progress | None = None,
        derive: bool = True,
    ) -> None:
        calibration.threshold(1, 1, budget)
        self.recognizer, self.budget = recognizer, budget
        self._derives = derive
        self.database = Database(folder, key_file)
        try:
            self.audit = AuditLog(self.database)
            self._people = People(self.database)
            self.templates = Templates(self.database, recognizer)
            self._searcher = Searcher(self.templates, recognizer)
            if derive:
                self.templates.derive(progress)
            with self._synced(self.database.reading):
                pass
        except BaseException:
            self.close()
            raise

    def identify(self, image: Source) -> Match | None:
        """Who this is, or None for a stranger. Raises `UnusableImage` if no iris can be read, or it is a print."""
        return self.search(self.recognizer.faces(image, live=True)).match

    def verify(self, person: str, image: Source) -> Match | None:
        """Like `identify`, but against one person alone, and so with a lower threshold."""
        return self.search(self.recognizer.faces(image, live=True), self._people.named(person).id).match

    def search(self, faces: Sequence[Face], claimed: str | None = None) -> Search:
        """The nearest of a frame's faces that matches, or else the one that comes closest."""
        searches = []
        with self._synced(self.database.reading):
            for face in faces:
                tried = self.try_face(face, len(faces), claimed)
                best = next(iter(weigh([tried])), None)
                if best and best.score >= tried.threshold:
                    return Search(best.score, tried.threshold, self._people.with_id(best.person), best.side)
                searches.append(Search(best.score if best else 0.0, tried.threshold))
        return max(searches, key=lambda search: search.score)

    def try_face(self, face: Face, frames: int = 1, claimed: str | None = None) -> Try:
        """One try of an attempt that may make `frames` of them, at everybody or at the person with the `claimed` id."""
        with self._synced(self.database.reading):
            size = self.templates.count(claimed)
            return self._searcher.try_face(face, calibration.threshold(size, frames, self.budget), frames, claimed)

    def threshold(self, frames: int = 1) -> float:
        """The score that a match needs now. It rises as people are enrolled."""
        with self._synced(self.database.reading):
            return calibration.threshold(self.templates.count(), frames, self.budget)

    def enroll(self, person: str, images: Source | Iterable[Source], eye: str | None = None) -> Enrolment:
        """Add images to a new or known person. They are on the disk when this returns.

        A frame with two eyes gives both, or only `eye`. For a picture of one, `eye` or the file's name says which.
        Raises `EnrolmentRefused`, and stores nothing, if no image is fit or an eye is enrolled under another name.
        """
        name = canonical(person)
        stored = self.enroll_candidates(name, self.candidates(pictures_in(images, eye)))
        sides = [candidate.eye for candidate in stored if not candidate.refusal]
        added = sum(len(candidate.templates) for candidate in stored)
        return Enrolment(name, sides[0] if len(sides) == 1 else "both", added, dropped_from(stored))

    def candidates(self, pictures: list[Picture], threads: int | None = None) -> list[Candidate]:
        """The slow half of an enrolment, which stores nothing. Raises `EnrolmentRefused` if no image is fit."""
        check_count(pictures)

        def read(picture: Picture) -> Shot:
            return shot_of(picture, self.recognizer.read(picture.source, live=True))

        shots = list(in_order(read, pictures, threads or self.recognizer.threads))
        return candidates_of(pictures, shots, self.recognizer.compare_all)

    def validate(self, person: str, candidates: Sequence[Candidate], replacing: str | None = None) -> list[Candidate]:
        """What of the candidates would be stored now. Raises `EnrolmentRefused` as enrolling them would."""
        with self._synced(self.database.reading):
            self.check_ready()
            known = self._people.find(person)
            return Validator(self._searcher, self._people, self.budget, known, replacing).validate(candidates)

    def check_ready(self) -> None:
        """Raises `EnrolmentRefused` while anybody lacks templates, as the check for duplicates would miss them."""
        with self._synced(self.database.reading):
            if waiting := len(self.templates.waiting_people()):
                people = self._people.count()
                progress = f"new templates are being derived, and {people - waiting:,} of {people:,} people are ready"
                raise EnrolmentRefused("not_ready", f"{progress}; enrol when all are, so that a duplicate is found")

    def enroll_candidates(
        self, person: str, candidates: Sequence[Candidate], replacing: str | None = None
    ) -> list[Candidate]:
        """Store one or both eyes, together or not at all. Returns what was stored.

        The enrolled images of the side `replacing` are erased in the same step; the caller then scrubs the database.
        """
        name = canonical(person)
        with self._synced(self.database.writing):
            # Everything is checked before anything is stored, so that the index never sees what is rolled back.
            validated = self.validate(name, candidates, replacing)
            if replacing and not any(own.eye == replacing and own.templates for own in validated):
                raise EnrolmentRefused("poor_images", f"no image shows the {replacing} eye, so the old one stays")
            known = self._people.find(name) or self._people.add(name)
            if replacing in known.eyes:
                self._people.delete(known.id, replacing)
                self.audit.change("removed", person=known.id, eye=replacing)
            for candidate in validated:
                for position, template in candidate.templates.items():
                    self.templates.store(known.id, candidate.eye, candidate.crops[position], template)
                if candidate.templates:
                    self.audit.change("enrolled", person=known.id, eye=candidate.eye, images=len(candidate.templates))
        return validated

    def people(self) -> list[Person]:
        return self._people.all()

    def remove(self, person: str, eye: str | None = None) -> None:
        """Erase a person, or one eye of theirs. Their record outlives their last eye."""
        self._people.remove(person, eye)
        with self.database.reading():
            self.templates.catch_up()

    def unreadable_eyes(self) -> list[tuple[str, str]]:
        """The names and sides of the enrolled eyes for which this model has no template at all."""
        with self._synced(self.database.reading):
            lost = [(self._people.listed(key), side) for key, side in self.templates.lost_eyes()]
        return sorted((person.name, side) for person, side in lost if person)

    def revision(self) -> tuple[int, int]:
        """Changes whenever an eye is added or removed, by any process."""
        with self._synced(self.database.reading):
            return self.templates.revision

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Gallery:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _synced(self, transaction: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
        """A transaction in which the index, with the crops that are waiting, shows exactly what the file holds."""
        while True:
            with transaction():
                if self.templates.catch_up() or not self._derives:
                    yield
                    return
            self.templates.derive()
