"""restore."""

from pathlib import Path

from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    restore = add_command(commands, "restore", "restore.restore", "put a backup onto this device")
    restore.add_argument("file", type=Path, metavar="FILE")
    restore.add_argument("--recovery-key", type=Path, required=True, metavar="FILE")
    restore.add_argument("--replace", action="store_true", help="even though people are enrolled here")
