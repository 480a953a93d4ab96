"""What two versions of somebody's access, or of the site's rules, both allow.

Wherever two versions meet and nobody chose between them, as in a merge, a restore or an import, these decide.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from edgeiris_device.access.dates import ENDS, instant
from edgeiris_device.access.hours import ALWAYS, Hours
from edgeiris_device.access.rules import DEFAULT_GROUP, NO_GROUP, Access, Group, Rules, group_key

LIMITS = ("groups", *ENDS, "card", "suspended")  # the details that can keep somebody out
_DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun", "holiday")
_DAY = 24 * 60  # minutes


def stricter(field: str, older: Any, newer: Any, zone: tzinfo | None) -> Any:
    """Of two stored values of one detail. Where neither is the stricter, it is the newer."""
    if field == "groups":
        return _shared_groups(older, newer)
    if field in ENDS and older and newer:
        last = field == "valid_until"
        first, second = (instant(getattr(Access.of({field: own}), field), zone, last) for own in (older, newer))
        return older if (first < second if last else first > second) else newer
    if field == "card":
        return older and newer
    return newer or older if field in LIMITS else newer


def tightened(details: Mapping[str, Any], newer: Mapping[str, Any], zone: tzinfo | None) -> dict[str, Any]:
    """The changes to `details` after which they allow no more than `newer`."""
    limits = {field: stricter(field, details.get(field), newer.get(field), zone) for field in LIMITS}
    return {field: value for field, value in limits.items() if not same(field, value, details.get(field), zone)}


def same(field: str, first: Any, second: Any, zone: tzinfo | None) -> bool:
    """Whether two stored values of one detail mean the same."""
    if field == "groups":
        return _keys(first) == _keys(second)
    if field in ENDS and first and second:
        return bool(stricter(field, first, second, zone) == second and stricter(field, second, first, zone) == first)
    return bool((first or None) == (second or None))


def stricter_rules(older: Rules, newer: Rules, base: Rules | None = None) -> Rules:
    """With the `base` that both were made from, a change that only one of them made is taken as it is."""
    names = {group_key(name): name for rules in (older, newer) for name in rules.groups}
    groups = {}
    for name in names.values():
        first, second = older.periods(name), newer.periods(name)
        if base and base.periods(name) in (first, second):
            periods = second if first == base.periods(name) else first
        else:
            periods = None if first is None or second is None else _shared_hours(first, second)
        if periods is not None:
            groups[name] = Group(hours=periods)
    holidays = {*older.holidays, *newer.holidays}
    if base:
        holidays -= set(base.holidays) - (set(older.holidays) & set(newer.holidays))
    zone = older.timezone if base and newer.timezone == base.timezone else newer.timezone
    return Rules(timezone=zone, holidays=tuple(sorted(holidays)), groups=groups)


@dataclass(frozen=True)
class Part:
    """What two edits of the rules can disagree about: one group's hours or, with no group, the zone."""

    group: str | None = None

    @property
    def key(self) -> str:
        """As the audit log names it."""
        return "timezone" if self.group is None else f"groups.{self.group}"

    def __str__(self) -> str:
        return "the time zone" if self.group is None else f"the hours of {self.group!r}"

    def of(self, rules: Rules) -> tuple[str, ...] | None:
        """None if the rules lack the group."""
        return (rules.timezone,) if self.group is None else rules.periods(self.group)

    def taken_from(self, source: Rules, rules: Rules) -> Rules:
        """`rules`, with this part as `source` has it."""
        if self.group is None:
            return rules.model_copy(update={"timezone": source.timezone})
        group = {rules.spelling(self.group) or self.group: Group(hours=self.of(source) or ())}
        return rules.model_copy(update={"groups": rules.groups | group})


def parts_of(*versions: Rules) -> list[Part]:
    names = {group_key(name): name for rules in versions for name in rules.groups}
    return [Part(), *map(Part, names.values())]


def clashes(first: Rules, second: Rules, base: Rules) -> list[Part]:
    """What both changed from `base`, each in another way. A holiday cannot be: it is either added or removed."""
    return [part for part in parts_of(first, second) if len({part.of(rules) for rules in (first, second, base)}) == 3]


def _keys(groups: Collection[str] | None) -> set[str]:
    return set(map(group_key, groups or [DEFAULT_GROUP]))


def _shared_groups(older: Sequence[str] | None, newer: Sequence[str] | None) -> Sequence[str] | None:
    allowed = _keys(older)
    if _keys(newer) <= allowed:
        return newer
    return [name for name in newer or [DEFAULT_GROUP] if group_key(name) in allowed] or [NO_GROUP]


def _shared_hours(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    if first == second:
        return first
    return tuple(dict.fromkeys(filter(None, (_overlap(one, other) for one in first for other in second))))


def _overlap(first: str, second: str) -> str | None:
    """Only periods that start on the same day are held against each other, which errs towards a shut door."""
    one, other = Hours.parse(first), Hours.parse(second)
    shared = Hours(one.days & other.days, max(one.start, other.start), min(one.end, other.end))
    if other in (shared, ALWAYS) or one in (shared, ALWAYS):
        return first if other == ALWAYS or (one == shared and one != ALWAYS) else second
    if not shared.days or shared.start >= shared.end:
        return None
    end = shared.end - _DAY * (shared.end > _DAY)
    start_time, end_time = (f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (shared.start, end))
    return f"{','.join(_DAY_NAMES[day] for day in sorted(shared.days))} {start_time}-{end_time}"
