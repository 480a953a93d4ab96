"""What kiosks that were out of touch have left for an operator to settle."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.changes import Changes
from edgeiris.storage.fleet.namesakes import Namesakes
from edgeiris.storage.fleet.origins import Origins
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.people import HELD, NUMBER, People, Person
from edgeiris.storage.settings import Setting
from edgeiris.storage.twins import Twins
from edgeiris.system.parallel import Progress
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.site import BY_HAND, Site
from edgeiris_device.access.stricter import Part
from edgeiris_device.fleet.replication.disputes import SETTLED, Dispute, disputes
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.replication.mirror import told_apart
from edgeiris_device.fleet.replication.succession import why_held

if TYPE_CHECKING:
    from edgeiris.gallery.twins import TwinFinder

_SEARCHED = Setting[int]("twins-searched", 0)  # the last crop that was looked for under another name
_AT_ONCE = 64  # eyes
_MERGE = "if they are one person, edgeiris merge them"


@dataclass(frozen=True)
class Conflict:
    kind: str  # same_eye, same_card, same_number, same_name, rules, suspended_here or distrusted
    problem: str
    fix: str  # by command
    people: list[str] = field(default_factory=list)  # names
    ids: list[str] = field(default_factory=list)  # theirs
    id: str | None = None  # of a conflict about the rules
    versions: dict[str, str] = field(default_factory=dict)  # of the rules, by the kiosk whose version can be taken

    @property
    def text(self) -> str:
        return f"{self.problem}; {self.fix}"


def search_for_twins(database: Database, finder: Callable[[], "TwinFinder"], progress: Progress | None = None) -> None:
    """Among the eyes that came since the last search."""
    eyes = Origins(database).first_crops_after(database.setting(_SEARCHED))
    for start in range(0, len(eyes), _AT_ONCE):
        finder().search(batch := eyes[start : start + _AT_ONCE])
        database.set_setting(_SEARCHED, batch[-1].crop)
        if progress:
            progress(start + len(batch), len(eyes))


def conflicts(ledger: Ledger) -> Iterator[Conflict]:
    """It compares no eyes, and lists the pairs that were found as they arrived or by `search_for_twins`."""
    database = ledger.database
    people = {person.id: person for person in People(database).without_eyes()}
    yield from _same_eyes(database, people)
    yield from _same_values(database, people)
    yield from _same_names(database, people)
    yield from (_of_rules(ledger, dispute) for dispute in _disputes(ledger))
    for person in people.values():
        if causes := person.details.get(HELD):
            problem = f"{person.name!r} is suspended on this device alone{why_held(causes) * (BY_HAND not in causes)}"
            yield _about("suspended_here", [person], problem, "edgeiris access --resume here ends that")
    roster, names = ledger.member.roster, {key: person.name for key, person in people.items()} | {SITE: "the site"}
    sent = (record for author in roster.distrusted for record in Changes(database).by(author))
    for subject in sorted({record.subject for record in sent if record.id not in roster.honoured} & names.keys()):
        if (state := ledger.reconciler.state(subject)).unsettled or state.unshared_revocations:
            text = f"what a distrusted kiosk took from {names[subject]!r} holds here, and no other kiosk knows of it"
            yield Conflict("distrusted", text, "fleet export here, and fleet import on a kiosk", [names[subject]])


def settle_rules(ledger: Ledger, conflict_id: str, kiosk: str | None = None) -> Part:
    """Take the version of this kiosk or, with none, keep what holds. Every kiosk then drops the conflict."""
    ledger.require_kiosk()
    database, site = ledger.database, Site(ledger.database)
    with database.writing():
        if not (dispute := next((own for own in _disputes(ledger) if own.id == conflict_id), None)):
            raise EdgeIrisError(f"there is no conflict {conflict_id!r}; it may be settled, so list them again")
        if kiosk is not None:
            versions = _versions(ledger, dispute)
            if not (chosen := next((own for name, own in versions.items() if name.lower() == kiosk.lower()), None)):
                raise EdgeIrisError(f"{kiosk!r} has no version to take; choose {' or '.join(map(repr, versions))}")
            site.set_rules(dispute.part.taken_from(chosen, site.rules()))
        ledger.reconciler.record_lifts(SITE, [SETTLED + dispute.id])
        AuditLog(database).change("conflict_settled", about=dispute.part.key)
    return dispute.part


def _about(kind: str, people: list[Person], problem: str, fix: str) -> Conflict:
    return Conflict(kind, problem, fix, [person.name for person in people], [person.id for person in people])


def _names(people: list[Person]) -> str:
    return " and ".join(repr(person.name) for person in people)


def _same_eyes(database: Database, people: Mapping[str, Person]) -> Iterator[Conflict]:
    phrases = defaultdict(list)
    for pair in Twins(database).pairs():
        one, other = people[pair.person_id], people[pair.other_id]
        phrases[one.id, other.id].append(
            f"the {pair.side} eye of {one.name!r} is the {pair.other_side} eye of {other.name!r}"
        )
    for ids, own in phrases.items():
        fix = f"on a kiosk, {_MERGE}, or else erase one name, and then resume the other"
        yield _about("same_eye", [people[key] for key in ids], ", and ".join(own), fix)


def _same_values(database: Database, people: Mapping[str, Person]) -> Iterator[Conflict]:
    for key, what in (("card", "card"), (NUMBER, "employee number")):
        for ids in People(database).sharing(key):
            holders = [people[own] for own in ids]
            problem = f"{_names(holders)} have one {what}, {holders[0].details.get(key)}"
            fix = f"on a kiosk, {_MERGE}, or else take it from one with edgeiris access PERSON --{key} none"
            yield _about(f"same_{key}", holders, problem, fix)


def _same_names(database: Database, people: Mapping[str, Person]) -> Iterator[Conflict]:
    sets = [[people[key] for key in ids] for ids in People(database).sharing("name")]
    by_name = {person.name: person for person in people.values()}
    for person in map(people.__getitem__, Namesakes(database).ids()):
        # Somebody who has just been renamed stays on that list until their record is made.
        if (name := person.name.removesuffix(told_apart("", person.id))) != person.name:
            sets.append([person, *filter(None, [by_name.get(name)])])
    for alike in sets:
        problem = f"{_names(alike)} were enrolled under one name" if alike[1:] else f"{_names(alike)} has a namesake"
        yield _about("same_name", alike, problem, f"on a kiosk, {_MERGE}, or else rename one")


def _disputes(ledger: Ledger) -> list[Dispute]:
    reconciler = ledger.reconciler
    return disputes(reconciler.records(SITE), reconciler.state(SITE), Site(ledger.database).rules())


def _versions(ledger: Ledger, dispute: Dispute) -> dict[str, Rules]:
    """By kiosk. A restored kiosk can disagree with itself."""
    (first, older), (second, newer) = ((ledger.member.name_of(author), rules) for author, rules in dispute.versions)
    versions = {first: older, f"{second} (later)" if first == second else second: newer}
    return {name: rules for name, rules in versions.items() if dispute.part.of(rules) is not None}


def _of_rules(ledger: Ledger, dispute: Dispute) -> Conflict:
    part = dispute.part

    def in_words(rules: Rules) -> str:
        return "no such group" if (value := part.of(rules)) is None else " and ".join(value) or "never open"

    said = ", and ".join(f"{ledger.member.name_of(author)!r} to {in_words(own)}" for author, own in dispute.versions)
    problem = f"two kiosks changed {part}: {said}. What holds now is {in_words(Site(ledger.database).rules())}"
    fix = f"on a kiosk, edgeiris fleet settle {dispute.id} keeps that, and with --take KIOSK takes that one's"
    versions = {name: in_words(rules) for name, rules in _versions(ledger, dispute).items()}
    return Conflict("rules", problem, fix, id=dispute.id, versions=versions)
