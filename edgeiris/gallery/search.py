"""Hold the eyes of one face against the enrolled ones. The caller keeps the index in sync meanwhile."""

from dataclasses import dataclass, replace

import numpy as np

from edgeiris.arrays import Array
from edgeiris.gallery.templates import Templates
from edgeiris.matching import fusion, room
from edgeiris.matching.cascade import Compared
from edgeiris.matching.fusion import Hit, Try
from edgeiris.matching.screening import Screener
from edgeiris.pipeline.faces import SIDES
from edgeiris.pipeline.template import Face, Template
from edgeiris.recognizer import Recognizer
from edgeiris.storage.crops import Entry

_WEAK_HITS = 3  # kept for each eye besides those that reach the threshold, as another eye or frame may add to them
_ROUNDS = 3  # of hiding what the runners-up share with a probe, and searching again
_PROMISING = 4.0  # the score of the code alone from which a match is worth asking the runners-up about
_TWIN = 7.0  # the score of the code alone from which a runner-up may be the same eye under a second name
EnrolledEye = tuple[str, str]  # a person's id, and a side


@dataclass(frozen=True)
class Shortlist(Compared):
    entries: list[Entry]  # one for each code

    def best_of_eyes(self) -> list[int]:
        """The position of each enrolled eye's best image, the best first."""
        best: dict[EnrolledEye, int] = {}
        for at in np.argsort(-self.evidence).tolist():
            best.setdefault((self.entries[at].person_id, self.entries[at].side), at)
        return list(best.values())


@dataclass(frozen=True)
class Searcher:
    templates: Templates
    recognizer: Recognizer

    def try_face(self, face: Face, threshold: float, frames: int, claimed: str | None = None) -> Try:
        """Against everybody, or against the person with the `claimed` id.

        Each eye meets both sides of everybody, so that an eye that was enrolled as the wrong one still opens the door.
        """
        floor = threshold if frames == len(face) == 1 else fusion.least_that_counts(threshold)
        found = [self._found(probe, claimed) for probe in self.recognizer.apart(face)]
        hits = [self._hits(own, floor, threshold) for own in found]
        if len(face) == 1 or not self.recognizer.look_alike(*face):
            likely = {hit.person for own in hits for hit in own if hit.score >= floor}
            hits = [self._sided(one.probe, own, likely, floor) for one, own in zip(found, hits, strict=True)]
        return Try(len(face), tuple(hit for own in hits for hit in own), threshold)

    def nearest(self, probe: Template, screener: Screener, besides: EnrolledEye | None = None) -> Shortlist:
        """The probe's shortlist. Where the runners-up score too high, what they share with it is hidden first."""
        found = self._screened(probe, screener, besides)
        for _ in range(_ROUNDS):
            if not (witnesses := self._witnesses(found)):
                return found if probe.shared else self._if_harmless(found)
            shown = found.codes[witnesses], found.rotations[witnesses], found.evidence[witnesses]
            scores = self.recognizer.cascade.calibration.score(found.evidence[witnesses])
            plain = room.plain_to_all(scores, len(self.templates.index))
            probe = replace(room.without_shared(probe, *shown), well_witnessed=plain or probe.well_witnessed)
            found = self._screened(probe, screener, besides)
        if witnesses := self._witnesses(found):
            return replace(found, probe=room.doubting(probe, float(found.evidence[witnesses[0]])))
        return found

    def among(self, probe: Template, entries: list[Entry], codes: Array) -> Shortlist:
        compared = self.recognizer.cascade.by_code(probe, codes)
        return Shortlist(probe, codes, compared.evidence, compared.rotations, entries)

    def scores(self, found: Shortlist, floor: float) -> Array:
        """The best is exact if it reaches `floor`. The others may be too low."""
        return self.recognizer.cascade.scores(
            found, lambda at: self.templates.cache.reference(found.entries[at]), floor
        )

    def _found(self, probe: Template, claimed: str | None) -> Shortlist:
        """A claim is held against one person, but everybody bears witness to the room."""
        found = self.nearest(probe, self.recognizer.screener)
        return self.among(found.probe, *self.templates.of_person(claimed)) if claimed else found

    def _screened(self, probe: Template, screener: Screener, besides: EnrolledEye | None) -> Shortlist:
        entries, codes = self.templates.index.nearest(probe, screener)
        if besides:
            others = [at for at, entry in enumerate(entries) if (entry.person_id, entry.side) != besides]
            entries, codes = [entries[at] for at in others], codes[others]
        return self.among(probe, entries, codes)

    def _witnesses(self, found: Shortlist) -> list[int]:
        """The runners-up, if they have more in common with the probe than strangers should."""
        witnesses = found.best_of_eyes()[1 : 1 + room.WITNESSES]
        scores = self.recognizer.cascade.calibration.score(found.evidence[witnesses])
        size = len(self.templates.index)
        if not room.too_high(scores, size):
            return []
        # Two kiosks can enrol one eye under two names. Then one runner-up matches all round, and the rest do not.
        first = witnesses[0]
        alone = scores[0] >= _TWIN and not room.too_high(scores[1:], size)
        twin = alone and room.all_round(found.probe.code, found.codes[first], found.rotations[first])
        return [] if twin else witnesses

    def _if_harmless(self, found: Shortlist) -> Shortlist:
        """A room that the runners-up mirror too, and that lifts them only a little, lifts a match by about as much."""
        nearest, cascade = found.best_of_eyes()[: 1 + room.WITNESSES], self.recognizer.cascade
        if len(nearest) <= room.WITNESSES or cascade.calibration.score(found.evidence[nearest[0]]) < _PROMISING:
            return found
        signs = (self.templates.cache.reference(found.entries[at]).reflection for at in nearest[1:])
        if not room.mirrored_by_all(found.probe, signs, len(self.templates.index)):
            return found
        probe = room.doubting(found.probe, float(found.evidence[nearest[1:]].mean()))
        return replace(found, probe=replace(probe, well_witnessed=True))

    def _hits(self, found: Shortlist, floor: float, threshold: float) -> list[Hit]:
        scores = self.scores(found, floor)
        by_code = self.recognizer.cascade.calibration.score(found.evidence)
        if np.count_nonzero(by_code >= threshold) > 1:
            # The door must hear of every name under which this eye is enrolled, and not only of the best.
            for at in found.best_of_eyes():
                if not scores[at] and by_code[at] >= threshold:
                    scores[at] = self.scores(self.among(found.probe, [found.entries[at]], found.codes[[at]]), floor)[0]
        hits: dict[EnrolledEye, Hit] = {}
        for at in np.argsort(-scores).tolist():
            if len(hits) >= _WEAK_HITS and scores[at] < threshold:
                break
            entry = found.entries[at]
            hits.setdefault((entry.person_id, entry.side), Hit(entry.person_id, entry.side, float(scores[at])))
        return list(hits.values())

    def _sided(self, probe: Template, hits: list[Hit], likely: set[str], floor: float) -> list[Hit]:
        """Mark the hits on the probe's own side as fit to fuse, and look closely at whomever the other eye suggests."""
        if probe.side not in SIDES:
            return hits
        own = {hit.person: hit for hit in hits if hit.side == probe.side and hit.score >= fusion.SUPPORT}
        sided = []
        for person in likely | own.keys():
            entries, codes = self.templates.of_person(person, probe.side)
            hit = own.get(person, Hit(person, probe.side, 0.0))
            if entries and person in likely and hit.score < floor:
                scores = self.scores(self.among(probe, entries, codes), fusion.SUPPORT)
                hit = replace(hit, score=float(scores.max()))
            sided += [replace(hit, images=len(entries))] if entries else []
        return hits + sided
