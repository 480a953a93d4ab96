"""update."""

import argparse
from pathlib import Path

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    update = add_command(commands, "update", "update.update", "try a signed release, and go back if it is not healthy")
    what = update.add_mutually_exclusive_group(required=True)
    what.add_argument("file", type=Path, nargs="?", metavar="FILE")
    what.add_argument("--rollback", action="store_true", help="go back to the release before this one")
    # For the units, and for other releases, so none of these is ever renamed.
    what.add_argument("--step", choices=("check", "try", "finish", "boot", "compile"), help=argparse.SUPPRESS)
    update.add_argument(
        "--within", type=positive, default=600, metavar="SECONDS", help="to prove healthy in (default: %(default)s)"
    )
    update.add_argument("--allow-older", action="store_true", help="than the release that runs")
