"""export, recovery-key and backup."""

from argparse import Namespace

from edgeiris.errors import EdgeIrisError
from edgeiris.formats.destination import refuse_other_content
from edgeiris.storage.people import People
from edgeiris.system.console import complain, progress_bar
from edgeiris.system.files import replacing
from edgeiris_device.cli.commands.opening import open_database, say


def export(options: Namespace) -> None:
    from edgeiris_device.transfer.person_export import as_archive, as_record

    if options.one_per_image:
        _export_one_per_image(options)
        return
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


def _export_one_per_image(options: Namespace) -> None:
    from edgeiris_device.transfer.person_export import save_one_per_image

    if options.file.suffix.lower() in (".zip", ".iir", ".iso"):
        raise EdgeIrisError(f"{options.file}: --one-per-image saves several files; name a new folder for them")
    with open_database(options) as database:
        person = People(database).named(options.person)
        paths = save_one_per_image(database, person, options.file, options.format, options.type)
    for path in paths:
        say(options, {"person": person.name, "file": str(path)}, f"saved {path}, which is not encrypted")


def recovery_key(options: Namespace) -> None:
    from edgeiris_device.transfer.recovery_key import save_for_age, take_up

    if options.for_age:
        save_for_age(options.file, options.for_age)
        say(options, {"file": str(options.for_age)}, f"saved {options.for_age}; keep it as safe as {options.file}")
        return
    with open_database(options) as database:
        new = take_up(database, options.file)
    text = f"backups now open only with the {'new ' * new}key in {options.file}; keep it safe, away from this device"
    say(options, {"file": str(options.file), "new": new}, text)


def backup(options: Namespace) -> int:
    from edgeiris_device.transfer.backup import back_up

    with open_database(options) as database, progress_bar("backing up") as progress:
        made = back_up(database, options.file, progress)
    for problem in made.damage:
        complain(f"edgeiris: {problem}")
    text = f"saved {made.path}, {made.size / 1e6:,.1f} MB{', with that damage in it' * bool(made.damage)}"
    text += f"; {options.file} is as it was" * (made.path != options.file)
    say(options, {"file": str(made.path), "bytes": made.size, "damage": made.damage}, text)
    return 2 * bool(made.damage)
