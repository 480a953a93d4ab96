"""compare, enroll and identify."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from edgeiris.dropped import Dropped
from edgeiris.errors import DamagedRecord, EnrolmentRefused, UnusableImage
from edgeiris.formats.images import parts_of
from edgeiris.formats.picture import comparison_picture, save_picture
from edgeiris.gallery.enrolment import dropped_from
from edgeiris.gallery.shots import Picture, pictures_in
from edgeiris.matching.calibration import COMPARE_THRESHOLD
from edgeiris.pipeline.faces import SIDES
from edgeiris.recognizer import like_sides
from edgeiris.storage.people import canonical
from edgeiris.system.console import complain
from edgeiris.system.parallel import in_order
from edgeiris_device.access.proof import UNPROVEN, add_eyes
from edgeiris_device.cli.commands.opening import open_gallery, open_recognizer, say

_NOTHING = dict.fromkeys(("image", "decision", "person", "eye", "score", "threshold", "reason"))
_PROVE = "; give images of both eyes, with left or right in their names and no --eye, or vouch with --override"


def compare(options: Namespace) -> int:
    with open_recognizer(options) as recognizer:
        first, second = readings = [recognizer.read(path) for path in options.images]
        for path, reading in zip(options.images, readings, strict=True):
            if reading.problem:
                _unusable(options, path, reading.problem)
        if first.problem or second.problem:
            return 2
        score = recognizer.compare(first.templates, second.templates)
        pairs = like_sides(first.templates, second.templates)
    decision = "match" if score >= COMPARE_THRESHOLD else "no_match"
    text = f"{decision.replace('_', ' ')}: score {score:.1f}, threshold {COMPARE_THRESHOLD:.1f}"
    if options.picture:
        save_picture(options.picture, comparison_picture((first.image, second.image), pairs, text), options.images)
    say(options, {"decision": decision, "score": score, "threshold": COMPARE_THRESHOLD, "reason": None}, text)
    return int(decision != "match")


def identify(options: Namespace) -> int:
    worst = 0
    with open_gallery(options) as gallery:
        paths = [part for path in options.images for part, _ in parts_of(path)]
        readings = in_order(partial(gallery.recognizer.read, live=True), paths, options.threads)
        for path, reading in zip(paths, readings, strict=True):
            if reading.problem:
                _unusable(options, path, reading.problem)
                worst = 2
                continue
            try:
                search = gallery.search(reading.faces)
            except DamagedRecord as error:
                _unusable(options, path, UnusableImage("damaged", str(error)))
                worst = 2
                continue
            fields = _NOTHING | {"image": path, "score": search.score, "threshold": search.threshold}
            scores = f"score {search.score:.1f}, threshold {search.threshold:.1f}"
            if match := search.match:
                fields |= {"decision": "match", "person": match.person, "eye": match.eye}
                say(options, fields, f"{path}: {match.person}, {match.eye} eye ({scores})")
            else:
                say(options, fields | {"decision": "no_match"}, f"{path}: no match ({scores})")
                worst = max(worst, 1)
    return worst


def enroll(options: Namespace) -> int:
    """Fails if nothing is enrolled, or if an eye that the option or a file's name asks for is not."""
    name, pictures = canonical(options.person), pictures_in(options.images, options.eye)
    asked = [side for side in SIDES if any(picture.side == side for picture in pictures)]
    with open_gallery(options) as gallery:
        try:
            stored = add_eyes(gallery, name, gallery.candidates(pictures), options.override)
        except EnrolmentRefused as refusal:
            _advise(pictures, refusal.dropped)
            fix = _PROVE if refusal.reason == UNPROVEN else ""
            complain(f"{name}{f', {asked[0]} eye' if len(asked) == 1 else ''}: not enrolled: {refusal}{fix}")
            for eye in (asked or SIDES) if options.json else ():
                dropped = [drop for drop in refusal.dropped if drop.eye in (None, eye)]
                say(options, _enrolled(name, eye, 0, refusal.reason, pictures, dropped), "")
            return 2
    _advise(pictures, dropped_from(stored))
    for candidate in stored:
        eye, added = candidate.eye, len(candidate.templates)
        if candidate.refusal:
            complain(f"{name}, {eye} eye: not enrolled: no image is fit to enrol")
        if options.json or not candidate.refusal:
            text = f"{name}, {eye} eye: enrolled {added} of {added + len(candidate.dropped)} images"
            say(options, _enrolled(name, eye, added, candidate.refusal, pictures, candidate.dropped), text)
    return 2 * any(candidate.refusal and candidate.eye in asked for candidate in stored)


def _enrolled(
    name: str, eye: str, added: int, reason: str | None, pictures: list[Picture], dropped: Sequence[Dropped]
) -> dict[str, object]:
    listed = [{"image": pictures[drop.position].source, **asdict(drop)} for drop in dropped]
    return {"person": name, "eye": eye, "added": added, "reason": reason, "dropped": listed}


def _advise(pictures: list[Picture], dropped: Sequence[Dropped]) -> None:
    for drop in dropped:
        complain(f"{pictures[drop.position].name(drop.eye)}: dropped ({drop.reason}): {drop.advice}")


def _unusable(options: Namespace, path: str, error: UnusableImage) -> None:
    if options.json:
        say(options, _NOTHING | {"image": path, "decision": "unusable", "reason": error.reason}, "")
    complain(f"{path}: unusable ({error.reason}): {error}")
