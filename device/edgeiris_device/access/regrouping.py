"""What new rules mean for the people who are enrolled. Nobody gains or loses access as a side effect."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.people import DAMAGED, Person
from edgeiris_device.access.dates import ENDS, as_day_if_whole
from edgeiris_device.access.hours import check_typed
from edgeiris_device.access.rules import DEFAULT_GROUP, NO_GROUP, Access, Group, Rules, group_key
from edgeiris_device.access.stricter import parts_of

Moves = Mapping[str, str | None]  # for each group that goes: where its members go, or None for nowhere


def checked_rules(old: Rules, new: Rules, moves: Moves) -> Rules:
    """The new rules as they are stored. Raises where they may not mean what their author did."""
    for key, count in Counter(map(group_key, new.groups)).items():
        if count > 1 or key in ("", NO_GROUP):
            raise EdgeIrisError(f"{'two groups are' if count > 1 else 'no group can be'} called {key!r}; rename it")
    known = {period for group in old.groups.values() for period in group.hours}
    for name, group in new.groups.items():
        try:
            for period in set(group.hours) - known:
                check_typed(period)
        except ValueError as error:
            raise EdgeIrisError(f"groups.{name}.hours: {error}") from None
    groups = {DEFAULT_GROUP if group_key(name) == DEFAULT_GROUP else name: own for name, own in new.groups.items()}
    if DEFAULT_GROUP not in groups and old.periods(DEFAULT_GROUP) != ("always",):
        if DEFAULT_GROUP not in map(group_key, moves):
            raise EdgeIrisError("without the group default, it would be open at all hours; give it always, or no hours")
        groups[DEFAULT_GROUP] = Group(hours=())
    new = new.model_copy(update={"groups": groups})
    if unknown := new.unknown(filter(None, moves.values())):
        raise EdgeIrisError(f"the new rules have no group {unknown[0]!r} to move people to")
    return new


def rule_changes(old: Rules, new: Rules) -> dict[str, list[Any]]:
    """For the audit log: the old and the new value of each part that differs."""
    values: dict[str, list[Any]] = {part.key: [part.of(old), part.of(new)] for part in parts_of(old, new)}
    values["timezone"] = [old.timezone, new.timezone]
    values["holidays"] = [sorted(map(str, rules.holidays)) for rules in (old, new)]
    return {key: pair for key, pair in values.items() if pair[0] != pair[1]}


def regrouped(people: Iterable[Person], old: Rules, new: Rules, moves: Moves) -> Iterator[Person]:
    """Those whose groups change. Raises if a group that has members goes, and `moves` does not say where they go.

    Also if `moves` names a group that never was, as the one that was meant would keep its members.
    """
    targets = {group_key(name): target for name, target in moves.items()}
    stranded: Counter[str] = Counter()
    mistyped = {group_key(name): name for name in old.unknown(moves)}
    for person in people:
        before = list(person.details.get("groups") or [DEFAULT_GROUP])
        for name in before:
            mistyped.pop(group_key(name), None)
        moved = filter(None, (targets.get(group_key(name), name) for name in before))
        after = list(dict.fromkeys(new.spelling(name) or name for name in moved)) or [NO_GROUP]
        stranded.update(name for name in new.unknown(after) if old.spelling(name))
        if after != before and DAMAGED not in person.details:
            yield replace(person, details=person.details | {"groups": after})
    for name in mistyped.values():
        raise EdgeIrisError(f"there is no group {name!r} to rename or drop; nothing changed")
    for name, count in stranded.most_common(1):
        raise EdgeIrisError(
            f"the group {name!r} has {count:,} member{'s' * (count > 1)}, whom these rules would lock out; "
            f"keep it, or say where they go, as with --rename {name}=NEW or --drop {name}"
        )


def with_days(people: Iterable[Person], zone: tzinfo | None) -> Iterator[Person]:
    """Those who have an instant where a day in this zone was meant, now with the day. It then follows a new zone."""
    for person in people:
        access = Access.of(person.details)
        days: dict[str, Any] = {}
        for field in ENDS:
            if (end := getattr(access, field)) and (day := as_day_if_whole(end, zone, field == "valid_until")) != end:
                days[field] = day.isoformat()
        if days:
            yield replace(person, details=person.details | days)
