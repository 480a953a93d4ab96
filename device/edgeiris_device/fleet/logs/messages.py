"""What passes between a device and a kiosk about the device's log."""

import hashlib
import zlib
from itertools import pairwise
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import from_json

from edgeiris.storage.audit import LATEST
from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member

MOST_RECORDS = 500  # in a batch
LARGEST = 1 << 20  # bytes in a message, once it is unpacked
LONGEST_RECORD = 1 << 15  # bytes

Cause = Literal["pruned", "damaged", "missing", "restored"]  # why a log lacks some numbers
_Number = Annotated[int, Field(ge=0, lt=2**62)]
_Time = Annotated[float, Field(ge=0, le=LATEST)]
Entry = tuple[_Number, _Time, str]  # a record's number, its time, and the rest as JSON


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True)


class Receipt(_Message):
    """What a kiosk holds. The device answers once, when it has something that the kiosk lacks."""

    device: str
    token: str
    head: _Number  # the device's last number, as far as the kiosk knows
    marks: Annotated[list[tuple[_Number, str]], Field(max_length=100)]  # of records that the kiosk has all before


class Batch(_Message):
    """A stretch of a log, whole: every number from `after` to its last record is a record or in a hole."""

    token: str = ""  # of the receipt that it answers
    made: float = Field(allow_inf_nan=False)  # by the device's clock
    last: _Number  # of the whole log
    inherited: _Number  # the records up to here may have been sent under an earlier identity
    after: Entry | None  # None at the log's beginning
    records: Annotated[list[Entry], Field(max_length=MOST_RECORDS)]
    holes: Annotated[list[tuple[_Number, _Number, Cause]], Field(max_length=4 * MOST_RECORDS)]

    @model_validator(mode="after")
    def _in_order(self) -> "Batch":
        runs = sorted([(own[0], own[0]) for own in self.records] + [hole[:2] for hole in self.holes])
        ends = [self.after[0] if self.after else 0, *(end for run in runs for end in run)]
        if self.records != sorted(self.records) or any(first > last for first, last in runs):
            raise ValueError("out of order")
        if any(earlier >= later for earlier, later in list(pairwise(ends))[::2]):
            raise ValueError("a number comes twice")
        if not all(is_record(content) for _, _, content in self.records):
            raise ValueError("not an audit record")
        return self


_M = TypeVar("_M", Receipt, Batch)
_KINDS = {Receipt: envelope.RECEIPT, Batch: envelope.LOG}


def is_record(content: str) -> bool:
    """Whether a kiosk can store and show it, whatever else it holds."""
    try:
        record = len(content) <= LONGEST_RECORD and from_json(content, allow_inf_nan=False)
    except ValueError:
        return False
    return isinstance(record, dict) and isinstance(record.get("event"), str) and not {"number", "time"} & record.keys()


def mark_of(entry: Entry) -> str:
    """Tells a record from another that has its number."""
    return hashlib.sha256("{}/{!r}/{}".format(*entry).encode()).hexdigest()[:24]


def sealed(member: Member, message: Receipt | Batch) -> bytes:
    return envelope.seal(member, _KINDS[type(message)], zlib.compress(message.model_dump_json().encode()))


def opened(member: Member, kind: type[_M], wire: bytes) -> tuple[str, _M]:
    """The trusted device that sent it, and the message."""
    author = envelope.author_of(member, _KINDS[kind], wire)
    try:
        content = zlib.decompressobj().decompress(envelope.content_of(member, wire), LARGEST)
        return author, kind.model_validate_json(content)
    except (zlib.error, ValidationError):
        raise FleetError("a part of a log that this release cannot read; upgrade edgeiris") from None
