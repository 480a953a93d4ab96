"""The parts of the rules that two kiosks changed in different ways, and that nobody has looked at since."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import combinations

from edgeiris.storage.settings import RULES
from edgeiris_device.access.rules import Rules
from edgeiris_device.access.stricter import Part, clashes, stricter_rules
from edgeiris_device.fleet.replication.change import Record
from edgeiris_device.fleet.replication.merge import State, ancestors, common_rules, rules_in

SETTLED = "settled:"  # in an edit's `lifts`, before a dispute's id


@dataclass(frozen=True)
class Dispute:
    id: str  # the same on every kiosk
    part: Part
    versions: tuple[tuple[str, Rules], ...]  # each author's id, and the rules that they saved


def disputes(records: Sequence[Record], state: State, current: Rules) -> list[Dispute]:
    """`records` and `state` are the site's. To change a disputed part again settles it too."""
    history = sorted(
        (record for record in records if RULES.name in record.change.fields), key=lambda own: (own.change.stamp, own.id)
    )
    edits = [edit for edit in history if not (edit.void or edit.change.is_baseline) and edit.wire]
    # Two edits first meet as the parents of a third or, until there is one, as heads.
    meetings = {frozenset(edit.change.parents or ()) for edit in edits} | {frozenset(state.heads.get(RULES.name, ()))}
    found = {}
    for meeting in (meeting for meeting in meetings if len(meeting) > 1):
        for older, newer in combinations([edit for edit in edits if edit.id in meeting], 2):
            first, second, base = rules_in(older), rules_in(newer), common_rules(older, newer, history)
            if not (parts := clashes(first, second, base)):
                continue
            outcome = stricter_rules(first, second, base)
            since = [rules_in(edit) for edit in edits if {older.id, newer.id} <= ancestors(edit, history)]
            for part in parts:
                key = sha256(f"{older.id} {newer.id} {part.key}".encode()).hexdigest()[:8]
                untouched = all(part.of(later) == part.of(outcome) for later in (*since, current))
                if untouched and SETTLED + key not in state.lifted:
                    found[key] = Dispute(key, part, ((older.author, first), (newer.author, second)))
    return [found[key] for key in sorted(found)]
