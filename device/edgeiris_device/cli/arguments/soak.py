"""soak."""

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    soak = add_command(commands, "soak", "soak.soak", "run a simulated door for long, with faults")
    soak.add_argument("--frames", type=positive, default=200_000)
    soak.add_argument("--faults", type=positive, default=200)
    soak.add_argument("--people", type=positive, default=1000)
