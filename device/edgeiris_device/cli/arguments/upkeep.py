"""salvage and key."""

from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    add_command(commands, "salvage", "upkeep.salvage", "go on with a gallery that has lost records or changes")
    key = add_command(commands, "key", "upkeep.key", "print one of this device's secret keys")
    key.add_argument("which", choices=("osdp", "gallery"))
    key.add_argument("--unseal", action="store_true", help="print nothing, but take the TPM's seal off its file")
