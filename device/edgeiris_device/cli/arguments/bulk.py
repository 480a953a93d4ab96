"""import."""

from argparse import ArgumentTypeError
from pathlib import Path

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.recognition import OVERRIDE_HELP
from edgeiris_device.cli.arguments.shared import Commands, add_command

_KINDS = ("groups", "dates", "card", "suspended", "erased")  # as in access/unasked.py, which is slow to import


def add_to(commands: Commands) -> None:
    bulk = add_command(commands, "import", "bulk.bulk", "add or update many people from a list, or enrol a folder")
    bulk.add_argument("source", type=Path, metavar="LIST_OR_FOLDER", help="a CSV or .xlsx file needs no images")
    bulk.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")
    bulk.add_argument("--expect", metavar="CODE", help="change nothing unless it is what that dry run showed")
    bulk.add_argument("--report", type=Path, metavar="FILE.csv", help="also save each row's outcome")
    bulk.add_argument("--encoding", default="utf-8-sig", help="of the CSV file, such as cp1252 (default: UTF-8)")
    bulk.add_argument("--sheet", default="", metavar="NAME", help="of the workbook, where several hold a list")
    bulk.add_argument("--hidden-rows", choices=("read", "skip"), help="of the workbook, where it has any")
    for flag, metavar, kind, summary in (
        ("--column", "HEADING=COLUMN", _meaning, "what a heading stands for, such as 'Valid thru=valid_until'"),
        ("--ignore", "HEADING", str, "set this column aside"),
        ("--status", "WORDING=MEANING", _status, "whether a status means active or suspended"),
        ("--consent", "WORDING", str, "wording in the consent column that means yes"),
    ):
        bulk.add_argument(flag, metavar=metavar, type=kind, action="append", default=[], help=f"{summary}; repeatable")
    bulk.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read a date such as 01/02/2027")
    bulk.add_argument("--facility", metavar="[BITS:]CODE", help="the site's, for bare badge numbers; it is stored")
    bulk.add_argument("--suspend-missing", action="store_true", help="suspend the employees who are not on the list")
    bulk.add_argument("--leavers", type=positive, default=0, metavar="N", help="allow that many, if it is over a tenth")
    bulk.add_argument("--override", action="store_true", help=OVERRIDE_HELP)
    summary = "let the list lift restrictions, and bring back who was erased"
    bulk.add_argument("--give-back", action="store_true", help=summary)
    bulk.add_argument("--allow", choices=_KINDS, action="append", default=[], help="give back only this; repeatable")
    bulk.add_argument("--backend", default="cpu", help="auto, tensorrt, cpu or classic (default: cpu)")
    bulk.add_argument("--threads", type=positive)


def _meaning(text: str) -> tuple[str, str]:
    heading, _, column = text.rpartition("=")
    if not heading or not column:
        raise ArgumentTypeError(f"write {text!r} as HEADING=COLUMN")
    return heading, column


def _status(text: str) -> tuple[str, str]:
    wording, _, meaning = text.rpartition("=")
    if not wording or meaning not in ("active", "suspended"):
        raise ArgumentTypeError(f"write {text!r} as WORDING=active or WORDING=suspended")
    return wording, meaning
