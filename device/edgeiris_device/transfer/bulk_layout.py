"""What the operator says about a list, where the list cannot; and what is remembered of that."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.tables import spelling
from edgeiris.storage.database import Database
from edgeiris.storage.settings import Setting

Remembered = Mapping[str, dict[str, Any]]  # by the `signature` of a list's headings
REMEMBERED = Setting[Remembered]("list-layouts", {})
_MOST_REMEMBERED = 20


@dataclass(frozen=True)
class Layout:
    encoding: str = "utf-8-sig"
    columns: Mapping[str, str | None] = field(default_factory=dict)  # by heading; None sets it aside
    consent: Collection[str] = ()  # wordings that mean yes
    date_order: str | None = None  # dmy or mdy
    statuses: Mapping[str, str] = field(default_factory=dict)  # by wording: active or suspended
    facility: str | None = None  # BITS:FACILITY
    sheet: str = ""
    hidden_rows: str | None = None  # read or skip


class Unclear(EdgeIrisError):
    """Something that a field of the `Layout` settles. A command names its option, and a page shows its own control."""

    def __init__(self, cause: str, advice: str, option: str, about: Sequence[str] = ()) -> None:
        super().__init__(f"{cause}; {advice}")
        self.cause = cause
        self.option = option
        self.about = about  # the sheets to choose from, or the wording that is not known


def heading_key(heading: str) -> str:
    """`FirstName` and `first name` have one key, and so have `Badge #` and `Badge no.`."""
    return spelling(heading.replace("#", "no")).replace("_", "") or heading


def signature(headings: Sequence[str]) -> str:
    """The same in whatever order the headings stand, unless some can be told apart only by their place."""
    keys = [heading_key(heading) for heading in headings]
    while keys and not keys[-1]:
        keys.pop()
    return " ".join(sorted(keys) if all(keys) and len(set(keys)) == len(keys) else keys)


def recalled(layout: Layout, earlier: Mapping[str, Any]) -> Layout:
    """What is said now counts for more than what was said of an earlier list."""
    columns = {heading_key(heading): meaning for heading, meaning in layout.columns.items()}
    taken = set(filter(None, columns.values()))
    return replace(
        layout,
        columns={key: own for key, own in earlier.get("columns", {}).items() if own not in taken} | columns,
        date_order=layout.date_order or earlier.get("date_order"),
        statuses={**earlier.get("statuses", {}), **layout.statuses},
    )


def remember(database: Database, headings: str, layout: Layout) -> None:
    """Consent and the encoding are asked each time, as a wrong answer would not show in the preview."""
    said = {"columns": dict(layout.columns), "date_order": layout.date_order, "statuses": dict(layout.statuses)}
    known = database.setting(REMEMBERED)
    if any(said.values()) and known.get(headings) != said:
        others = [(key, own) for key, own in known.items() if key != headings]
        database.set_setting(REMEMBERED, dict([*others, (headings, said)][-_MOST_REMEMBERED:]))
