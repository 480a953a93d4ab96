"""Write the merged state of the records into the gallery."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from edgeiris.errors import DamagedRecord
from edgeiris.storage.crops import Crops, Entry
from edgeiris.storage.database import Database
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.fleet.namesakes import Namesakes
from edgeiris.storage.fleet.origins import Origins
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.people import DAMAGED, HELD, People, Person
from edgeiris.storage.settings import RULES, SITE_LOCKDOWN
from edgeiris.storage.twins import Twins
from edgeiris_device.access.facility import FACILITY
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.site import BY_HAND, Site
from edgeiris_device.access.stricter import stricter_rules, tightened
from edgeiris_device.fleet.replication.change import PERSON_FIELDS, SHARED_SETTINGS
from edgeiris_device.fleet.replication.merge import State

OnCrop = Callable[[Entry, bytes], None]  # is given each new crop, with its picture


def show(database: Database, subject: str, state: State, added: OnCrop, unsent: bool) -> list[str]:
    """Make the gallery hold `state` for this subject. Returns whom that suspends, for sharing an eye that goes.

    Where the gallery has `unsent` changes to the subject, it only takes the state's restrictions.
    """
    people = People(database)
    with database.writing():
        if subject == SITE:
            _show_site(database, state, unsent)
            return []
        if state.gone or Erasures(database).has(subject):
            return people.delete(subject)
        for erasure in state.erasures:
            Erasures(database).add(subject, erasure.change.eye)
        held = _drop_crops(database, subject, state)
        if person := _person(database, subject, state, unsent):
            _place(people, Namesakes(database), person)
            _add_crops(Crops(database), Origins(database), subject, state, added)
        else:
            people.drop(subject)
        return held


def shared_fields(database: Database, subject: str) -> dict[str, Any]:
    """What the gallery holds of the fields that records carry. What cannot be read is left out."""
    if subject == SITE:
        fields = {}
        for setting in SHARED_SETTINGS:
            with suppress(DamagedRecord):
                fields[setting.name] = database.setting(setting)
        return fields
    if not (person := People(database).listed(subject)) or DAMAGED in person.details:
        return {}
    return {key: (person.details | {"name": person.name}).get(key) or None for key in PERSON_FIELDS}


def told_apart(name: str, person_id: str) -> str:
    return f"{name[:180]} ({person_id[:8]})"


def _show_site(database: Database, state: State, unsent: bool) -> None:
    rules, lockdown = state.fields.get(RULES.name), state.fields.get(SITE_LOCKDOWN.name)
    if unsent and (own := shared_fields(database, SITE)):
        lockdown = lockdown or own.get(SITE_LOCKDOWN.name)
        if rules and own.get(RULES.name):
            rules = stricter_rules(*map(Rules.model_validate, (rules, own[RULES.name]))).model_dump(mode="json")
        rules = rules or own.get(RULES.name)
    database.set_setting(RULES, rules)
    database.set_setting(SITE_LOCKDOWN, lockdown)
    database.set_setting(FACILITY, state.fields.get(FACILITY.name))


def _person(database: Database, subject: str, state: State, unsent: bool) -> Person | None:
    """None if nothing is left of them."""
    shown = People(database).listed(subject)
    own = dict(shown.details) if shown else {}
    if DAMAGED in own:  # the records make it again, but for a suspension that a door alone knew of
        own = {HELD: [BY_HAND] * (Site(database).fleet_role() == "door")}
    own[HELD] = [cause for cause in own.get(HELD) or () if cause not in state.lifted]
    merged = {key: value for key, value in state.fields.items() if key != "name"}
    merged["suspended"] = bool(state.revocations)
    recorded = "name" in state.fields and (state.enrolments or state.has_baseline)
    if recorded and not (shown and unsent):
        name = state.fields["name"]
        details = {key: value for key, value in own.items() if key not in PERSON_FIELDS} | merged
    elif shown and (unsent or own[HELD] or state.revocations):
        name = shown.name
        details = own | tightened(own, own | merged, Site(database).zone())
    else:
        return None
    return Person(subject, name, {}, {key: value for key, value in details.items() if value})


def _place(people: People, namesakes: Namesakes, person: Person) -> None:
    """Two kiosks may each have enrolled somebody of one name. The lower id keeps it, and the other gets a suffix."""
    namesakes.discard(person.id)
    holder = people.listed(people.id_named(person.name) or "")
    loser = None
    if holder and holder.id != person.id:
        loser = person if DAMAGED in holder.details else max(holder, person, key=lambda each: each.id)
        _place(people, namesakes, replace(loser, name=told_apart(loser.name, loser.id)))
        namesakes.add(loser.id)
    if loser is not person and not (holder and replace(holder, eyes={}) == person):
        people.put(person)


def _drop_crops(database: Database, subject: str, state: State) -> list[str]:
    crops = Crops(database)
    live = {record.id for record in state.enrolments}
    origins = Origins(database).of(subject)
    entries = crops.of(subject)
    going = [entry for entry in entries if entry.crop in origins and origins[entry.crop] not in live]
    sides = {entry.side for entry in going} - {entry.side for entry in entries if entry not in going}
    held = []
    for side in sorted(sides):
        # An enrolment that is merely undone takes nothing from the eye's other name.
        if state.revocations or Erasures(database).has(subject, side):
            held += People(database).hold_twins(subject, side)
        Twins(database).forget(subject, side)
    crops.delete(entry.crop for entry in going)
    return held


def _add_crops(crops: Crops, origins: Origins, subject: str, state: State, added: OnCrop) -> None:
    stored = set(origins.of(subject).values())
    # A backup that was made before an enrolment was sent sends it once more when it is restored.
    known = {(own.change.eye, picture) for own in state.enrolments if own.id in stored for picture in own.pictures}
    for record in (record for record in state.enrolments if record.id not in stored):
        for picture in record.pictures:
            if (record.change.eye, picture) not in known:
                entry = crops.add(subject, str(record.change.eye), picture)
                origins.add(entry.crop, record.id)
                added(entry, picture)
        known.update((record.change.eye, picture) for picture in record.pictures)
