"""model."""

from pathlib import Path

from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    model = add_command(commands, "model", "model.model", "show, install or roll back the model bundle")
    model.add_argument("action", nargs="?", choices=("show", "install", "rollback"), default="show")
    model.add_argument("bundle", nargs="?", type=Path, metavar="BUNDLE")
    model.add_argument("--force", action="store_true", help="even if it cannot read some enrolled eyes")
