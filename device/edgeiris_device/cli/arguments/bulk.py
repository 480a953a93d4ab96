"""import."""

from pathlib import Path

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    bulk = add_command(commands, "import", "bulk.bulk", "enrol many people from a folder or a CSV file")
    bulk.add_argument("source", type=Path, metavar="FOLDER_OR_CSV")
    bulk.add_argument("--report", type=Path, metavar="FILE.csv", help="also save each row's outcome")
    bulk.add_argument("--encoding", default="utf-8-sig", help="of the CSV file, such as cp1252 (default: UTF-8)")
    bulk.add_argument("--backend", default="cpu", help="auto, tensorrt, cpu or classic (default: cpu)")
    bulk.add_argument("--threads", type=positive)
