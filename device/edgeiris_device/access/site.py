"""The rules as the gallery stores them. Every change leaves an audit record."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from edgeiris.errors import DamagedRecord, EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.changes import Changes
from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.people import HELD, NUMBER, People, Person, changed
from edgeiris.storage.settings import RULES, SITE_LOCKDOWN, Setting, T
from edgeiris_device.access.clock import MARK
from edgeiris_device.access.dates import ENDS, day_of, instant, read_end, stored_end
from edgeiris_device.access.regrouping import Moves, checked_rules, regrouped, rule_changes, with_days
from edgeiris_device.access.rules import DEFAULT_GROUP, NO_GROUP, Access, Rules
from edgeiris_device.access.stricter import LIMITS
from edgeiris_device.hardware.wiegand import Card

FLEET_ROLE = Setting[str | None]("fleet-role", None)  # "kiosk" or "door", once this device is paired
RESTORED = Setting[float | None]("restored", None)  # when a fleet's device was, until it has caught up
HARDWARE = Setting[list[str]]("fleet-hardware", [])  # of a paired device: its serial, then its network addresses
BY_HAND = "local"  # the cause of a hold that somebody at this device asked for
_LOCKDOWN = Setting[bool]("lockdown", False)  # of this device alone
_CLOCK_ACCEPTED = Setting[float | None]("clock-accepted", None)


class Site:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._audit = AuditLog(database)
        self._people = People(database)

    def rules(self) -> Rules:
        return Rules.model_validate(self._database.setting(RULES) or {"timezone": "UTC"})

    def set_rules(self, rules: Rules, moves: Moves | None = None) -> None:
        """`moves` says where the members go of each group that these rules drop."""
        with self._database.writing():
            old, zone = rules, None  # where the stored ones are damaged, these replace them all the same
            with suppress(DamagedRecord):
                old, zone = self.rules(), self.zone()
            rules = checked_rules(old, rules, moves or {})
            if zone != ZoneInfo(rules.timezone):
                for person in with_days(self._people.all(), zone):
                    self._people.put(person)
            if moves or old.groups.keys() != rules.groups.keys():
                people = {person.id: person for person in self._people.all()}
                moved = list(regrouped(people.values(), old, rules, moves or {}))
                self._noting([(people[person.id], {}) for person in moved])()
                self._people.prepared(moved)()
            about = {"changed": rule_changes(old, rules)} | ({"moves": dict(moves)} if moves else {})
            self._change(RULES, rules.model_dump(mode="json"), "rules", **about)

    def has_rules(self) -> bool:
        return bool(self._database.setting(RULES))

    def zone(self) -> ZoneInfo | None:
        """The zone in which times are typed and shown. None, while there are no rules, means the machine's."""
        rules = self._database.setting(RULES)
        return ZoneInfo(rules["timezone"]) if rules else None

    def fleet_role(self) -> str | None:
        return self._database.setting(FLEET_ROLE)

    def lockdown(self) -> bool:
        """Whether this device or the whole site is locked down."""
        return any(self.lockdowns().values())

    def lockdowns(self) -> dict[str, bool]:
        return {
            "device": self._database.setting(_LOCKDOWN),
            "site": bool(self._database.setting(SITE_LOCKDOWN)),
        }

    def set_lockdown(self, on: bool, whole_site: bool = False) -> None:
        event = "lockdown" if on else "lockdown_lifted"
        if not whole_site:
            self._change(_LOCKDOWN, on, event)
        elif self.fleet_role():
            with self._database.writing():
                self._change(SITE_LOCKDOWN, on, event, site=True)
                LocalChanges(self._database).insist(SITE, [SITE_LOCKDOWN.name] * on)
        else:
            raise EdgeIrisError("this device is in no site, so it can lock down only itself")

    def restored(self) -> float | None:
        """When this device of a fleet was restored, if it has neither synced nor been vouched for since."""
        return self._database.setting(RESTORED)

    def closed(self) -> str | None:
        """Why no eye opens this door, apart from a lockdown."""
        fix = "sync it with the site, or run edgeiris fleet vouch"
        problem = f"restored from a backup or a copy that may lack a revocation, so it admits nobody by eye; {fix}"
        return problem if self.restored() else None

    def vouch(self, event: str = "vouched") -> None:
        """Let a restored device admit people again, and take the present hardware for this device's own."""
        with self._database.writing():
            if self.restored():
                self._change(RESTORED, None, event)
            if self._database.setting(HARDWARE):
                self._change(HARDWARE, [], "hardware_accepted")

    def accept_clock(self) -> None:
        with self._database.writing():
            self._database.set_setting(_CLOCK_ACCEPTED, time.time())
            self._change(MARK, time.time(), "clock_accepted")

    def clock_accepted(self) -> float | None:
        """Changes when an operator vouches for the clock."""
        return self._database.setting(_CLOCK_ACCEPTED)

    def access(self, name: str) -> Access:
        return Access.of(self._people.named(name).details)

    def set_access(self, name: str, changes: Mapping[str, Any], new_name: str | None = None) -> None:
        """`changes` holds fields of `Access`, with times and the card as text, and None to clear one.

        A fleet's door takes only a suspension of its own, and the end of that.
        """
        with self._database.writing():
            person = self._people.named(name)
            changes = self.checked(name, changes)
            if changes.keys() == {"suspended"} and new_name is None and self.fleet_role() == "door":
                self._suspend_here(person, changes["suspended"])
                return
            self.store_access(person, changes, new_name)

    def store_access(self, person: Person, changes: Mapping[str, Any], new_name: str | None = None) -> None:
        """`changes` are as they are stored, and the caller has checked them."""
        with self._database.writing():
            self._noting([(person, changes)])()
            self._people.update(person.name, _ending_holds(person, changes), new_name)

    def storing_many(self, edits: Sequence[tuple[Person, Mapping[str, Any]]]) -> Callable[[], None]:
        """As `store_access`, but for no name or number. It seals all now, and writes when the result is called."""
        edited = [replace(person, details=person.details | _ending_holds(person, own)) for person, own in edits]
        records = [
            {"person": person.id, "fields": sorted(changes), "changed": changed(person.details, after.details)}
            for (person, changes), after in zip(edits, edited, strict=True)
        ]
        note, put = self._noting(edits), self._people.prepared(edited)

        def write() -> None:
            with self._database.writing():
                note()
                put()
                self._audit.changes("edited", records)

        return write

    def checked(self, name: str, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The changes as they would be stored for a known or a new person. Raises if they cannot be."""
        changes = self.normalised(changes)
        person = self._people.find(name)
        for other in self._people.with_card(changes["card"]) if changes.get("card") else ():
            if not person or other.id != person.id:
                raise EdgeIrisError(f"card {changes['card']} belongs to {other.name!r}; clear it there first")
        start, end = Access.of((person.details if person else {}) | changes).span(self.zone())
        if start and end and start >= end and not changes.keys().isdisjoint(ENDS):
            raise EdgeIrisError("the end of their access must come after its start; check the first and the last day")
        return changes

    def normalised(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Each change by itself, as it would be stored. Raises if it cannot be."""
        changes = dict(changes)
        if changes.get("groups"):
            rules = self.rules()
            named = [group for group in changes["groups"] if group != NO_GROUP]
            changes["groups"] = list(dict.fromkeys(map(rules.spelled, named))) or [NO_GROUP]
        for field in ENDS:
            if changes.get(field) is not None:
                changes[field] = stored_end(changes[field], self.zone(), last=field == "valid_until")
        if changes.get("card") is not None:
            changes["card"] = str(Card.parse(changes["card"]))
        return changes

    def describe(self, field: str, value: Any) -> str:
        """One stored limit of a person's, in words."""
        if field in ENDS and value:
            last = field == "valid_until"
            day = day_of(getattr(Access.of({field: value}), field), self.zone(), last)
            return f"their {'last' if last else 'first'} day is {day}"
        if field == "groups":
            return f"their groups are {', '.join(value or [DEFAULT_GROUP])}"
        if field == "suspended":
            return "they are suspended" if value else "they are not suspended"
        label = {"valid_from": "first day", "valid_until": "last day", NUMBER: "employee number"}.get(field, field)
        return f"their {label} is {value or 'none'}"

    def describe_all(self, details: Mapping[str, Any]) -> str:
        return "; ".join(self.describe(field, value) for field, value in details.items())

    def moment(self, text: str, end: bool = False) -> datetime:
        """Read an ISO date or time, by default in `zone()`. A date that is an `end` includes that whole day."""
        return instant(read_end(text, self.zone(), end), self.zone(), end)

    def here_only(self) -> AbstractContextManager[None]:
        """A transaction whose changes a fleet's door accepts, and no kiosk passes on."""
        return Changes(self._database).merging() if self.fleet_role() else self._database.writing()

    def _suspend_here(self, person: Person, suspended: bool) -> None:
        with self.here_only():
            if suspended:
                self._people.hold(person.id, BY_HAND)
            elif person.details.get(HELD):
                self._people.update(person.name, {HELD: None})
            elif person.details.get("suspended"):
                raise EdgeIrisError(f"a kiosk suspended {person.name!r}; resume them on one")

    def _noting(self, edits: Sequence[tuple[Person, Mapping[str, Any]]]) -> Callable[[], None]:
        """For a fleet's records. A limit that is set to what it was still counts against another kiosk's change."""
        if not self.fleet_role():
            return lambda: None
        local, fields = LocalChanges(self._database), [field for field in LIMITS if field != "suspended"]
        limits = {person.id: {field: person.details.get(field) or None for field in fields} for person, _ in edits}
        keep = local.keeping_recorded(limits)

        def note() -> None:
            keep()
            for person, changes in edits:
                ended = person.details[HELD] if HELD in _ending_holds(person, changes) else []
                if insisted := [field for field in changes if field in LIMITS] + ended:
                    local.insist(person.id, insisted)

        return note

    def _change(self, setting: Setting[T], value: T, event: str, **fields: object) -> None:
        with self._database.writing():
            self._database.set_setting(setting, value)
            self._audit.change(event, **fields)


def _ending_holds(person: Person, changes: Mapping[str, Any]) -> dict[str, Any]:
    """To resume somebody also ends what this device alone holds against them."""
    return {**changes, HELD: None} if changes.get("suspended") is False and person.details.get(HELD) else dict(changes)
