"""Store what a list says of the people who come without images: all of it, or nothing."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import groupby

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris.storage.fleet.local_changes import LocalChanges
from edgeiris.storage.people import HELD, NUMBER, People, Person, changed
from edgeiris_device.access.facility import set_facility
from edgeiris_device.access.site import Site
from edgeiris_device.access.stricter import LIMITS
from edgeiris_device.transfer.bulk_columns import Columns
from edgeiris_device.transfer.bulk_layout import remember, signature
from edgeiris_device.transfer.bulk_list import Item
from edgeiris_device.transfer.bulk_plan import Choices, Plan, Step, make_plan, revision

_TRIES = 4
_RECORDED = [key for key in LIMITS if key != "suspended"]
_RECORDS_AT_ONCE = 500  # audit records in a transaction
_PAUSE_SECONDS = 0.11  # longer than SQLite lets a waiting writer sleep, so that it gets its turn


class Outdated(EdgeIrisError):
    """The list would not do what its preview showed."""


def apply_list(
    database: Database, listed: Sequence[list[Item]], choices: Choices, columns: Columns | None, expected: str | None
) -> Plan:
    """`expected` is the code of the preview. The work is done first, so that the transaction only has to write."""
    for _ in range(_TRIES):
        plan = make_plan(database, listed, choices)
        if expected and plan.code != expected:
            raise Outdated(
                "the list or the people have changed since the preview, so nothing was changed; preview again"
            )
        if plan.obstacle:
            raise plan.obstacle
        steps = [step for step in plan.steps if step.status in ("added", "updated", "suspended")]
        write = _prepared(database, steps)
        with database.writing():
            if revision(database) != plan.revision:
                continue
            if columns:
                remember(database, signature(columns.header.cells), columns.layout)
            if columns and columns.layout.facility:
                set_facility(database, columns.layout.facility)
            write()
            if steps:
                counts = Counter(step.status for step in steps)
                AuditLog(database).change("imported", **{key: counts[key] for key in ("added", "updated", "suspended")})
            _log(database, steps[:_RECORDS_AT_ONCE])
        for start in range(_RECORDS_AT_ONCE, len(steps), _RECORDS_AT_ONCE):
            time.sleep(_PAUSE_SECONDS)
            _log(database, steps[start : start + _RECORDS_AT_ONCE])
        return plan
    raise EdgeIrisError("the people kept changing, as they do during a sync, so nothing was changed; try again")


def _prepared(database: Database, steps: list[Step]) -> Callable[[], None]:
    people = People(database)
    local = LocalChanges(database) if Site(database).fleet_role() else None
    known = [(step, step.known) for step in steps if step.known]
    # Somebody with no eyes has a record of how they began already.
    before = {own.id: {key: own.details.get(key) or None for key in _RECORDED} for _, own in known if own.eyes}
    writes = [local.keeping_recorded(before)] if local else []
    writes += [partial(people.put, _after(step)) for step in steps if step.renames]
    for indexed in (True, False):
        alike = [step for step in steps if not step.renames and _is_indexed(step) == indexed]
        writes.append(people.prepared(list(map(_after, alike)), indexed))
    # To end a suspension on this device alone, a record must name it.
    insisted = {
        own.id: ["suspended", *([] if step.changes["suspended"] else own.details.get(HELD) or [])]
        for step, own in known
        if "suspended" in step.changes
    }

    def write() -> None:
        # A kiosk sends its newest changes first, and nobody's suspension may wait behind thousands of newcomers.
        with local.without_hurry() if local else nullcontext():
            for each in writes:
                each()
        if local:
            for person_id, fields in insisted.items():
                local.insist(person_id, fields)

    return write


def _is_indexed(step: Step) -> bool:
    return not step.known or "card" in step.changes or NUMBER in step.changes


def _after(step: Step) -> Person:
    person = step.known or Person(step.id, step.name, {}, {})
    details = person.details | step.changes | ({HELD: None} if step.changes.get("suspended") is False else {})
    return Person(step.id, step.name, person.eyes, {key: value for key, value in details.items() if value})


def _log(database: Database, steps: list[Step]) -> None:
    with database.writing():
        for is_known, alike in groupby(sorted(steps, key=lambda step: bool(step.known)), lambda step: bool(step.known)):
            AuditLog(database).changes("edited" if is_known else "added", list(map(_record, alike)))


def _record(step: Step) -> dict[str, object]:
    difference = changed(step.known.details if step.known else {}, _after(step).details)
    return {"person": step.id, "fields": sorted(step.changes) + ["name"] * step.renames, "changed": difference}
