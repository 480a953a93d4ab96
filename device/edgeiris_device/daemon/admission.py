"""Read what a decision would read, so that the status shows who is kept out before anybody else is turned away."""

import time
from collections.abc import Collection
from contextlib import suppress

from edgeiris.errors import DamagedRecord, GalleryError
from edgeiris.storage.people import People
from edgeiris.storage.settings import mend_settings
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.site import Site
from edgeiris_device.decision.groups import DESK_GROUPS, admitted_groups
from edgeiris_device.decision.loaded import Loaded
from edgeiris_device.health import Health

_READ_SECONDS = 0.5
_MEND_SECONDS = 60.0
_MOST_NAMED = 3


class Admission:
    def __init__(self) -> None:
        self._health = Health()
        self._loaded: Loaded | None = None
        self._read_at = 0.0
        self._mend_at = 0.0
        self._eyes_health = Health()
        self._eyes_counted_for: object = None
        self._index_health = Health()

    def health(self) -> Health:
        return self._index_health | self._health

    def check(self, loaded: Loaded, suspects: Collection[str]) -> None:
        """If it is time to. `suspects` are the ids of those whose records may be damaged."""
        if loaded is self._loaded and time.monotonic() < self._read_at:
            return
        self._loaded = loaded
        self._read_at = time.monotonic() + _READ_SECONDS
        try:
            self._health = _site(loaded) | _records(loaded, suspects) | self._eyes(loaded)
        except Exception as error:  # whatever was read, the exit button must outlive it
            self._health = Health.of("gallery", str(error) or repr(error), barring=True)
        if time.monotonic() >= self._mend_at:
            self._mend_at = time.monotonic() + _MEND_SECONDS
            with suppress(GalleryError):  # the sound row serves meanwhile
                mend_settings(loaded.gallery.database)
            self._index_health = _mended_indexes(loaded)

    def _eyes(self, loaded: Loaded) -> Health:
        templates = loaded.gallery.templates
        if self._eyes_counted_for != (state := (loaded, templates.revision, len(templates.unreadable()))):
            lost = {key for key, _ in templates.lost_eyes()}
            problem = f"every image of an eye of {_some(lost)} is damaged or unreadable; enrol that eye again"
            self._eyes_health = Health.of("eyes", lost and f"{problem} (edgeiris doctor gives the names)")
            self._eyes_counted_for = state
        return self._eyes_health


def _mended_indexes(loaded: Loaded) -> Health:
    try:
        People(loaded.gallery.database).mend_indexes()
    except GalleryError as error:
        return Health.of("people", str(error))
    return Health()


def _site(loaded: Loaded) -> Health:
    if not loaded.config.has_door:
        return Health()
    site = Site(loaded.gallery.database)
    site.lockdown()  # only to see that it can be read
    closed = Health.of("fleet", site.closed(), barring=True)
    desk = loaded.gallery.database.setting(DESK_GROUPS)
    given = desk["groups"] if desk and desk["trusted"] else None
    return closed | _groups(admitted_groups(loaded.config, loaded.gallery.database), given, site.rules())


def _groups(groups: Collection[str] | None, given: Collection[str] | None, rules: Rules) -> Health:
    """`given` are those from the desk."""
    if groups is None:
        return Health()
    if not groups:
        cause = "door.groups in its file names none of those from the desk" if given else "it has been given none"
        problem = f"this door admits no group, as {cause}; set its groups on a kiosk's Doors page"
        return Health.of("groups", problem, barring=True)
    unknown = rules.unknown(groups)
    problem = f"{'the desk' if given else 'door.groups'} names {_some(unknown)}, which the rules lack; correct either"
    return Health.of("groups", unknown and problem, barring=len(unknown) == len(groups))


def _records(loaded: Loaded, suspects: Collection[str]) -> Health:
    people = People(loaded.gallery.database)
    damaged = []
    for key in suspects:
        try:
            people.with_id(key)
        except DamagedRecord:
            damaged.append(key)
    problem = f"the record of {_some(damaged)} is damaged; erase it with edgeiris remove ID, and enrol them again"
    return Health.of("people", damaged and problem)


def _some(names: Collection[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(sorted(names)[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)
