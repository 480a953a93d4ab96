"""Enrol those who come with images. Each is stored whole or not at all, and a second run adds only what is missing."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from edgeiris.dropped import Dropped
from edgeiris.errors import EdgeIrisError, EnrolmentRefused, StorageError
from edgeiris.formats.images import images_in
from edgeiris.formats.names import is_hidden, natural_order
from edgeiris.gallery.enrolment import Candidate, dropped_from
from edgeiris.gallery.gallery import Gallery
from edgeiris.gallery.shots import MOST_IMAGES, Picture, pictures_in
from edgeiris.storage.people import People, Person, canonical
from edgeiris.system.parallel import in_order
from edgeiris_device.access.consent import consent
from edgeiris_device.access.enrolling import enrol
from edgeiris_device.access.proof import UNPROVEN
from edgeiris_device.access.unasked import without_loosening
from edgeiris_device.transfer.bulk_list import IF_TWO, Item, by_person
from edgeiris_device.transfer.bulk_outcomes import Outcome, planned
from edgeiris_device.transfer.bulk_plan import GIVE_BACK, Step

_WAYS_ON = {UNPROVEN: f"list an image of it, or vouch with --override; {IF_TWO}", "erased": GIVE_BACK}


@dataclass
class _Enrolment:
    step: Step
    pictures: list[tuple[Item, Picture]] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    dropped: tuple[Dropped, ...] = ()
    withheld: list[str] = field(default_factory=list)
    updated: bool = False  # their name or details
    problem: str | None = None


def people_in_folder(folder: Path) -> list[list[Item]]:
    stray = EdgeIrisError("it lies in no person's folder")
    items = [Item(path.name, "", folder=folder, error=stray) for path in images_in(folder)]
    own = (path for path in folder.iterdir() if not is_hidden(path.name) and path.is_dir())
    for path in sorted(own, key=natural_order):
        items.append(item := Item(path.name, path.name, folder=path))
        try:
            item.name = canonical(path.name)
        except EdgeIrisError as error:
            item.error = error
    if not items:
        raise EdgeIrisError(f"{folder}: holds no folders, one to a person")
    return by_person(items)


def enrol_all(
    gallery: Gallery, steps: Sequence[Step], folder: Path, override: bool = False, give_back: Collection[str] = ()
) -> Iterator[Outcome]:
    """One outcome a row, person by person. Only a gallery that cannot be written stops it.

    The rows name images from `folder`. `override` is as for `enrol`, and `give_back` as for `without_loosening`.
    """
    for own in in_order(partial(_read, gallery, folder), steps, gallery.recognizer.threads):
        if own.step.status != "pending":
            yield from planned(own.step)
            continue
        try:
            if not own.problem:
                with gallery.database.writing():
                    _store(gallery, own, override, give_back)
        except StorageError:
            raise
        except EnrolmentRefused as refusal:
            own.problem = "; ".join(filter(None, [str(refusal), _WAYS_ON.get(refusal.reason)]))
        except EdgeIrisError as error:
            own.problem = str(error)
        yield from _outcomes(own)


def _read(gallery: Gallery, folder: Path, step: Step) -> _Enrolment:
    own = _Enrolment(step)
    if step.status != "pending":
        return own
    try:
        pictures = ((item, picture) for item in step.items for picture in _pictures_of(item, folder))
        own.pictures = list(islice(pictures, 2 * MOST_IMAGES + 1))  # enough to be refused
        own.candidates = gallery.candidates([picture for _, picture in own.pictures], threads=1)
        own.dropped = dropped_from(own.candidates)
    except EnrolmentRefused as refusal:
        own.problem, own.dropped = str(refusal), refusal.dropped
    except EdgeIrisError as error:
        own.problem = str(error)
    return own


def _pictures_of(item: Item, folder: Path) -> Iterator[Picture]:
    if item.folder:
        yield from _pictures(item.folder, None)
    for cell, eye in item.images:
        for name in filter(None, map(str.strip, re.split(r"[;|\n]", cell.replace("\\", "/")))):
            yield from _pictures(folder / name, eye)


def _pictures(path: Path, eye: str | None) -> Iterator[Picture]:
    """A file's, or those of all in a folder."""
    try:
        files = images_in(path, "**/*") if path.is_dir() else [path]
    except OSError as error:
        raise EdgeIrisError(f"{path}: {error.strerror}") from None
    if not files:
        raise EdgeIrisError(f"{path}: holds no images")
    for file in files:
        yield from pictures_in(file, eye)


def _store(gallery: Gallery, own: _Enrolment, override: bool, give_back: Collection[str]) -> None:
    """Images take long, so their restrictions are read again now."""
    people, step = People(gallery.database), own.step
    name = step.known.name if step.known else step.name
    known = people.find(name)
    if (known and known.id) != (step.known and step.known.id):
        raise EdgeIrisError(f"somebody called {name!r} was enrolled, renamed or erased meanwhile; import again")
    allowed = without_loosening(gallery.database, name, step.details, [eye.eye for eye in own.candidates], give_back)
    own.candidates = [eye for eye in own.candidates if eye.eye in allowed.eyes]
    own.withheld = [*allowed.withheld, GIVE_BACK] if allowed.withheld else []
    if not any(eye.templates for eye in own.candidates):
        raise EdgeIrisError("; ".join(own.withheld))
    if step.renames:
        people.update(name, {}, step.name)
    elif not known:
        people.put(Person(step.id, step.name, {}, {}))
    wording = allowed.details.pop("consent", None)
    if wording and (not known or (known.details.get("consent") or {}).get("text") != wording):
        allowed.details["consent"] = consent(wording)
    own.candidates = enrol(gallery, step.name, own.candidates, allowed.details, override)
    own.dropped = dropped_from(own.candidates)
    own.updated = step.renames or bool(known and known.details != people.named(step.name).details)
    if len(step.items) > 1 and not step.items[0].number and any(drop.reason == "mismatch" for drop in own.dropped):
        raise EdgeIrisError(f"the rows of this name show different eyes; {IF_TWO}")


def _outcomes(own: _Enrolment) -> Iterator[Outcome]:
    for item in own.step.items:
        pictures = {at: picture for at, (owner, picture) in enumerate(own.pictures) if owner is item}
        drops = [drop for drop in own.dropped if drop.position in pictures]
        notes = [
            f"{pictures[drop.position].name(drop.eye)}: {drop.advice} ({drop.reason})"
            for drop in drops
            if drop.reason != "repeat"
        ]
        added = 0 if own.problem else sum(at in pictures for eye in own.candidates for at in eye.templates)
        failed = own.problem or (item.has_images and len(notes) == len(drops))
        status = "enrolled" if added else "failed" if failed else "updated" if own.updated else "unchanged"
        message = "; ".join([own.problem, *notes] if own.problem else own.withheld + notes)
        yield Outcome(item.place, item.name if own.problem else own.step.name, status, added, message)
