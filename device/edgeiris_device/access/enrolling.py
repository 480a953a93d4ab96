"""The one way in which an operator enrols somebody: from the page, the API, the command line or a list."""

from collections.abc import Collection, Sequence
from typing import Any

from edgeiris.errors import EnrolmentRefused
from edgeiris.gallery.enrolment import Candidate
from edgeiris.gallery.gallery import Gallery
from edgeiris.storage.people import People
from edgeiris_device.access.site import Site

UNPROVEN = "unproven"


def enrol(
    gallery: Gallery, name: str, candidates: Sequence[Candidate], details: dict[str, Any], override: bool = False
) -> list[Candidate]:
    """Store eyes together with their limits, or nothing. `details` are as for `Site.set_access`, with any `consent`.

    With `override`, an administrator vouches that the eyes are this person's, and the audit log says so.
    """
    site, people = Site(gallery.database), People(gallery.database)
    with gallery.database.writing():
        overridden = check_proof(gallery, name, [own.eye for own in candidates if own.templates], override)
        stored = gallery.enroll_candidates(name, candidates)
        person = people.named(name)
        if overridden:
            gallery.audit.change("override", person=person.id, eyes=[own.eye for own in stored if own.templates])
        if any(person.details.get(key) != value for key, value in site.checked(name, details).items()):
            site.set_access(name, details)
    return stored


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
