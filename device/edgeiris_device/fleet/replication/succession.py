"""What passes from somebody who was merged to the one who stays, in whatever order the records come.

A merge is the erasure of one id, whose `lifts` name the other id and the records that its kiosk had seen.
"""

from collections.abc import Iterable
from dataclasses import replace

from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.merges import Merges
from edgeiris.storage.people import DAMAGED, HELD, People, Person
from edgeiris.storage.settings import Setting
from edgeiris_device.access.merging import retire
from edgeiris_device.fleet.replication.merge import INTO, UNSEEN, State

# The cause of a hold that lasts until the merged access has come, so that neither's old access counts.
_AWAITED = "merged:"
_OWED = Setting[dict[str, list[str]]]("merge-holds", {})  # by id: the holds of those who have not arrived yet


def merge_mark(kept_id: str, seen: Iterable[str]) -> str:
    """The entry of the erasure's `lifts`."""
    return INTO + " ".join([kept_id, *sorted(seen)])


def holds_to_lift(gone_id: str, state: State, seen: Iterable[str]) -> list[str]:
    """What the edit of the one who stays must end. `state` is that of the other, whose edits are about to be wiped."""
    as_an_erasure = f"twin:{gone_id}:both"  # how a release that knows no merges holds the other name
    ended = [cause for cause in state.lifted if cause.startswith((UNSEEN, "twin:"))]
    return [_AWAITED + gone_id, as_an_erasure, *ended, *(UNSEEN + record for record in seen)]


def without_awaited(state: State, person: Person | None) -> State:
    """For a kiosk's drafts, which would make a suspension of a hold that the next record to arrive ends."""
    causes = person.details.get(HELD) or () if person else ()
    return replace(state, lifted=state.lifted | {cause for cause in causes if cause.startswith(_AWAITED)})


def why_held(causes: Iterable[str]) -> str:
    """The end of a sentence that says that somebody is suspended on this device."""
    reasons = {
        _AWAITED: ", until the rest of a merge arrives",
        UNSEEN: ", as their other name was restricted while the two were being merged",
        "twin:": ", as their eye was erased under another name",
    }
    return next((reason for cause in causes for start, reason in reasons.items() if cause.startswith(start)), "")


def hand_on(database: Database, subject: str, state: State) -> list[str]:
    """Call it before the subject is shown. Returns who must then be shown too."""
    if not state.merged_into:
        if state.void_erasures:
            Merges(database).put(subject, None)
        return []
    person = People(database).listed(subject)
    retire(database, subject, next(iter(state.merged_into)))
    owed, merges = dict(database.setting(_OWED)), Merges(database)
    held = [*owed.pop(subject, ()), *(person.details.get(HELD) or () if person else ())]
    # Only the edits of the id that was merged into say that the rest of a merge has come, and they go with that id.
    passed_on = [cause for cause in held if not cause.startswith(_AWAITED)]
    for into, unseen in state.merged_into.items():
        kept_id = merges.current_id(into)
        causes = [*passed_on, *unseen, *[_AWAITED + subject] * (kept_id == into)]
        owed[kept_id] = sorted({*owed.get(kept_id, ()), *causes})
    database.set_setting(_OWED, owed)
    return [kept_id for kept_id in map(merges.current_id, state.merged_into) if kept_id != subject]


def take_over(database: Database, subject: str, state: State) -> None:
    """Call it once the subject is shown. They get the holds that were handed on to them, and that nothing has ended."""
    if subject not in (owed := dict(database.setting(_OWED))):
        return
    people = People(database)
    person = people.listed(subject)
    if person and DAMAGED not in person.details:
        held = person.details.get(HELD) or []
        if new := sorted(set(owed[subject]) - state.lifted - set(held)):
            people.put(replace(person, details=person.details | {HELD: [*held, *new]}))
        if any(cause.startswith(UNSEEN) for cause in new):
            AuditLog(database).change("conflict", person=subject, fields=["suspended"])
    elif not state.gone:
        return
    del owed[subject]
    database.set_setting(_OWED, owed)
