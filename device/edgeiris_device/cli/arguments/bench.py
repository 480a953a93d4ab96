"""bench."""

from edgeiris.system.console import positive
from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    bench = add_command(commands, "bench", "bench.bench", "time each stage on each back end")
    bench.add_argument("--repeats", type=positive, default=200)
    bench.add_argument("--templates", type=positive, default=10_000, help="in the gallery that is screened")
