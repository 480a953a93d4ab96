"""An audit record in words. It may come from any release, so whatever is not known is told as it stands."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any

from edgeiris.storage.audit import PERSONAL, Record
from edgeiris.storage.audit_index import UNDELIVERED, kind_of
from edgeiris_device.access.events import LABELS
from edgeiris_device.access.reasons import Reason
from edgeiris_device.access.rules import DEFAULT_GROUP

_DECISIONS = {"granted": "Granted", "denied": "Denied", UNDELIVERED: "Not delivered"}
_REASONS: dict[str, str] = {
    Reason.NO_MATCH: "not recognised",
    Reason.POOR_IMAGE: "no usable picture of the eye",
    Reason.SPOOF: "not a live eye",
    Reason.LOCKDOWN: "in lockdown",
    Reason.SUSPENDED: "suspended",
    Reason.GROUP: "in no group that this door admits",
    Reason.SCHEDULE: "outside their hours",
    Reason.NOT_YET_VALID: "before their first day",
    Reason.EXPIRED: "after their last day",
    Reason.CLOCK: "the door's clock is in doubt",
    Reason.NO_CARD: "they have no card number for the panel",
    Reason.AMBIGUOUS: "the eye matches more than one person",
    Reason.NOT_READY: "the door was being updated",
    Reason.DAMAGED: "a damaged record",
    Reason.RESTORED: "the door was restored and had not synced",
    Reason.UNPAIRED: "the door is in no site",
}
_CAUSES = {
    "pruned": "dropped by the device's retention before they came here",
    "damaged": "damaged on the device before they came here",
    "missing": "lost on the device before they came here",
}
_FIELDS = {
    "valid_from": "first day",
    "valid_until": "last day",
    "number": "employee number",
    "held": "suspension here",
    "suspended": "suspension",
    "timezone": "time zone",
}
_ACTORS = {"web": "by {}", "local": "by {} on the command line", "token": "by the token {}", "kiosk": "from {}"}
_ACTORS |= {"address": "from the address {}"}
_PHRASES = {
    "eye": "{} eye",
    "alarm": "{}",
    "part": "{}",
    "reason": "{}",
    "advice": "{}",
    "action": "{}",
    "outcome": "{}",
    "about": "{}",
    "images": "images: {}",
    "missing": "records: {}",
    "records": "changes: {}",
    "record": "the grant of record {}",
    "to": "the {} did not take it",
    "old_release": "from {}",
    "role": "as {}",
}
_FLAGS = {
    "site": "the whole site",
    "time_doubted": "the clock was in doubt",
    "abridged": "the rest is only on the device",
    UNDELIVERED: "but the relay did not take it",
}
_CODES = ("alarm", "advice", "outcome")  # their values are words with underscores
_UNTOLD = {"number", "time", "event", "decision", "person", "other", "threshold", "frames", "changed", "fields", "by"}


def in_words(record: Record, devices: Mapping[str, str], zone: tzinfo | None) -> tuple[str, str]:
    """What it is called, and the rest. Neither names a person."""
    kind = kind_of(record)
    label = _DECISIONS.get(kind) if record["event"] == "decision" else LABELS.get(kind)
    try:
        text = "; ".join(_phrases(record, devices, zone))
    except (TypeError, ValueError, LookupError, AttributeError):
        text = "; ".join(f"{key} {value}" for key, value in record.items() if key not in ("number", "time", "event"))
    return label or kind.replace("_", " ").capitalize(), text


def _phrases(record: Record, devices: Mapping[str, str], zone: tzinfo | None) -> Iterator[str]:
    fields = {key: value for key, value in record.items() if key not in _UNTOLD and value not in (None, False)}
    if device := fields.pop("device", None):
        yield devices.get(device, f"device {device}")
    yield from _particulars(record, fields)
    yield from _changes(record, zone)
    for key, value in fields.items():
        shown = _listed(value).replace("_", " ") if key in _CODES else _listed(value)
        yield _FLAGS.get(key) or _PHRASES.get(key, "{1} {0}").format(shown, key.replace("_", " "))
    if (by := record.get("by")) and by != "broker":
        way, _, who = by.partition(":")
        yield _ACTORS[way].format(who.replace("@", " at ")) if way in _ACTORS else f"by {by}"


def _particulars(record: Record, fields: dict[str, Any]) -> Iterator[str]:
    """It takes out of `fields` what it has told."""
    event = record["event"]
    if record.get("decision") == UNDELIVERED:
        yield "allowed, but the relay or the panel did not take it"
    elif event == "decision" and (reason := fields.pop("reason", None)):
        yield _REASONS.get(reason, reason)
    elif event == "log_put_back":
        yield f"the device's log went back to before record {fields.pop('first')}; what had come here is kept"
    elif event == "log_gap":
        runs, cause, missing = fields.pop("runs"), fields.pop("cause"), fields.pop("missing", 0)
        if cause == "restored":
            yield f"the device was restored from a backup, so anything after record {runs[0][0] - 1} may be missing"
        else:
            yield f"{missing:,} record{'s' * (missing != 1)} from number {runs[0][0]} on, {_CAUSES[cause]}"
    if history := fields.pop("history", None):
        fields["history"] = f"{history} of this log"


def _changes(record: Record, zone: tzinfo | None) -> Iterator[str]:
    changed = record.get("changed") or {}
    for field, (old, new) in changed.items():
        name = f"hours of {field.removeprefix('groups.')}" if field.startswith("groups.") else _FIELDS.get(field, field)
        if field in PERSONAL:
            yield f"{name} {'changed' if old and new else 'set' if new else 'cleared'}"
        elif field == "holidays":
            for verb, days in (("added", {*new} - {*old}), ("removed", {*old} - {*new})):
                yield from [f"holidays {verb}: {_listed(sorted(days))}"] * bool(days)
        elif field != "suspended":
            unset = DEFAULT_GROUP if field == "groups" and "person" in record else "none"
            yield f"{name}: {_value(old, zone) or unset} → {_value(new, zone) or unset}"
    # A record with `changed` leaves out of it what was saved as it was.
    told = {*changed, *(("groups", "valid_from", "valid_until", "suspended", "held") if "changed" in record else ())}
    if others := [_FIELDS.get(field, field) for field in record.get("fields") or () if field not in told]:
        yield f"{_listed(others)} {'edited in two places' if record['event'] == 'conflict' else 'set'}"


def _value(value: object, zone: tzinfo | None) -> str:
    if isinstance(value, str) and "T" in value:
        with suppress(ValueError, OverflowError):
            return f"{datetime.fromisoformat(value).astimezone(zone):%Y-%m-%d %H:%M}"
    return _listed(value or "")


def _listed(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} → {own}" for key, own in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
