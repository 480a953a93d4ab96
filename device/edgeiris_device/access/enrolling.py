"""Enrol a person together with their access, so that no eye is ever stored without its limits."""

from collections.abc import Sequence
from typing import Any

from edgeiris.gallery.enrolment import Candidate
from edgeiris.gallery.gallery import Gallery
from edgeiris.storage.people import People
from edgeiris_device.access.proof import add_eyes
from edgeiris_device.access.site import Site


def enrol(
    gallery: Gallery,
    name: str,
    candidates: Sequence[Candidate],
    details: dict[str, Any],
    override: bool = False,
    replacing: str | None = None,
) -> list[Candidate]:
    """`details` are as for `Site.set_access`, with any `consent`. Stores all of it, or nothing."""
    with gallery.database.writing():
        stored = add_eyes(gallery, name, candidates, override, replacing)
        site, person = Site(gallery.database), People(gallery.database).named(name)
        if any(person.details.get(key) != value for key, value in site.checked(name, details).items()):
            site.set_access(name, details)
    return stored
