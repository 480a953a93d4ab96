"""Hold the candidates of an enrolment against each other, and against who is enrolled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import EnrolmentRefused
from edgeiris.gallery.enrolment import SAME_EYE, Candidate, agreeing, dropped_from
from edgeiris.gallery.search import Searcher, Shortlist
from edgeiris.matching import calibration
from edgeiris.matching.screening.bits import BitScreener
from edgeiris.storage.crops import Entry
from edgeiris.storage.people import People, Person

_DUPLICATE_BUDGET = 1e-4  # the chance that an enrolment is wrongly refused as a duplicate


@dataclass(frozen=True)
class Validator:
    searcher: Searcher
    people: People
    budget: float
    known: Person | None  # whom the images are for, if they are enrolled already
    replacing: str | None = None  # the side whose enrolled images are about to go

    def validate(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """What of them may be stored. Raises `EnrolmentRefused` if nothing may, or if any eye is somebody else's."""
        nearest = [self._nearest(candidate, candidates) for candidate in candidates]
        kept = [self._agreeing(candidate, found) for candidate, found in zip(candidates, nearest, strict=True)]
        for after, found in zip(kept, nearest, strict=True):
            self._refuse_if_taken([found[position] for position in after.templates or found], after)
        for before, after in zip(candidates, kept, strict=True):
            if before.templates and not after.templates and self._enrolled(after)[0]:
                message = f"no image matches the {after.eye} eye that is enrolled; take them again"
                raise EnrolmentRefused("mismatch", message, dropped_from(kept))
        if not any(candidate.templates for candidate in kept):
            raise EnrolmentRefused("mismatch", "no image matches the other images; take them again", dropped_from(kept))
        if len(kept) == 2 and all(candidate.templates for candidate in kept):
            self._refuse_one_eye_twice(*kept)
            kept = self._of_one_face(*kept)
        return [self._new(candidate) for candidate in kept]

    def _enrolled(self, candidate: Candidate) -> tuple[list[Entry], Array]:
        if not self.known or candidate.eye == self.replacing:
            return [], np.empty(0)
        return self.searcher.templates.of_person(self.known.id, candidate.eye)

    def _nearest(self, candidate: Candidate, candidates: Sequence[Candidate]) -> dict[int, Shortlist]:
        """For each image, the other enrolled eyes that are most like it, once the room is hidden from it."""
        own = (self.known.id, candidate.eye) if self.known else None
        found = {}
        for position, template in candidate.templates.items():
            beside = [other.templates.get(position) for other in candidates if other is not candidate]
            probe = self.searcher.recognizer.apart((template, *filter(None, beside)))[0]
            found[position] = self.searcher.nearest(probe, BitScreener(), own)  # a weaker screener would miss some
        return found

    def _agreeing(self, candidate: Candidate, nearest: dict[int, Shortlist]) -> Candidate:
        if not candidate.templates:
            return candidate
        entries, codes = self._enrolled(candidate)
        probes = [found.probe for found in nearest.values()]
        if probes != list(candidate.templates.values()):
            candidate = replace(candidate, scores=self.searcher.recognizer.compare_all(probes))
        scores = (self.searcher.scores(self.searcher.among(own, entries, codes), SAME_EYE) for own in probes)
        fits = agreeing(candidate.scores, np.array([own.max() >= SAME_EYE for own in scores]) if entries else None)
        others = f"the {candidate.eye} eye that is enrolled" if entries else "the other images"
        advice = f"it does not match {others}; check that it is the same eye, and take it again"
        odd = [position for position, fit in zip(candidate.templates, fits, strict=True) if not fit]
        return candidate.without(odd, "mismatch", advice)

    def _refuse_if_taken(self, nearest: list[Shortlist], candidate: Candidate) -> None:
        # A second name slipping through is worse than a rare refusal, so a strict door budget does not apply here.
        budget = max(self.budget, _DUPLICATE_BUDGET)
        for found in nearest:
            threshold = calibration.threshold(len(self.searcher.templates.index), len(nearest), budget)
            scores = self.searcher.scores(found, threshold)
            if scores.max(initial=0) >= threshold:
                entry = found.entries[scores.argmax()]
                owner = self.people.with_id(entry.person_id)
                taken = f"already enrolled as the {entry.side} eye of {owner and owner.name!r}"
                raise EnrolmentRefused("duplicate", f"this eye is {taken}; check who this is", candidate.dropped)

    def _refuse_one_eye_twice(self, first: Candidate, second: Candidate) -> None:
        pairs = product(first.templates.values(), second.templates.values())
        if any(self.searcher.recognizer.compare(*pair) >= calibration.COMPARE_THRESHOLD for pair in pairs):
            raise EnrolmentRefused("duplicate", "the left and right images show the same eye")

    def _of_one_face(self, first: Candidate, second: Candidate) -> list[Candidate]:
        """Where frames give the sides, one of them must give both, or the left and the right may be two people's."""
        by_position = all(own.side for candidate in (first, second) for own in candidate.templates.values())
        unknown = [candidate for candidate in (second, first) if not self._enrolled(candidate)[0]]
        if not by_position or not unknown or first.templates.keys() & second.templates.keys():
            return [first, second]
        odd = min(unknown, key=lambda candidate: len(candidate.templates))
        advice = "no frame shows this eye and the other one well, so they may be two people's; take them again"
        return [own.without(own.templates, "mismatch", advice) if own is odd else own for own in (first, second)]

    def _new(self, candidate: Candidate) -> Candidate:
        codes = self._enrolled(candidate)[1]
        stored = [at for at, own in candidate.templates.items() if any(np.array_equal(own.code, one) for one in codes)]
        return candidate.without(stored, "repeat", "this picture is enrolled already", enrolled=True)
