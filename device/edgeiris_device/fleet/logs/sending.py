"""Read this device's log for a kiosk. The device keeps no note of what it sent: each kiosk says what it holds."""

import json
import time
from typing import TypedDict

from edgeiris.storage.audit import LATEST, AuditLog, Stored
from edgeiris.storage.database import Database
from edgeiris.storage.runs import Run, runs_of, within, without
from edgeiris.storage.settings import Setting
from edgeiris_device.fleet.logs.messages import LARGEST, MOST_RECORDS, Batch, Cause, Entry, Receipt, is_record, mark_of
from edgeiris_device.fleet.trust.member import Member


class _Sender(TypedDict):
    site: str
    device: str
    begins: int  # the first number that is this site's business
    inherited: int  # the last number from before this identity


_SENDER = Setting[_Sender | None]("log-sender", None)
_MOST_DAMAGED = MOST_RECORDS  # runs in a batch


def answer(database: Database, member: Member, receipt: Receipt) -> Batch | None:
    """None while the kiosk is up to date."""
    log = AuditLog(database)
    marks = set(receipt.marks)
    after = None
    for number, _ in sorted(marks, reverse=True):
        entries = [_entry(own) for own in log.stored_at([number]) if own[2]]
        if entries and (number, mark_of(entries[0])) in marks:
            after = entries[0]
            break
    batch = batch_after(database, member, after, receipt.token)
    return batch if batch.records or batch.last < receipt.head else None


def batch_after(database: Database, member: Member, after: Entry | None, token: str = "") -> Batch:
    log, sender = AuditLog(database), _sender(database, member)
    start = after[0] + 1 if after else sender["begins"]
    records: list[Entry] = []
    damaged, size = [], 0
    with database.reading():
        first, last, made = log.first(), log.last(), time.time()
        for stored in log.stored(beyond=max(start, first) - 1):
            if not stored[2]:
                damaged.append(stored[0])
                continue
            records.append(_entry(stored))
            size += len(records[-1][2])
            if len(records) == MOST_RECORDS or size > LARGEST // 4:  # JSON within JSON is up to twice as long
                break
        absent = without([(start, records[-1][0] if records else 0)], runs_of(own[0] for own in records))
        causes: dict[Cause, list[Run]] = {
            "restored": list(log.skipped()),
            "pruned": [(0, first - 1)],
            "damaged": runs_of(damaged)[:_MOST_DAMAGED],
            "missing": absent,
        }
    holes = []
    for cause, runs in causes.items():
        holes += [(low, high, cause) for low, high in within(absent, runs)]
        absent = without(absent, runs)
    inherited = sender["inherited"]
    return Batch.model_construct(
        token=token, made=made, last=last, inherited=inherited, after=after, records=records, holes=holes
    )


def _entry(stored: Stored) -> Entry:
    """A record that a kiosk would refuse goes as its event alone, or it would hold up all that follow."""
    number, at, content = stored
    text = (content or b"").decode()
    if not is_record(text):
        text = json.dumps({"event": str(json.loads(text)["event"])[:100], "abridged": True})
    return number, min(max(at, 0.0), LATEST), text


def _sender(database: Database, member: Member) -> _Sender:
    """A reset keeps the log. Another site gets none of what came before, and the same site gets nothing twice."""
    before = database.setting(_SENDER)
    if before and before["device"] == member.id and before["site"] == member.site:
        return before
    log = AuditLog(database)
    begins = before["begins"] if before else 1
    if before and before["site"] != member.site:
        paired = next(log.records(newest_first=True, event="paired", device=member.id), None)
        begins = paired["number"] if paired else log.last() + 1
    sender = _Sender(site=member.site, device=member.id, begins=begins, inherited=log.last() if before else 0)
    database.set_setting(_SENDER, sender)
    return sender
