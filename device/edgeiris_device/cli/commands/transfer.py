"""export, recovery-key and backup."""

from argparse import Namespace

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.destination import refuse_other_content
from edgeiris.storage.people import People
from edgeiris.system.console import progress_bar
from edgeiris.system.files import replacing
from edgeiris_device.cli.commands.opening import open_database, say
from edgeiris_device.transfer import backup as backups


def export(options: Namespace) -> None:
    from edgeiris_device.transfer.person_export import as_archive, as_record

    if (suffix := options.file.suffix.lower()) not in (".zip", ".iir", ".iso"):
        raise EdgeIrisError(f"{options.file}: name a .zip file for all their data, or a .iir file for an ISO record")
    refuse_other_content(options.file, b"PK" if suffix == ".zip" else b"IIR")
    with open_database(options) as database, replacing(options.file, 0o600) as file:
        person = People(database).named(options.person)
        if suffix == ".zip":
            file.write(as_archive(database, person))
        else:
            file.write(as_record(database, person, options.format, options.type))
    say(options, {"person": person.name, "file": str(options.file)}, f"saved {options.file}, which is not encrypted")


def recovery_key(options: Namespace) -> None:
    with open_database(options) as database:
        new = backups.use_recovery_key(database, options.file)
    text = f"backups now open only with the {'new ' * new}key in {options.file}; keep it safe, away from this device"
    say(options, {"file": str(options.file), "new": new}, text)


def backup(options: Namespace) -> None:
    with open_database(options) as database, progress_bar("backing up") as progress:
        size = backups.back_up(database, options.file, progress)
    say(options, {"file": str(options.file), "bytes": size}, f"saved {options.file}, {size / 1e6:,.1f} MB")
