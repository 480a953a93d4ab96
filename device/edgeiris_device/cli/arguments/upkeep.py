"""salvage, key and support."""

from pathlib import Path

from edgeiris_device.cli.arguments.shared import DEFAULT_CONFIG, Commands, add_command


def add_to(commands: Commands) -> None:
    add_command(commands, "salvage", "upkeep.salvage", "go on with a gallery that has lost records or changes")
    key = add_command(commands, "key", "upkeep.key", "print one of this device's secret keys")
    key.add_argument("which", choices=("osdp", "gallery"))
    key.add_argument("--unseal", action="store_true", help="print nothing, but take the TPM's seal off its file")

    summary = "save versions, config, health and logs in one file, with no name, key or eye"
    support = add_command(commands, "support", "upkeep.support", summary)
    support.add_argument(
        "file", type=Path, nargs="?", default=Path(), metavar="FILE", help="a new ZIP file, or a folder"
    )
    support.add_argument("--config", type=Path, default=DEFAULT_CONFIG, help=f"default: {DEFAULT_CONFIG}")
