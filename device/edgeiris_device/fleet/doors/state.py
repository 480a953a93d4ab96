"""What a device tells the kiosks of itself."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Literal

from pydantic import BaseModel, FiniteFloat

import edgeiris
from edgeiris.storage.fleet.changes import Authored
from edgeiris.storage.fleet.restrictions import count_records, restrictions
from edgeiris_device.access.site import Site
from edgeiris_device.daemon.status import Status
from edgeiris_device.decision.groups import DESK_GROUPS, in_effect
from edgeiris_device.fleet.doors.edits import held_edits
from edgeiris_device.fleet.replication.change import BASELINE
from edgeiris_device.fleet.replication.ledger import Ledger

Outcome = Literal["done", "refused", "failed", "unknown", "unreachable", "queued"]
_TAG = 10  # hex digits of an id
_STOPPED = {"daemon": "it was not running when the file was exported"}


class Answer(BaseModel, frozen=True):
    """What came of a command."""

    outcome: Outcome
    reason: str = ""


class Holdings(BaseModel, frozen=True):
    distrusted: int  # how many devices its roster distrusts
    records: int  # how many change records
    restrictions: str  # the tags of those that may take access away, end to end
    edits: str  # likewise, of the desk's edits to this door

    def lacks(self, ids: Iterable[str]) -> set[str]:
        tags = _tags(self.restrictions + self.edits)
        return {own for own in ids if own[:_TAG] not in tags}


class Condition(BaseModel, frozen=True):
    """It changes seldom, so a kiosk stores each change."""

    version: str
    faults: dict[str, str]
    alarms: tuple[str, ...]
    nobody_enters: str | None
    lockdowns: dict[str, bool]  # of the device, and of the site
    has_door: bool
    needs_card: bool
    groups: tuple[str, ...] | None  # in effect; None with no daemon to say what its file names
    own_groups: tuple[str, ...] | None
    by_broker: bool
    patience: FiniteFloat | None  # the seconds for which it may be out of touch
    holdings: Holdings


class State(BaseModel, frozen=True):
    condition: Condition
    door: str  # as its status has it
    made: FiniteFloat  # by its own clock
    record: int  # its last audit record, which puts states in order whatever the clock does
    # The rest is only for the broker.
    challenge: str = ""  # for the next command
    connection: str = ""  # random for each
    number: int = 0  # within the connection
    calls: dict[str, str] = {}  # the last from each kiosk, which shows that this was made since
    answers: dict[str, Answer] = {}  # to recent commands, by id


@cache
def release() -> str:
    return str(edgeiris.__version__)


def own_restrictions(ledger: Ledger) -> list[Authored]:
    return restrictions(ledger.database, BASELINE)


def own_holdings(ledger: Ledger) -> Holdings:
    member = ledger.member
    with ledger.database.reading():
        edits = [own for own in held_edits(ledger.database, member) if own.edit.door == member.id]
        return Holdings(
            distrusted=len(member.roster.distrusted),
            records=count_records(ledger.database),
            restrictions="".join(own.id[:_TAG] for own in own_restrictions(ledger)),
            edits="".join(own.id[:_TAG] for own in edits),
        )


def own_condition(ledger: Ledger, status: Status | None, holdings: Holdings) -> Condition:
    """`status` is None if no daemon runs."""
    said = status or Status(faults=_STOPPED, nobody_enters="its daemon is not running")
    return Condition(
        version=release(),
        faults=dict(said.faults),
        alarms=said.alarms,
        nobody_enters=said.nobody_enters,
        lockdowns=Site(ledger.database).lockdowns(),
        has_door=said.door != "none",
        needs_card=said.needs_card,
        groups=in_effect(ledger.database.setting(DESK_GROUPS), status.own_groups) if status else None,
        own_groups=said.own_groups,
        by_broker=bool(said.fleet and said.fleet.broker),
        patience=said.fleet.patience if said.fleet else None,
        holdings=holdings,
    )


@lru_cache(32)
def _tags(joined: str) -> frozenset[str]:
    return frozenset(joined[at : at + _TAG] for at in range(0, len(joined), _TAG))
