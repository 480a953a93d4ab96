"""Misses at FMR 1e-5 beside open-iris's, the promise, and the open-set trial."""

import copy
from dataclasses import dataclass, replace

import numpy as np

import edgeiris
from edgeiris.evaluation import pairs
from edgeiris.evaluation.open_set import open_set
from edgeiris.pipeline.liveness import signs
from edgeiris.system.parallel import in_order
from tests.library.evaluation.test_real_images import MOST_FNMR
from tests.peers.degradations import DEGRADATIONS
from tests.peers.table import Row

FMR = 1e-5
_HALF_OF_THEIRS = ("lamp", "thousand", "mmu1")
_DEGRADED_SUBJECTS = 100
_STRETCHED = 0.15
_CHECK_EVERY = 250  # images


@dataclass(frozen=True)
class Reading:
    """Of one image. Where we find no iris, open-iris has no segmentation either."""

    sample: object
    ours: edgeiris.Template | None = None
    theirs: np.ndarray | None = None
    is_print: bool = False


def read(recognizer, peer, samples, spoil=lambda number, image: image):
    def one(number):
        image = spoil(number, edgeiris.read_image(samples[number].path))
        if isinstance(ours := recognizer.template_or_problem(image), edgeiris.UnusableImage):
            return Reading(samples[number])
        theirs = peer and peer.template(image, ours, check=number % _CHECK_EVERY == 0)
        return Reading(samples[number], ours, theirs, bool(signs(image, ours.eye).print_kind))

    return list(in_order(one, range(len(samples))))


class Trial:
    """The pairs of a probe and a gallery image; or, of one list, all its pairs."""

    def __init__(self, probes, gallery):
        self.probes, self.gallery = ([reading for reading in side if reading.ours] for side in (probes, gallery))
        self._genuine_pairs = int(_pairs(probes, gallery, probes is gallery)[0].sum())
        self.genuine, self._impostor = _pairs(self.probes, self.gallery, probes is gallery)
        self._one_list = probes is gallery

    def scores(self, matrix, counted=True):
        """`matrix` covers the usable images. A genuine pair that is not `counted` is a miss."""
        genuine = matrix[self.genuine & counted]
        failed = np.full(self._genuine_pairs - len(genuine), pairs.FAILED, np.float32)
        return pairs.Scores(np.sort(np.r_[failed, genuine]), np.sort(matrix[self._impostor & counted]))

    def theirs(self, peer):
        """open-iris's operating point at each of its settings, the default first."""
        probes = np.stack([reading.theirs for reading in self.probes])
        gallery = probes if self._one_list else np.stack([reading.theirs for reading in self.gallery])
        gates = {"mask gate": peer.passes_gate(probes)[:, None] & peer.passes_gate(gallery), "no mask gate": True}
        return {
            f"{rule}, ±{shift} columns, {gate}": pairs.operating_point(self.scores(1 - distances, counted), FMR)
            for (rule, shift), distances in peer.distances(probes, gallery).items()
            for gate, counted in gates.items()
        }


def of_set(name, recognizer, peer, readings, trial, fused):
    """`fused` holds our score for each pair of `trial`."""
    scores, alone = trial.scores(fused), trial.scores(_code_alone(recognizer).compare_all(_ours(trial.probes)))
    yield _overview(name, readings, fused, scores)
    yield from _misses(name, scores, alone, trial.theirs(peer), MOST_FNMR[name], name in _HALF_OF_THEIRS)
    yield _promise(name, scores)
    yield _half_enrolled(name, recognizer, readings)


def _overview(name, readings, matrix, scores):
    eyes = np.unique([reading.sample.identity for reading in readings], return_inverse=True)[1]
    rank_one = pairs.rank_one(matrix, eyes, np.array([bool(reading.ours) for reading in readings]))
    return Row(name, f"{_counts(scores, readings)}; EER {pairs.equal_error_rate(scores):.2%}, rank-1 {rank_one:.2%}")


def _half_enrolled(name, recognizer, readings):
    live = [[(reading.ours,)] if reading.ours and not reading.is_print else [] for reading in readings]
    door = open_set([reading.sample for reading in readings], live, recognizer)
    figure = (
        f"{door.missed} of {door.probes:,} missed ({door.missed / door.probes:.2%}) at threshold {door.threshold:.1f}; "
        f"{door.refused} of {door.eyes} eyes refused, {door.misnamed} named wrongly, "
        f"{door.let_in} of {door.strangers:,} strangers let in"
    )
    goal = ("at most 1%, and no stranger", door.missed <= 0.01 * door.probes and not door.let_in)
    return Row(f"{name}, half enrolled", figure, *(goal if name == "thousand" else ()))


def without_peer(name, recognizer, readings):
    """What needs no peer: misses, the door, the promise, and the mates whose pupils differ most in size."""
    trial = Trial(readings, readings)
    matrix = recognizer.compare_all(_ours(trial.probes))
    scores = trial.scores(matrix)
    yield _overview(name, readings, matrix, scores)
    yield Row(name, _point(pairs.operating_point(scores, FMR)))
    yield _half_enrolled(name, recognizer, readings)
    yield Row(f"{name}, mates under score 6", f"{scores.misses(6) / len(scores.genuine):.2%}")
    yield _promise(name, scores)
    dilations = np.array([reading.ours.quality.dilation for reading in trial.probes])
    if len(stretched := matrix[trial.genuine & (np.abs(dilations[:, None] - dilations) >= _STRETCHED)]):
        figure = f"{np.sum(stretched < 6)} of {len(stretched):,} under score 6"
        yield Row(f"{name}, mates whose pupil ratios differ by {_STRETCHED} or more", figure)


def degraded(recognizer, peer, readings):
    """Of a seeded choice of subjects, every second image is spoilt, and compared with all those that are not.

    Without a `peer`, only our own misses and the promise are given.
    """
    subjects = sorted({reading.sample.subject for reading in readings})
    chosen = set(np.random.default_rng(0).permutation(subjects)[:_DEGRADED_SUBJECTS])
    subset = [reading for reading in readings if reading.sample.subject in chosen]
    clean, originals = subset[::2], subset[1::2]
    for degrade in DEGRADATIONS:

        def spoil(number, image, degrade=degrade):
            found = originals[number].ours  # an image that was unusable before stays so
            return degrade(image, found.eye.iris, np.random.default_rng(number)) if found else image

        name = degrade.__name__.replace("_", " ")
        spoilt = read(recognizer, peer, [reading.sample for reading in originals], spoil)
        trial = Trial(spoilt, clean)
        templates, count = _ours(trial.probes + trial.gallery), len(trial.probes)
        fused = recognizer.compare_all(templates)[:count]
        scores = trial.scores(fused[:, count:])
        yield Row(name, _counts(scores, spoilt))
        if peer:
            alone = trial.scores(_code_alone(recognizer).compare_all(templates)[:count, count:])
            yield from _misses(name, scores, alone, trial.theirs(peer), None, halved=True)
        else:
            yield Row(name, _point(pairs.operating_point(scores, FMR)))
        yield _promise(name, scores)
        yield _promise(f"{name} on both images", Trial(spoilt, spoilt).scores(fused[:, :count]))


def _pairs(probes, gallery, one_list):
    """Which pairs are genuine, and which are impostors."""
    eyes = np.unique([reading.sample.identity for reading in probes + gallery], return_inverse=True)[1]
    same = eyes[: len(probes), None] == eyes[len(probes) :]
    return (np.triu(same, 1), np.triu(~same, 1)) if one_list else (same, ~same)


def _ours(readings):
    return [reading.ours for reading in readings]


def _code_alone(recognizer):
    """With a gate that no pair passes, the pair network is never asked."""
    alone, cascade = copy.copy(recognizer), recognizer.cascade
    alone.cascade = replace(cascade, calibration=replace(cascade.calibration, gate=np.inf))
    return alone


def _counts(scores, readings):
    unusable, prints = sum(not each.ours for each in readings), sum(each.is_print for each in readings)
    return (
        f"{len(scores.genuine):,} genuine and {len(scores.impostor):,} impostor pairs; "
        f"of {len(readings):,} images, {unusable} unusable and {prints} taken for prints"
    )


def _misses(name, fused, alone, theirs, most, halved):
    ours, best = pairs.operating_point(fused, FMR), min(theirs, key=lambda setting: theirs[setting].misses)
    yield Row(f"{name}, open-iris as shipped", _point(next(iter(theirs.values()))))
    yield Row(f"{name}, open-iris at its best", f"{_point(theirs[best])}; {best}")
    yield Row(f"{name}, code alone", _point(pairs.operating_point(alone, FMR)))
    limits = {f"{most:.2%}": most} if most else {}
    limits |= {"half of open-iris's best": theirs[best].fnmr / 2} if halved else {}
    yield Row(f"{name}, fused", _point(ours), f"at most {' and '.join(limits)}", ours.fnmr <= min(limits.values()))


def _point(point):
    low, high = point.fnmr_interval
    return f"FNMR {point.fnmr:.2%} ({point.misses:,} misses, {low:.2%} to {high:.2%}; {point.false_matches} false)"


def _promise(name, scores):
    tested = pairs.promises(scores, 0.05)
    worst = max(tested, key=lambda row: row.ratio)
    figure = f"{worst.ratio:.2f} at score {worst.score:.2f}; tested up to {tested[-1].score:.2f}"
    return Row(f"{name}, observed ÷ promised FMR", figure, "at most 2", worst.ratio <= 2)
