"""The merge of any set of change records. It does not depend on their order, and never picks the looser of two."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import reduce
from typing import Any

from edgeiris.storage.settings import RULES, SITE_LOCKDOWN
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.stricter import LIMITS, same, stricter, stricter_rules
from edgeiris_device.fleet.replication.change import Change, Record
from edgeiris_device.fleet.replication.days import from_wire

INTO = "into:"  # in an erasure's `lifts`, before the id that the person was merged into and the records that were seen
UNSEEN = "unseen:"  # the cause of a hold, before the id of a record that a merge had not seen


@dataclass(frozen=True)
class State:
    """What the records of one subject add up to."""

    fields: dict[str, Any]
    heads: dict[str, list[str]]  # for each field, the edits of it that no other was made from
    enrolments: list[Record]  # that no erasure covers
    revocations: list[Record]  # that nothing has lifted
    erasures: list[Record]
    erased: list[str]  # the records that must be wiped
    lifted: frozenset[str]  # the revocations and holds that a trusted kiosk has ended, or taken over
    unshared_lifts: list[str]  # the revocations that only a damaged record ends
    has_baseline: bool  # so the person outlives their last eye
    # The fields that a device would have wrong if it lacked a record that stays here, or merged as 0.2.0 does.
    unsettled: frozenset[str]
    # For each id that the subject was merged into, the holds for restrictions that this merge had not seen.
    merged_into: dict[str, set[str]]

    @property
    def gone(self) -> bool:
        return any(erasure.change.eye is None for erasure in self.erasures)

    @property
    def void_erasures(self) -> list[Change]:
        """Those that no trusted kiosk has repeated."""
        repeated = {(erasure.change.eye, erasure.change.stamp) for erasure in self.erasures if not erasure.void}
        return [own.change for own in self.erasures if (own.change.eye, own.change.stamp) not in repeated]

    @property
    def unshared_revocations(self) -> list[str]:
        return [revocation.id for revocation in self.revocations if revocation.stays_here]


def merge(records: Iterable[Record], zone: tzinfo | None) -> State:
    """An edit replaces those that it was made from. Of edits that did not know of each other, the stricter holds.

    A revocation holds until it is lifted by name, and the erasure of a person for ever. A void record only takes away.
    """
    ordered = sorted(records, key=lambda record: (record.change.stamp, record.id))
    erased_at = {record.change.eye: at for at, record in enumerate(ordered) if record.change.kind == "erase"}
    erased = {
        record.id
        for at, record in enumerate(ordered)
        if (None in erased_at and record.change.kind in ("enrol", "edit"))
        or (record.change.kind == "enrol" and at < erased_at.get(record.change.eye, -1))
    }
    enrolments, edits, revocations, erasures = (
        [record for record in ordered if record.change.kind == kind and record.id not in erased]
        for kind in ("enrol", "edit", "revoke", "erase")
    )
    lifted = _lifted_by(record for record in edits + revocations if not record.void)
    lifted_here = lifted - _lifted_by(record for record in edits + revocations if not record.stays_here)
    baselines = [edit for edit in edits if edit.change.is_baseline]
    fields, heads, unsettled = {}, {}, set()
    for field in {field for record in enrolments + edits for field in record.change.fields}:
        history = [edit for edit in edits if field in edit.change.fields and not edit.change.is_baseline]
        latest = _heads(history)
        # An enrolment carries the person's details as they then were, so that an eye never arrives without its limits.
        first = [record for record in baselines + enrolments if field in record.change.fields]
        first.sort(key=lambda record: not record.void)
        trusted = [edit for edit in latest if not edit.void] or first
        void = [edit for edit in latest if edit.void]
        if field == RULES.name:
            fields[field] = _rules([edit for edit in trusted if not edit.void], void, first + history)
        else:
            fields[field] = _value(field, void + trusted, zone)
        # Other devices cannot follow the line of edits through one that is damaged.
        heads[field] = [edit.id for edit in (latest if all(edit.wire for edit in latest) else history)]
        disputed = len(latest) > 1 and not same(field, fields[field], _value(field, latest[-1:], zone), zone)
        if disputed or any(edit.stays_here for edit in latest):
            unsettled.add(field)
    return State(
        fields=fields,
        heads=heads,
        enrolments=enrolments,
        revocations=[record for record in revocations if record.id not in lifted],
        erasures=erasures,
        erased=sorted(erased),
        lifted=lifted,
        unshared_lifts=[record.id for record in revocations if record.id in lifted_here],
        has_baseline=bool(baselines),
        unsettled=frozenset(unsettled),
        merged_into=_successors(ordered),
    )


def merged_into(change: Change) -> list[str]:
    """The id that stays, and then those of the records that the merge had seen. Empty if this is no merge."""
    marks = (mark for mark in change.lifts if re.fullmatch(f"{INTO}[0-9a-f]{{24}}( .*)?", mark))
    return next(marks, "").removeprefix(INTO).split() if change.kind == "erase" and not change.eye else []


def _successors(ordered: Sequence[Record]) -> dict[str, set[str]]:
    """There are several only if two kiosks each merged the subject with somebody else."""
    merges = {record.id: ids for record in ordered if not record.void and (ids := merged_into(record.change))}
    holds: dict[str, set[str]] = {}
    for into, *seen in merges.values():
        known = {*seen, *(key for key, own in merges.items() if own[0] == into)}
        for record in (own for own in ordered if own.id not in known and _may_restrict(own.change)):
            # A door may hold them for an edit that is wiped here, and that only this record still names.
            named = [UNSEEN + key for key in merges.get(record.id, [])[1:] if key not in known]
            named += [cause for cause in record.change.lifts if cause.startswith(UNSEEN)]
            holds.setdefault(into, set()).update([UNSEEN + record.id, *named])
    return {into: holds.get(into, set()) for into, *_ in merges.values()}


def _may_restrict(change: Change) -> bool:
    if change.kind == "edit":
        return not change.is_baseline and not change.fields.keys().isdisjoint(LIMITS)
    return change.kind != "enrol"


def _lifted_by(records: Iterable[Record]) -> frozenset[str]:
    return frozenset(name for record in records for name in record.change.lifts)


def _heads(history: Sequence[Record]) -> list[Record]:
    """An edit of 0.2.0's does not say what it was made from, and replaces all that came before it."""
    replaced: set[str] = set()
    start = 0
    for at, edit in enumerate(history):
        if not edit.void:
            replaced.update(edit.change.parents or ())
            start = at if edit.change.parents is None else start
    return [edit for edit in history[start:] if edit.id not in replaced]


def _value(field: str, records: Sequence[Record], zone: tzinfo | None) -> Any:
    values = [from_wire(field, record.change.fields[field]) for record in records]
    if field == SITE_LOCKDOWN.name:
        return any(values) or values[-1]
    return reduce(lambda older, newer: stricter(field, older, newer, zone), values) if field in LIMITS else values[-1]


def _rules(trusted: Sequence[Record], void: Sequence[Record], history: Sequence[Record]) -> Any:
    """Two kiosks that changed different groups both have their way."""
    if not void and (len(trusted) == 1 or trusted[-1].change.is_baseline):
        return trusted[-1].change.fields[RULES.name]
    rules = rules_in(trusted[0] if trusted else None)
    for edit in (*trusted[1:], *void):
        base = common_rules(edit, trusted[0], history) if trusted else rules_in(None)
        rules = stricter_rules(rules, stricter_rules(rules_in(edit), base) if edit.void else rules_in(edit), base)
    return rules.model_dump(mode="json")


def common_rules(one: Record, other: Record, history: Sequence[Record]) -> Rules:
    """The rules that both edits were made from. Where both had met the same two edits, that is their merge."""
    shared = ancestors(one, history) & ancestors(other, history)
    earlier = [own for own in history if own.id in shared and not own.void]
    if len(latest := _heads([own for own in earlier if not own.change.is_baseline])) > 1:
        return Rules.model_validate(_rules(latest, [], history))
    return rules_in(earlier[-1] if earlier else None)


def rules_in(record: Record | None) -> Rules:
    return rules_of(record.change.fields if record else {})


def rules_of(fields: Mapping[str, Any]) -> Rules:
    return Rules.model_validate(fields.get(RULES.name) or {"timezone": "UTC"})


def ancestors(edit: Record, history: Sequence[Record]) -> set[str]:
    """The edit, and all that it was made from."""
    found = {edit.id, *(own.id for own in history if own.change.is_baseline)}
    for at, own in reversed(list(enumerate(history))):
        if own.id in found:
            parents = own.change.parents
            if parents is None:
                return found | {earlier.id for earlier in history[:at]}
            found.update(parents)
    return found
