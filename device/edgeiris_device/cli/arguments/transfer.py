"""export, recovery-key and backup."""

from pathlib import Path

from edgeiris_device.cli.arguments.shared import Commands, add_command


def add_to(commands: Commands) -> None:
    export = add_command(
        commands, "export", "transfer.export", "save all about one person, or their eyes as an ISO record"
    )
    export.add_argument("person", metavar="PERSON")
    export.add_argument("file", type=Path, metavar="FILE.zip|FILE.iir|DIR")
    export.add_argument("--one-per-image", action="store_true", help="save an ISO record for each image, in a new DIR")
    export.add_argument("--format", choices=("png", "jpeg2000", "raw"), default="png", help="of a record's images")
    export.add_argument("--type", choices=("uncropped", "cropped", "masked"), default="uncropped")

    key = add_command(commands, "recovery-key", "transfer.recovery_key", "make, or take up, the key that opens backups")
    backup = add_command(commands, "backup", "transfer.backup", "save this device's state under the recovery key")
    for command in (key, backup):
        command.add_argument("file", type=Path, metavar="FILE")
    key.add_argument("--for-age", type=Path, metavar="NEW_FILE", help="only copy it, in the form that age reads")
