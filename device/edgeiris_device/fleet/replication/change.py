"""The change record. Release 0.2.0 must be able to read each one, so that a revocation reaches every door."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.fleet.changes import Held, Kind
from edgeiris.storage.fleet.schema import SITE, SITE_SETTINGS
from edgeiris.storage.people import NUMBER, canonical, canonical_number
from edgeiris.storage.settings import Setting
from edgeiris_device.access.facility import FACILITY, facility_code
from edgeiris_device.access.rules import Access, Rules
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.hardware.wiegand import Card

PERSON_FIELDS = ("name", "groups", "valid_from", "valid_until", "card", "consent", NUMBER)
SHARED_SETTINGS: tuple[Setting[Any], ...] = (*SITE_SETTINGS, FACILITY)
SITE_FIELDS = tuple(setting.name for setting in SHARED_SETTINGS)
_PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_MOST_PIXELS = 25_000_000
BASELINE = 1  # the stamp of an edit that only says how things began, and yields to every other
_MADE_FROM = "from:"
# Release 0.2.0 refuses a field that it does not know, and passes over an entry of `lifts`, so these travel there.
_IN_LIFTS = (NUMBER, FACILITY.name)


class Change(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    kind: Kind
    subject: Annotated[str, Field(pattern=f"^([0-9a-f]{{24}}|{SITE})$")]
    # Unix milliseconds, but always after the changes to this subject that the kiosk had seen.
    stamp: Annotated[int, Field(ge=0, lt=2**62)]
    eye: Literal["left", "right"] | None = None  # an erasure that names no eye erases the whole person
    fields: dict[str, Any] = {}
    # The revocations and holds that an edit ends, or that a revocation takes over; and an edit's `made_from`.
    lifts: tuple[str, ...] = ()
    sizes: tuple[Annotated[int, Field(gt=0)], ...] = ()  # of the pictures that follow

    @property
    def parents(self) -> list[str] | None:
        """The edits that this one was made from. None if it does not say."""
        return next((own.removeprefix(_MADE_FROM).split() for own in self.lifts if own.startswith(_MADE_FROM)), None)

    @property
    def is_baseline(self) -> bool:
        return self.stamp <= BASELINE

    @model_validator(mode="after")
    def _usable(self) -> Change:
        """A door must be able to decide on whatever is merged."""
        fields = self.fields
        enrols = self.kind == "enrol"
        if not fields.keys() <= set(SITE_FIELDS if self.subject == SITE else PERSON_FIELDS):
            raise ValueError("unknown field")
        if enrols != bool(self.sizes) or (enrols and not (self.eye and "name" in fields)):
            raise ValueError("an enrolment has an eye, a name and pictures")
        if self.subject == SITE and self.kind != "edit":
            raise ValueError("the site is only edited")
        if "name" in fields and canonical(TypeAdapter(str).validate_python(fields["name"])) != fields["name"]:
            raise ValueError("not a name")
        if (number := fields.get(NUMBER)) is not None and canonical_number(str(number)) != number:
            raise ValueError("not an employee number")
        if (code := fields.get(FACILITY.name)) is not None and facility_code(str(code)) != code:
            raise ValueError("not a facility code")
        if card := Access.of(fields).card:
            Card.parse(card)
        if fields.get("rules") is not None:
            Rules.model_validate(fields["rules"])
        return self


@dataclass(frozen=True)
class Record:
    id: str
    author: str
    change: Change
    pictures: tuple[bytes, ...] = field(repr=False)  # PNG
    wire: bytes = field(repr=False)  # empty for the stand-in of a damaged record
    void: bool = False  # it is not to be trusted, so it counts only for what it takes away

    @property
    def stays_here(self) -> bool:
        """Other devices may never get it."""
        return self.void or not self.wire


def made_from(edits: Iterable[str]) -> str:
    """The entry of `lifts` that names them."""
    return _MADE_FROM + " ".join(sorted(set(edits)))


def stand_in(damaged: Held, subject: str, earlier: Sequence[Held], shown: dict[str, Any], suspended: bool) -> Change:
    """Takes the place of a record that cannot be read, with what the gallery has `shown` since it merged that."""
    kind = "edit" if damaged.kind == "erase" and shown else damaged.kind  # an erased eye's records are wiped already
    fields = shown if damaged.kind in ("enrol", "edit") else {}
    ended = [own.id for own in earlier if own.kind == "revoke" and not suspended]
    lifts = (*ended, made_from(own.id for own in earlier))
    return Change.model_construct(kind=kind, subject=subject, stamp=damaged.stamp, fields=fields, lifts=lifts)


def pack(change: Change, pictures: Iterable[bytes]) -> bytes:
    if moved := {key: change.fields[key] for key in _IN_LIFTS if key in change.fields}:
        fields = {key: value for key, value in change.fields.items() if key not in moved}
        clears = change.kind == "edit" and not change.is_baseline  # no other record has anything to clear
        marks = [f"{key}:{value or ''}" for key, value in moved.items() if value or clears]
        change = change.model_copy(update={"fields": fields, "lifts": (*change.lifts, *marks)})
    text = change.model_dump_json(exclude_defaults=True).encode()
    return b"".join([len(text).to_bytes(4, "big"), text, *pictures])


def unpack(content: bytes) -> tuple[Change, tuple[bytes, ...]]:
    end = 4 + int.from_bytes(content[:4], "big")
    try:
        change = _with_all_fields(Change.model_validate_json(content[4:end]))
    except (ValueError, EdgeIrisError):
        raise FleetError("a record that this release cannot read") from None
    cuts = list(accumulate(change.sizes, initial=end))
    pictures = tuple(content[start:stop] for start, stop in pairwise(cuts))
    if cuts[-1] != len(content) or not all(map(_is_picture, pictures)):
        raise FleetError("a record whose pictures are damaged")
    return change, pictures


def _with_all_fields(change: Change) -> Change:
    if not (marks := [own for own in change.lifts if own.partition(":")[0] in _IN_LIFTS]):
        return change
    fields = change.fields | {key: value or None for key, _, value in (own.partition(":") for own in marks)}
    lifts = tuple(own for own in change.lifts if own not in marks)
    return Change.model_validate(dict(change) | {"fields": fields, "lifts": lifts})


def _is_picture(picture: bytes) -> bool:
    if len(picture) < len(_PNG) + 8 or not picture.startswith(_PNG):
        return False
    width, height = struct.unpack_from(">II", picture, len(_PNG))
    return bool(0 < width * height <= _MOST_PIXELS)
