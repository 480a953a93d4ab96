"""An operator adds eyes to somebody only beside an enrolled eye of theirs, or by an override that is recorded."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from edgeiris.errors import EnrolmentRefused
from edgeiris.gallery.enrolment import Candidate
from edgeiris.gallery.gallery import Gallery
from edgeiris.storage.people import People

UNPROVEN = "unproven"


def add_eyes(
    gallery: Gallery, name: str, candidates: Sequence[Candidate], override: bool, replacing: str | None = None
) -> list[Candidate]:
    """To a new or known person. With `override`, an administrator vouches that they are this person's."""
    with gallery.database.writing():
        overridden = check_proof(gallery, name, proving_eyes(gallery, name, candidates, replacing), override)
        stored = gallery.enroll_candidates(name, candidates, replacing)
        if overridden:
            eyes = [own.eye for own in stored if own.templates]
            gallery.audit.change("override", person=People(gallery.database).named(name).id, eyes=eyes)
    return stored


def proving_eyes(gallery: Gallery, name: str, candidates: Sequence[Candidate], replacing: str | None) -> list[str]:
    """An eye that replaces another need not match it, and proves nothing unless it does."""
    eyes: list[str] = []
    for own in (own for own in candidates if own.templates):
        with suppress(EnrolmentRefused):
            if own.eye == replacing:
                gallery.validate(name, [own])
            eyes.append(own.eye)
    return eyes


def check_proof(gallery: Gallery, name: str, eyes: Collection[str], override: bool) -> bool:
    """Whether adding these eyes takes the override. Raises `EnrolmentRefused` if it would, and there is none.

    The gallery refuses an eye that differs from the one it holds, so it is enough that such an eye is among them.
    """
    gallery.check_ready()
    known = People(gallery.database).find(name)
    if not known or not known.eyes:
        return False
    if any(gallery.templates.of_person(known.id, eye)[0] for eye in eyes):
        return False
    if override:
        return True
    enrolled = " or ".join(sorted(known.eyes))
    raise EnrolmentRefused(
        UNPROVEN, f"nothing shows that this is {name!r}; their enrolled {enrolled} eye must match too"
    )
