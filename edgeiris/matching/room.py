"""What different eyes have in common is not identity: find it in a probe, and hide it. See docs/reflections.md.

A map has a value for each cell of the probe's code, 128 columns by 8 rings. A witness is another eye than the probe's.
"""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from edgeiris.arrays import Array
from edgeiris.matching.code import PADDING_BITS
from edgeiris.matching.pair import rotated_strip
from edgeiris.pipeline import unwrap
from edgeiris.pipeline.encode import COLUMNS, RINGS
from edgeiris.pipeline.quality import usable_bits
from edgeiris.pipeline.reflection import Common, Reflection
from edgeiris.pipeline.template import Template

WITNESSES = 8
_LUCK = 0.8  # by which one stranger's score may lie above its rank's; a mean of n gets 1/√n of it
_USUAL = 0.7  # evidence that a stranger has by chance, and that earns a witness no weight
_SHARED = 0.35  # agreeing less disagreeing bits, as a share of those compared, from which a cell shows the room
_NEARBY = (1, 5)  # rings and columns over which that is taken
_MARGIN = (1, 3)  # what is hidden round such a cell, as the room's place in the strip moves with the pupil's size
_FEW_BITS = 0.3  # added to a cell's count, so that one or two bits prove nothing
_DOUBT = 2.0  # times the witnesses' evidence beyond a stranger's, where they share the whole iris
_WITNESSED = 0.1  # the share of a probe that witnesses must have hidden for a room to be certain
_WELL_WITNESSED = 0.7  # the wariness that is left where every witness showed the room plainly
_HARMLESS = 0.3  # and where they all mirror it, and yet score as strangers do
_PLAINLY = 1.8  # a score of the code
_SURE = 0.5
_MANY = 100  # templates
_STILL_DOUBTED = ((0.3, 0.42, 0.55, 0.7), (0, 0.7, 0.9, 4))  # the most that signs then count for, by the share hidden
_MOST_CLEARED = 0.9  # of their doubt, since one smooth iris can show far more of a room than any witness does
_SET_ASIDE = 0.4  # of a pair's bits, with those that witnesses have hidden
_LEAST_KEPT, _LEAST_TRUST = 0.25, 1.12  # of the bits in a wide room, and what their evidence is multiplied by
_LEAST_SET_ASIDE = (0.27, 0.15)  # beyond those: with a few witnesses, and with many
_NEEDED = (0.4, 0.86)  # the rest's evidence as a share of what is granted: with no sign of a room, and with a sure one
_BRIGHT_NEARBY = (3, 5)
_DISCOUNT = 0.3
_SECTORS = 8
_SOME = 0.25  # of a pair's mean agreement


def too_high(scores: Array, compared: int) -> bool:
    """Whether witnesses' scores, the highest first, are more than the best of `compared` strangers should reach."""
    ranks = np.arange(1, len(scores) + 1)
    excess = np.cumsum(scores - np.log10(compared / ranks))
    return bool((excess > _LUCK * np.sqrt(ranks)).any())


def plain_to_all(scores: Array, compared: int) -> bool:
    """Whether every witness shows the room, out of so many that some show it as the best stranger does."""
    return bool(compared >= _MANY and np.count_nonzero(scores >= _PLAINLY) >= WITNESSES)


def without_shared(probe: Template, codes: Array, rotations: Array, evidence: Array) -> Template:
    """The probe with the cells hidden in which it agrees with these witnesses."""
    weights = np.maximum(evidence - _USUAL, 0.01).astype(np.float32)
    weights /= weights.sum()
    net, compared = (_around(np.tensordot(weights, own, 1), _NEARBY) for own in agreement(probe.code, codes, rotations))
    shared = net > _SHARED * (compared + _FEW_BITS)
    hidden = without(probe, _around(shared.astype(np.float32), _MARGIN) > 0.01)
    # The more of the iris the room is found in, the likelier that it lies on the rest as well.
    covered = 1 - usable_bits(hidden.code) / max(usable_bits(probe.code), 1)
    doubt = probe.doubt + _DOUBT * covered**3 * max(float(weights @ evidence) - 1, 0)
    return replace(hidden, shared=1 - (1 - probe.shared) * (1 - covered), doubt=doubt)


def doubting(probe: Template, evidence: float) -> Template:
    """For a probe that a witness still matches with this evidence: the best match may owe as much to the room."""
    return replace(probe, doubt=probe.doubt + max(evidence - 1, 0))


def wariness(strength: Array | float, other_strength: Array | float, shared: Array | float) -> Array:
    """From 0 to 1: how likely two pictures are to mirror one room, by the signs in each and by what witnesses hid."""
    return np.asarray(np.maximum(np.minimum(strength, other_strength), np.minimum(shared / _WITNESSED, 1)))


def mirrored_by_all(probe: Template, witnesses: Iterable[Reflection | None], compared: int) -> bool:
    """Whether all of the nearest among many strangers show the probe's room. It reads no further than it must."""
    return compared >= _MANY and all(own and probe.reflection.with_other(own).sureness > _SURE for own in witnesses)


def between(probe: Template, reflection: Reflection | None) -> Common:
    """A closer look at both pictures' signs, with what witnesses showed. Its sureness is `wariness`.

    Where the other's reflection is unknown, it is taken to be the probe's.
    """
    ours, theirs = probe.reflection, reflection or probe.reflection
    common, witnessed = ours.with_other(theirs), min(probe.shared / _WITNESSED, 1)
    if probe.well_witnessed and witnessed in (0, 1):  # they know better than the signs how far the room reaches
        most = max(float(np.interp(probe.shared, *_STILL_DOUBTED)), common.doubt - _MOST_CLEARED)
        common = Common(_WELL_WITNESSED if witnessed else _HARMLESS * common.sureness, min(common.doubt, most))
    else:
        common = common._replace(sureness=max(common.sureness, witnessed))
    common = common.scaled(ours.aligned(theirs))
    return common._replace(doubt=max(common.doubt, probe.doubt))


def discounted(evidence: Array, wary: Array) -> Array:
    """For pairs that are too weak to be looked at closely."""
    return np.asarray(evidence * (1 - _DISCOUNT * wary))


def borne_out(probe: Template, code: Array, strip: Array, rotation: int, common: Common) -> float:
    """The share of a pair's evidence that holds away from where both are bright.

    A reflection only adds light, and lies in one place. Two pictures of one iris agree in the other places too.
    """
    net, compared = (own[0] for own in agreement(probe.code, code[None], np.array([rotation])))
    both = np.minimum(probe.strip, rotated_strip(strip, -rotation)).clip(0).astype(np.float32)
    bright = cv2.resize(both * both, (COLUMNS, RINGS), interpolation=cv2.INTER_AREA).T * (compared > 0)
    bright = _around(cv2.dilate(_wrapped(bright, 1), np.ones((3, 3), np.uint8))[1:-1], _BRIGHT_NEARBY)
    order = np.argsort(bright, axis=None, kind="stable")
    counts = np.cumsum(compared.ravel()[order])
    evidence = np.cumsum(net.ravel()[order]) / np.sqrt(counts + PADDING_BITS)
    kept = 1 - max(_SET_ASIDE - probe.shared, _LEAST_SET_ASIDE[probe.well_witnessed])
    rest, least = evidence[np.searchsorted(counts, np.array((kept, _LEAST_KEPT)) * counts[-1])]
    rest += common.wide * min(_LEAST_TRUST * least - rest, 0)
    return float(rest / np.interp(common.sureness, (0, 1), _NEEDED) / max(evidence[-1], 1e-6))


def all_round(probe: Array, code: Array, rotation: int) -> bool:
    """Whether two codes agree all round the iris, as two of one eye do, and not only where a window lies."""
    maps = agreement(probe, code[None], np.array([rotation]))
    net, compared = (own.reshape(_SECTORS, -1).sum(1) for own in maps)
    agreeing = net > _SOME * compared * net.sum() / (compared.sum() + 1)
    return bool(compared[agreeing].sum() > 0.85 * compared.sum())


def agreement(probe: Array, codes: Array, rotations: Array) -> tuple[Array, Array]:
    """Two maps for each code, laid over the probe: the agreeing less the disagreeing bits, and the bits compared."""
    columns = (np.arange(COLUMNS) + rotations[:, None]) % COLUMNS
    aligned = np.take_along_axis(codes, columns[:, None], 2)
    both = aligned[:, 1] & probe[1]
    compared, differing = (
        np.bitwise_count(np.ascontiguousarray(words).view(np.uint8)).reshape(-1, COLUMNS, RINGS).astype(np.float32)
        for words in (both, both & (aligned[:, 0] ^ probe[0]))
    )
    return compared - 2 * differing, compared


def without(probe: Template, cells: Array) -> Template:
    """Signs are cleared too, as under a lid, so that screening passes over them."""
    kept = np.where(cells, np.uint8(0), np.uint8(255)).view(np.uint64).ravel()
    pixels = cells.T.repeat(unwrap.ROWS // RINGS, 0).repeat(unwrap.COLUMNS // COLUMNS, 1)
    return replace(probe, code=probe.code & kept, strip=probe.strip * ~pixels)


def _around(cells: Array, size: tuple[int, int]) -> Array:
    """The mean over some rings and columns."""
    margin = size[1] // 2
    return np.asarray(cv2.blur(_wrapped(cells, margin), size)[margin:-margin])


def _wrapped(cells: Array, margin: int) -> Array:
    return np.concatenate([cells[-margin:], cells, cells[:margin]])
