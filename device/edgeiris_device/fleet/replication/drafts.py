"""The records that a kiosk must write: its own changes, and any merge that other devices may not arrive at."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from edgeiris.storage.crops import Crops, Entry
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.local_changes import Pending
from edgeiris.storage.fleet.origins import Origins
from edgeiris.storage.fleet.schema import SITE
from edgeiris.storage.people import HELD, NUMBER, People, Person
from edgeiris_device.access.stricter import LIMITS
from edgeiris_device.fleet.replication.change import BASELINE, made_from
from edgeiris_device.fleet.replication.merge import State
from edgeiris_device.fleet.replication.mirror import shared_fields, told_apart

_PICTURES = 3  # per record


@dataclass(frozen=True)
class Draft:
    change: dict[str, Any]  # the fields of a `Change`; with no stamp, it gets the next
    crops: list[Entry] = field(default_factory=list)


def drafts(database: Database, subject: str, state: State, pending: Pending) -> Iterator[Draft]:
    """The changes that would bring `state` to what the gallery holds now."""
    fields = shared_fields(database, subject)
    for erasure in state.void_erasures:
        yield Draft({"kind": "erase", "eye": erasure.eye, "stamp": erasure.stamp})
    if subject == SITE:
        joining = pending.changed and not pending.stamp  # such a kiosk's rules yield to the site's
        for edit in _edit(fields, dict.fromkeys(fields) | state.fields, state, pending):
            yield Draft(edit.change | {"stamp": BASELINE}) if joining else edit
    elif person := People(database).listed(subject):
        if (claimed := state.fields.get("name")) and fields.get("name") == told_apart(claimed, subject):
            fields["name"] = claimed
        yield from _of_person(database, person, fields, state, pending)
    elif pending.changed and not state.gone:
        yield Draft({"kind": "erase"})


def _of_person(
    database: Database, person: Person, fields: dict[str, Any], state: State, pending: Pending
) -> Iterator[Draft]:
    holds = [cause for cause in person.details.get(HELD) or () if cause not in state.lifted]
    suspended = person.details.get("suspended") or holds
    taken_over = (*holds, *state.unshared_revocations)
    if suspended and (not state.revocations or taken_over or "suspended" in pending.insisted):
        yield Draft({"kind": "revoke", "lifts": taken_over})
    known = Origins(database).of(person.id)
    stored = Crops(database)
    new = [entry for entry in stored.of(person.id) if entry.crop not in known and stored.sound_picture(entry)]
    ended = sorted(pending.insisted - fields.keys() - {"suspended"})  # the holds that were lifted here
    lifts = ended if suspended else [*ended, *state.unshared_lifts, *(own.id for own in state.revocations)]
    # A new person's enrolment carries every field. Any edit overrides those, so it will not do for somebody known.
    is_new = not (state.fields or pending.known or pending.erased_eyes or lifts)
    recorded = {NUMBER: None} | state.fields  # a record that gives no number does not say so
    edits = [] if is_new else list(_edit(fields, recorded, state, pending, lifts))
    # Their first details must outlive the enrolment that carries them, also for an edit that is undone later.
    edits_limits = any(key in LIMITS for edit in edits for key in edit.change["fields"])
    if fields and not state.has_baseline and (pending.erased_eyes or edits_limits or not (state.enrolments or new)):
        yield Draft({"kind": "edit", "fields": fields | pending.recorded | state.fields, "stamp": BASELINE})
    for eye in sorted(pending.erased_eyes):
        yield Draft({"kind": "erase", "eye": eye})
    yield from edits
    for eye in person.eyes if fields else ():
        crops = [entry for entry in new if entry.side == eye]
        for start in range(0, len(crops), _PICTURES):
            yield Draft({"kind": "enrol", "eye": eye, "fields": fields}, crops[start : start + _PICTURES])


def _edit(
    fields: dict[str, Any], recorded: dict[str, Any], state: State, pending: Pending, lifts: Iterable[str] = ()
) -> Iterator[Draft]:
    changed = {
        key: value
        for key, value in fields.items()
        if (value or None) != (recorded.get(key, value) or None) or key in pending.insisted | state.unsettled
    }
    if changed or lifts:
        parents = made_from(head for key in changed for head in state.heads.get(key, ()))
        yield Draft({"kind": "edit", "fields": changed, "lifts": (*lifts, parents)})
