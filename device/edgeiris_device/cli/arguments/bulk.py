"""import."""

from argparse import ArgumentTypeError
from pathlib import Path

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.recognition import OVERRIDE_HELP
from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    bulk = add_command(commands, "import", "bulk.bulk", "enrol many people from a folder or a CSV file")
    bulk.add_argument("source", type=Path, metavar="FOLDER_OR_CSV")
    bulk.add_argument("--report", type=Path, metavar="FILE.csv", help="also save each row's outcome")
    bulk.add_argument("--encoding", default="utf-8-sig", help="of the CSV file, such as cp1252 (default: UTF-8)")
    for flag, metavar, kind, summary in (
        ("--column", "HEADING=COLUMN", _meaning, "what a heading stands for, such as 'Expiry Date=valid_until'"),
        ("--ignore", "HEADING", str, "set this column aside"),
        ("--consent", "WORDING", str, "wording in the consent column that means yes"),
    ):
        bulk.add_argument(flag, metavar=metavar, type=kind, action="append", default=[], help=f"{summary}; repeatable")
    bulk.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read a date such as 01/02/2027")
    bulk.add_argument("--override", action="store_true", help=OVERRIDE_HELP)
    bulk.add_argument(
        "--give-back", action="store_true", help="let the list lift restrictions, and bring back who was erased"
    )
    bulk.add_argument("--backend", default="cpu", help="auto, tensorrt, cpu or classic (default: cpu)")
    bulk.add_argument("--threads", type=positive)


def _meaning(text: str) -> tuple[str, str]:
    heading, _, column = text.rpartition("=")
    if not heading or not column:
        raise ArgumentTypeError(f"write {text!r} as HEADING=COLUMN")
    return heading, column
