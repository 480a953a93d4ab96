"""doors."""

from edgeiris_device.cli.arguments.shared import Commands


def add_to(commands: Commands) -> None:
    pass
