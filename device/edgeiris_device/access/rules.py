"""Whether a recognised person may enter now: a pure function of their access, the site's rules and the clock."""

import difflib
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, tzinfo
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.people import HELD
from edgeiris_device.access.clock import Reading
from edgeiris_device.access.dates import End, instant
from edgeiris_device.access.hours import ALWAYS, Hours
from edgeiris_device.access.reasons import Reason
from edgeiris_device.settings import Section

DEFAULT_GROUP = "default"  # of everybody who has been given none
NO_GROUP = "(no group)"  # stands in for the last group that somebody lost, so that they do not fall into the default


def group_key(name: str) -> str:
    """Names with one key are one group."""
    return unicodedata.normalize("NFC", name).strip().casefold()


@cache
def zones() -> list[str]:
    """Those to choose from: UTC, and each that is named after a place."""
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))]


def _known_zone(name: str) -> str:
    """As the zone database spells it, whatever the case was."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name).key
    key = "_".join(name.lower().split())
    spellings = {zone.lower(): zone for zone in available_timezones()}
    if key in spellings:
        return spellings[key]
    places = {zone.rpartition("/")[2].lower(): zone for zone in zones()}
    near = difflib.get_close_matches(key.rpartition("/")[2][:50], places, 1, 0.8)
    fix = f'did you mean "{places[near[0]]}"?' if near else 'use an IANA name such as "Europe/London"'
    raise ValueError(f"{name!r} is not a time zone; {fix}")


def _readable_hours(text: str) -> str:
    Hours.parse(text)
    return text


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Group(Section):
    hours: Annotated[tuple[Annotated[str, AfterValidator(_readable_hours)], ...], BeforeValidator(_as_list)]


class Rules(Section):
    """The site's. With none stored, everybody who is enrolled may enter at any time."""

    timezone: Annotated[str, AfterValidator(_known_zone)]
    holidays: tuple[date, ...] = ()
    groups: dict[str, Group] = {}  # noqa: RUF012

    def spelling(self, group: str) -> str | None:
        """The rules' name for a group that may be written in another case. None if they lack it."""
        if group in self.groups:
            return group
        key = group_key(group)
        return next((name for name in (*self.groups, DEFAULT_GROUP) if group_key(name) == key), None)

    def spelled(self, group: str) -> str:
        """As `spelling`, but it raises if the rules lack the group."""
        if name := self.spelling(group):
            return name
        known = ", ".join(sorted({DEFAULT_GROUP, *self.groups}))
        raise EdgeIrisError(f"the rules have no group {group!r}; they have {known}")

    def unknown(self, groups: Iterable[str]) -> list[str]:
        return [group for group in groups if not self.spelling(group)]

    def periods(self, group: str) -> tuple[str, ...] | None:
        """A group's hours as they were written. None if the rules lack it."""
        if (name := self.spelling(group)) is None:
            return None
        return self.groups[name].hours if name in self.groups else ("always",)

    def hours(self, group: str) -> list[Hours]:
        return [Hours.parse(text) for text in self.periods(group) or ()]


class Access(Section):
    """A person's, kept in their record in the gallery."""

    groups: tuple[str, ...] = ()
    valid_from: End | None = None
    valid_until: End | None = None  # the last day, or the first moment that is no longer valid
    suspended: bool = False
    card: str | None = None

    @classmethod
    def of(cls, details: Mapping[str, Any]) -> "Access":
        given = {key: details[key] for key in cls.model_fields if details.get(key) is not None}
        return cls.model_validate(given | {"suspended": True} if details.get(HELD) else given)

    def span(self, zone: tzinfo | None) -> tuple[datetime | None, datetime | None]:
        """The first moment that is valid, and the first that no longer is."""
        return (
            instant(self.valid_from, zone, last=False) if self.valid_from else None,
            instant(self.valid_until, zone, last=True) if self.valid_until else None,
        )


def refusal(
    access: Access, rules: Rules, lockdown: bool, door_groups: Collection[str] | None, clock: Reading
) -> Reason | None:
    """The reason to refuse, or None to admit. A doubted clock refuses everybody whose access depends on the time."""
    if lockdown:
        return Reason.LOCKDOWN
    if access.suspended:
        return Reason.SUSPENDED
    groups = list(access.groups or [DEFAULT_GROUP])
    if door_groups is not None:
        admitted = set(map(rules.spelling, door_groups))
        groups = [group for group in groups if rules.spelling(group) in admitted]
    if not (hours := [period for group in groups for period in rules.hours(group)]):
        return Reason.GROUP
    if ALWAYS in hours and not access.valid_from and not access.valid_until:
        return None
    if clock.doubt:
        return Reason.CLOCK
    now = datetime.fromtimestamp(clock.time, ZoneInfo(rules.timezone))
    start, end = access.span(now.tzinfo)
    if start and clock.time < start.timestamp():
        return Reason.NOT_YET_VALID
    if end and clock.time >= end.timestamp():
        return Reason.EXPIRED
    return None if any(period.include(now, rules.holidays) for period in hours) else Reason.SCHEDULE
