"""The score: the code alone for most pairs, and a closer look where the code leaves a match possible.

That look sets aside what a mirrored room may account for, lets the codes bend, and asks the pair network.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edgeiris.arrays import Array
from edgeiris.matching import code, room
from edgeiris.matching.calibration import Calibration
from edgeiris.matching.fusion import SUPPORT
from edgeiris.matching.pair import verify
from edgeiris.pipeline.template import Reference, Template
from edgeiris.runners import Runner

Block = tuple[slice, slice, Array]
# Evidence that a room gives beyond the cells that are set aside: to networks that know rooms, and to any others.
_LEFT_OVER, _MORE_LEFT_OVER = 0.25, 0.6
PLAIN = 2.5  # times the gate: a pair above this passes any door, so with no sign of a room the network is not asked
_SUSPECT = (4.0, 1.5)  # the code's score from which a pair is searched for a room: with no sign of one, and a sure one


@dataclass(frozen=True)
class Compared:
    """A probe, and how its code compares with each of some others."""

    probe: Template
    codes: Array
    evidence: Array
    rotations: Array


@dataclass(frozen=True)
class Cascade:
    calibration: Calibration
    runner: Runner
    knows_rooms: bool = False  # the networks were trained on eyes that mirror one

    def by_code(self, probe: Template, codes: Array) -> Compared:
        if not len(codes):
            return Compared(probe, codes, np.empty(0), np.empty(0, int))
        similarity, rotations = code.similarity(probe.code, codes)
        spreads = self.calibration.spreads(np.concatenate([probe.code[None], codes]))
        return Compared(probe, codes, self.calibration.code_evidence(similarity, spreads[0], spreads[1:]), rotations)

    def scores(
        self, compared: Compared, reference: Callable[[int], Reference | Template], floor: float, strength: float = 1
    ) -> Array:
        """The probe's score against each code, fetching `reference(i)` only for a closer look.

        A code that cannot give the best score, or one of `floor`, whatever that look finds, is scored too low.
        `strength` is the most that any reference's reflection has.
        """
        calibration, probe, by_code = self.calibration, compared.probe, compared.evidence
        close, bent = by_code >= calibration.gate, code.MOST_BENDING if calibration.stiffness else 0
        at_best = calibration.fused(by_code + bent * close - probe.doubt, close)
        if calibration.score(at_best).max(initial=0) < min(floor, SUPPORT):  # as for most strangers: nothing can count
            return calibration.score(by_code - probe.doubt)
        wary = room.wariness(probe.reflection.strength, strength, probe.shared)
        evidence = room.discounted(by_code, wary) - probe.doubt
        waiting = np.flatnonzero(self._close(by_code, wary) & (calibration.score(at_best) >= floor))
        waiting = waiting[np.argsort(-by_code[waiting], kind="stable")]
        # Until it has been looked at, a match may be all room.
        evidence[waiting[self._suspect(by_code[waiting], wary)]] = 0
        for group in (waiting[:1], waiting[1:]):  # the likeliest alone first, as it mostly settles the matter
            asked = group[at_best[group] >= evidence.max(initial=0)]
            pairs = [(probe, compared.codes[at], reference(at)) for at in asked.tolist()]
            evidence[asked] = self._closely(pairs, by_code[asked], compared.rotations[asked])
        return calibration.score(evidence)

    def score(self, first: Template, second: Template, floor: float = 0.0) -> float:
        compared = self.by_code(_as_pair(first, second), second.code[None])
        return float(self.scores(compared, lambda _: second, floor, second.reflection.strength)[0])

    def blocks(self, templates: Sequence[Template]) -> Iterator[Callable[[], Block]]:
        """Jobs that each score one block of the upper triangle of all pairs."""
        codes = np.stack([template.code for template in templates])
        spreads = self.calibration.spreads(codes)
        for rows, columns, similarity, rotations in code.all_similarities(codes):
            evidence = self.calibration.code_evidence(similarity, spreads[rows, None], spreads[columns])
            yield partial(self._finish, templates, rows, columns, evidence, rotations)

    def _finish(
        self, templates: Sequence[Template], rows: slice, columns: slice, by_code: Array, rotations: Array
    ) -> Block:
        ours, theirs = templates[rows], templates[columns]
        signs, other_signs = (np.array([_known(template) for template in own]).T for own in (ours, theirs))
        shared, doubt = (np.maximum.outer(signs[at], other_signs[at]) for at in (1, 2))
        wary = room.wariness(signs[0][:, None], other_signs[0], shared)
        evidence = room.discounted(by_code, wary) - doubt
        asked = self._close(by_code, wary)
        if rows == columns:
            asked = np.triu(asked)
        pairs = [(_as_pair(ours[i], theirs[j]), theirs[j].code, theirs[j]) for i, j in np.argwhere(asked).tolist()]
        evidence[asked] = self._closely(pairs, by_code[asked], rotations[asked])
        if rows == columns:
            evidence = np.triu(evidence) + np.triu(evidence, 1).T
        return rows, columns, self.calibration.score(evidence)

    def _close(self, by_code: Array, wary: Array) -> Array:
        return np.asarray((by_code >= self.calibration.gate) | self._suspect(by_code, wary))

    def _suspect(self, by_code: Array, wary: Array) -> Array:
        least, most = np.interp(_SUSPECT, self.calibration.scores, self.calibration.evidence)
        return np.asarray(by_code >= least + (most - least) * wary)

    def _closely(
        self, pairs: Sequence[tuple[Template, Array, Reference | Template]], by_code: Array, rotations: Array
    ) -> Array:
        """The evidence of each pair: a probe, and the code and the rest of another template."""
        calibration, common = self.calibration, [room.between(probe, other.reflection) for probe, _, other in pairs]
        wary = np.array([own.sureness for own in common])
        evidence, suspect = room.discounted(by_code, wary), self._suspect(by_code, wary)
        # What is left of a room fools a pair network that has seen none. Its say is taken off, so it can only object.
        allowance = _LEFT_OVER if self.knows_rooms else max(calibration.pair_weight, _MORE_LEFT_OVER)
        opinions, strips = np.zeros(len(pairs)), {}
        for at, (probe, other_code, other) in enumerate(pairs):
            rotation = int(rotations[at])
            if suspect[at]:
                share = room.borne_out(probe, other_code, other.strip, rotation, common[at])
                evidence[at] = min(share * by_code[at] - wary[at] * allowance, by_code[at])
            evidence[at] -= common[at].doubt
            if evidence[at] > PLAIN * calibration.gate and not wary[at]:
                opinions[at] = 1
            elif evidence[at] >= calibration.gate:
                strips[at] = probe.strip, other.strip, rotation
            if evidence[at] >= calibration.gate and calibration.stiffness:
                evidence[at] += code.bending(probe.code, other_code, rotation, by_code[at], calibration.stiffness)
        opinions[list(strips)] = verify(list(strips.values()), partial(self.runner.run, "pair"))
        return calibration.fused(evidence, opinions)


def _known(template: Template) -> tuple[float, float, float]:
    return template.reflection.strength, template.shared, template.doubt


def _as_pair(first: Template, second: Template) -> Template:
    """The first, with what witnesses showed of either, so that their order does not matter."""
    if not first.shared and not second.shared:
        return first
    shared, doubt = max(first.shared, second.shared), max(first.doubt, second.doubt)
    return replace(first, shared=shared, doubt=doubt, well_witnessed=first.well_witnessed and second.well_witnessed)
