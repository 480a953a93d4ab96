"""Whether a verdict opens the door: a pure function of who was recognised, the site's rules and the clock."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from edgeiris.storage.people import Person
from edgeiris_device.access.clock import Reading
from edgeiris_device.access.reasons import Reason
from edgeiris_device.access.rules import Access, Rules, refusal
from edgeiris_device.decision.attempt import Verdict


@dataclass(frozen=True)
class Circumstances:
    """As they are when the decision is recorded: a suspension or a removal may have come since the search."""

    people: Mapping[str, Person]  # those of the verdict who are still enrolled, by id
    rules: Rules
    lockdown: bool
    groups: Collection[str] | None  # that this door admits; None for all
    needs_card: bool  # only a panel can open this door
    clock: Reading
    incomplete: bool = False  # somebody's templates are not yet derived
    unseen_refusal: bool = False  # one of those people would be refused, and this may be their eye
    restored: bool = False  # this device of a fleet may have forgotten a revocation
    unpaired: bool = False  # it has an invitation, and is not yet in that site


def judge(verdict: Verdict, now: Circumstances) -> tuple[Person | None, Reason | None]:
    """Who it is, and the reason to refuse them. The door opens only for a person with no reason."""
    if verdict.reason == Reason.NO_MATCH and now.incomplete:
        return None, Reason.NOT_READY
    if verdict.reason or not verdict.best:
        return None, verdict.reason or Reason.NO_MATCH
    person = now.people.get(verdict.best.person)
    if not person or verdict.best.side not in person.eyes:
        return None, Reason.NO_MATCH
    if reason := _refusal(person, now):
        return person, reason
    if now.unpaired:
        return person, Reason.UNPAIRED
    if now.restored:
        return person, Reason.RESTORED
    # Two kiosks can each enrol one eye, and two people can show an eye each. Whoever is refused then counts.
    if any(_refusal(now.people[rival], now) for rival in verdict.rivals if rival in now.people):
        return person, Reason.AMBIGUOUS
    if now.unseen_refusal:
        return person, Reason.NOT_READY
    return person, Reason.NO_CARD if now.needs_card and not Access.of(person.details).card else None


def _refusal(person: Person, now: Circumstances) -> Reason | None:
    return refusal(Access.of(person.details), now.rules, now.lockdown, now.groups, now.clock)
