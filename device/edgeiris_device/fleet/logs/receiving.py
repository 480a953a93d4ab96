"""Take a device's records into the kiosk's copy of its log, each once, and notice what is amiss.

A copy is a set of records, so a batch may come any number of times and by any way. A log that was put back shows in
one of three ways: a record that the kiosk lacks has a number that was accounted for; the log ends before it did; or it
has a new hole where the kiosk holds records. The kiosk then keeps both histories.
"""

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from edgeiris.storage.database import Database
from edgeiris.storage.fleet.log_copies import LogCopy, all_copies, begin_copy, copy_of
from edgeiris.storage.runs import Run, count, runs_of, within, without
from edgeiris.system.files import SPARE_BYTES, need_room
from edgeiris_device.fleet.logs.keeping import drop_surplus
from edgeiris_device.fleet.logs.messages import Batch, Cause, Entry, Receipt, mark_of
from edgeiris_device.fleet.logs.progress import Progress, progress_of, save_progress

_MOST_RUNS = 100  # of holes and of gaps that are remembered; each gap also has its note in the copy
_NAMED_RUNS = 5
_ONE_INCIDENT_SECONDS = 3600.0  # two copies of one disk contradict each other at every turn

_Row = tuple[int | None, float, bytes]


def receipt_for(database: Database, device: str) -> Receipt:
    """Its marks lie ever further back, so that a device whose log was put back finds one near where the two part."""
    marks: list[tuple[int, str]] = []
    head = 0
    if copy := copy_of(database, device):
        progress = progress_of(database, copy)
        first, last = copy.extent()
        head = progress.head
        if tip := progress.tip:
            earlier = copy.copied_at([last + 1 - 2**back for back in range(1, max(0, last - first).bit_length() + 1)])
            entries = [(own.number, own.time, own.content.decode()) for own in earlier if own.number and own.content]
            marks = [(tip[0], tip[1]), *((own[0], mark_of(own)) for own in entries if own[0] < tip[0])]
    return Receipt(device=device, token=secrets.token_hex(8), head=head, marks=marks)


def take_batch(database: Database, device: str, batch: Batch, answered: Receipt | None = None) -> bool:
    """False, with nothing taken, if the record before it is not here."""
    with database.writing():
        copy = copy_of(database, device) or begin_copy(database, device)
        before = progress_of(database, copy)
        unheld, damaged = _unheld(database, copy, batch)
        if (after := batch.after) and after in unheld and [after[0], mark_of(after)] != list(before.tip or ()):
            return False
        new = [own for own in unheld if own != after]
        fresh = bool(answered and answered.head == before.head)  # or a stick has overtaken it
        newer = fresh or batch.made >= before.made
        lacked = [*before.holes, *runs_of(damaged)]
        parted = _parting(copy, before, batch, new, lacked, newer)
        progress, rows = _noting_put_back(before, parted) if parted else (before, [])
        progress, notes = _noting_gaps(copy, progress, batch, new)
        progress = _advanced(progress, batch, fresh, moves=bool(newer or new))
        if rows := rows + _in_order(new, notes):
            need_room(database.path.parent, 2 * SPARE_BYTES, "a copy of another device's log")
            copy.add(rows, progress.history)
            drop_surplus(database)
        if progress != before:
            save_progress(database, copy, progress)
    return True


def _unheld(database: Database, copy: LogCopy, batch: Batch) -> tuple[list[Entry], list[int]]:
    """What the kiosk has never had, the batch's `after` included; and the numbers whose copies are damaged."""
    entries = [batch.after, *batch.records] if batch.after else batch.records
    copied = copy.numbered([own[0] for own in entries])
    damaged = sorted({own.number for own in copied if own.number and not own.content})
    span = copy.span()
    if inherited := [own[0] for own in entries if own[0] <= batch.inherited]:
        copied += [own for other in all_copies(database) for own in other.numbered(inherited)]
    known = {(own.number, own.time, own.content) for own in copied}
    unheld = [
        (number, at, content)
        for number, at, content in entries
        if (number, at, content.encode()) not in known
        and not (number <= span.dropped_number and at <= span.dropped_time)
    ]
    return unheld, damaged


def _parting(
    copy: LogCopy, progress: Progress, batch: Batch, new: list[Entry], lacked: Sequence[Run], newer: bool
) -> int | None:
    """The first number from which the device's log is no longer what it was."""
    accounted = [(1, progress.head)]
    signs = [] if progress.mending else without(within(runs_of(own[0] for own in new), accounted), lacked)
    if newer:  # an old stick ends early too
        holes = [(low, high) for low, high, cause in batch.holes if cause in ("missing", "restored")]
        signs += [run for hole in without(within(holes, accounted), lacked) for run in copy.numbers_within(*hole)]
        if _ends_early(batch, progress.head):
            signs.append((batch.last + 1, progress.head))
    return min((low for low, _ in signs), default=None)


def _ends_early(batch: Batch, head: int) -> bool:
    """Only the last batch says so, as an earlier one may not yet have reached where the histories part."""
    return batch.last < head and all(number == batch.last for number, _, _ in batch.records[-1:])


def _noting_put_back(progress: Progress, parted: int) -> tuple[Progress, list[_Row]]:
    now = time.time()
    progress = replace(progress, head=parted - 1, holes=within(progress.holes, [(1, parted - 1)]))
    if progress.put_back and 0 <= now - progress.put_back[1] < _ONE_INCIDENT_SECONDS:
        return progress, []
    note = json.dumps({"event": "log_put_back", "first": parted}).encode()
    return replace(progress, history=progress.history + 1, put_back=(parted, now)), [(None, now, note)]


def _noting_gaps(
    copy: LogCopy, progress: Progress, batch: Batch, new: list[Entry]
) -> tuple[Progress, list[tuple[int, _Row]]]:
    """Each note comes with the number at which its gap begins, and has the time of the record that follows."""
    gaps = without(progress.gaps, runs_of(own[0] for own in new))
    notes: list[tuple[int, _Row]] = []
    holes = list(progress.holes)
    for cause in get_args(Cause):
        own = [(low, high) for low, high, why in batch.holes if why == cause]
        holes += without(own, holes)
        unknown = without(own, [(0, progress.head)])
        if lost := without(unknown, [run for hole in unknown for run in copy.numbers_within(*hole)]):
            at = next((at for number, at, _ in batch.records if number > lost[0][1]), time.time())
            # The numbers that a restore passes over say nothing of how many were used.
            size = {} if cause == "restored" else {"missing": count(lost)}
            note = {"event": "log_gap", "cause": cause, "runs": lost[:_NAMED_RUNS], **size}
            notes.append((lost[0][0], (None, at, json.dumps(note).encode())))
            if progress.head or cause != "pruned":  # every log that is older than its retention begins that way
                gaps += without(lost, gaps)
    return replace(progress, gaps=sorted(map(tuple, gaps))[-_MOST_RUNS:], holes=holes[-_MOST_RUNS:]), notes


def _advanced(progress: Progress, batch: Batch, fresh: bool, moves: bool) -> Progress:
    end = batch.records[-1] if batch.records else batch.after
    mending = progress.mending and not (end and end[0] >= progress.head)
    if not end or not (fresh or (moves and end[0] > progress.head)):
        return replace(progress, made=batch.made if fresh else progress.made, mending=mending)
    return replace(
        progress, head=max(progress.head, end[0]), made=batch.made, tip=(end[0], mark_of(end)), mending=mending
    )


def _in_order(new: list[Entry], notes: list[tuple[int, _Row]]) -> list[_Row]:
    rows: list[tuple[int, _Row]] = [(number, (number, at, content.encode())) for number, at, content in new]
    return [row for _, row in sorted(rows + notes, key=lambda own: own[0])]
