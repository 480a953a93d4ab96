"""The staff list: preview what it would change, and apply that. The server keeps no file."""

from collections import Counter
from pathlib import PurePath
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException
from pydantic import Base64Bytes, BaseModel, Field

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.database import Database
from edgeiris_device.transfer.bulk_apply import Outdated, apply_list
from edgeiris_device.transfer.bulk_columns import IMAGES, Columns
from edgeiris_device.transfer.bulk_layout import Layout, Unclear
from edgeiris_device.transfer.bulk_list import Item, columns_of, open_list, people_in
from edgeiris_device.transfer.bulk_plan import Choices, Plan, Step, make_plan, withheld_kinds
from edgeiris_device.web.api.bodies import Body, Text
from edgeiris_device.web.callers import Administrator

router = APIRouter(prefix="/api/staff-list", tags=["staff list"])
_Kind = Literal["groups", "dates", "card", "suspended", "erased"]


class StaffList(Body):
    """The fields after `content` are the options of `edgeiris import`."""

    file_name: Annotated[str, Field(max_length=255, description="Its end says whether it is a workbook.")]
    content: Annotated[Base64Bytes, Field(strict=False)]
    encoding: Text = "utf-8-sig"
    sheet: Text = ""
    hidden_rows: Literal["read", "skip"] | None = None
    columns: dict[str, Text | None] = Field(default={}, max_length=500, description="Null sets a heading aside.")
    date_order: Literal["dmy", "mdy"] | None = None
    statuses: dict[Text, Literal["active", "suspended"]] = Field(default={}, max_length=100)
    facility: Text | None = None
    suspend_missing: bool = False
    leavers: int = 0
    allow: list[_Kind] = Field(default=[], description="What the list may give back.")


class PreviewedList(StaffList):
    expect: Annotated[str, Field(min_length=1, max_length=64, description="The `code` of the preview.")]


class ListColumn(BaseModel):
    heading: str
    meaning: str | None = Field(description="A column's name, or `aside`. Null if it is not known.")
    example: str


class ListRow(BaseModel):
    row: str = Field(description="Empty for somebody who has left the list.")
    person: str
    status: str = Field(description="One of added, updated, suspended, unchanged and failed.")
    notes: list[str]
    withheld: list[str] = Field(description="The restrictions that stay, though the list would lift them.")


class ListChanges(BaseModel):
    problem: str | None = Field(default=None, description="Why the list cannot be applied as it is.")
    questions: dict[str, list[str]] = Field(
        default={}, description="The options that would settle something, each with its sheets or wordings."
    )
    columns: list[ListColumn] = []
    remembered: bool = Field(default=False, description="An earlier list had these headings.")
    date_order: str | None = None
    statuses: dict[str, str] = {}
    facility: str | None = None
    counts: dict[str, int] = Field(default={}, description="People, by status.")
    withheld: dict[str, int] = Field(default={}, description="People for whom each value of `allow` would matter.")
    rows: list[ListRow] = Field(default=[], description="Without those of whom there is nothing to say.")
    code: str | None = None


@router.post("/preview")
def preview_staff_list(given: StaffList, caller: Administrator) -> ListChanges:
    """Changes nothing."""
    columns = None
    with caller.database() as database:
        try:
            columns = _columns(database, given)
            return _changes(columns, make_plan(database, _people(columns), _choices(given)))
        except Unclear as unclear:
            return _changes(columns, Plan([], None, unclear))


@router.post("")
def apply_staff_list(given: PreviewedList, caller: Administrator) -> ListChanges:
    """All that the preview showed, or nothing. 409 if it would now do something else."""
    with caller.database() as database:
        columns = _columns(database, given)
        try:
            return _changes(columns, apply_list(database, _people(columns), _choices(given), columns, given.expect))
        except Outdated as error:
            raise HTTPException(409, str(error)) from None


def _columns(database: Database, given: StaffList) -> Columns:
    layout = Layout(**{key: getattr(given, key) for key in vars(Layout()) if key != "consent"})
    name = PurePath(given.file_name).name
    return columns_of(database, name, open_list(name, given.content, layout), layout)


def _people(columns: Columns) -> list[list[Item]]:
    """A browser must not name files on this device."""
    if named := [own.heading for own in columns.columns if own.meaning in IMAGES]:
        cause = f"the column {named[0]!r} names images, which only edgeiris import reads"
        raise Unclear(cause, "set it aside", "columns")
    return people_in(columns)


def _choices(given: StaffList) -> Choices:
    return Choices(given.allow, given.suspend_missing, given.leavers)


def _changes(columns: Columns | None, plan: Plan) -> ListChanges:
    questions: dict[str, dict[str, None]] = {}
    for error in (plan.obstacle, *(step.error for step in plan.steps)):
        if isinstance(error, Unclear) and error.option != "give_back":
            questions.setdefault(error.option, {}).update(dict.fromkeys(error.about))
    changes = ListChanges(
        problem=_cause(plan.obstacle) if plan.obstacle else None,
        questions={option: list(about)[:20] for option, about in questions.items()},
        counts=Counter(step.status for step in plan.steps),
        withheld=Counter(kind for step in plan.steps for kind in withheld_kinds(step)),
        rows=[_row(step) for step in plan.steps if step.withheld or step.status != "unchanged"],
        code=None if plan.obstacle else plan.code,
    )
    if not columns:
        return changes
    said = {key: getattr(columns.layout, key) for key in ("date_order", "statuses", "facility")}
    shown = [ListColumn(**vars(own)) for own in columns.columns]
    return changes.model_copy(update=said | {"columns": shown, "remembered": columns.remembered})


def _row(step: Step) -> ListRow:
    return ListRow(
        row=", ".join(item.place for item in step.items),
        person=step.name,
        status=step.status,
        notes=[_cause(step.error)] if step.error else step.notes(),
        withheld=[] if step.error else list(step.withheld.values()),
    )


def _cause(error: EdgeIrisError) -> str:
    return error.cause if isinstance(error, Unclear) else str(error)
