"""salvage, key and support."""

import sys
from argparse import Namespace
from contextlib import closing

from edgeiris.bundle.home import Home
from edgeiris.storage.database import Database
from edgeiris.storage.keys import unseal_in_place, unsealed
from edgeiris.storage.runs import count, described
from edgeiris_device.access.salvage import accept_loss
from edgeiris_device.cli.commands.opening import say
from edgeiris_device.fleet.logs.keeping import write_off_losses


def salvage(options: Namespace) -> None:
    with closing(Database(Home.find(options.home).folder, options.key_file, create=False, salvaging=True)) as database:
        loss = accept_loss(database)
        copied = write_off_losses(database)
    text = f"wrote off {described(loss.records)} of the audit log" if loss.records else "nothing was lost"
    if copied:
        written_off = f"wrote off {copied:,} copied records, which the other devices send again if they have them"
        text = f"{text}, and {written_off}" if loss.records else written_off
    if loss.locked_down:
        text += (
            f". Changes made after {loss.kept_until or 'the beginning'} were lost, so this device is locked down. Make "
            "again every suspension, erasure and other restriction since then, check the accounts and tokens, and then "
            "run edgeiris lockdown off"
        )
    fields = {"records": count(loss.records), "lockdown": loss.locked_down, "kept_until": loss.kept_until}
    say(options, fields | ({"copied_records": copied} if copied else {}), text)


def key(options: Namespace) -> None:
    path = Home.find(options.home).folder / f"{options.which}.key"
    if options.unseal:
        unseal_in_place(path)
        say(options, {"file": str(path)}, f"{path} is not sealed, until the daemon next starts with a TPM")
    else:
        sys.stdout.buffer.write(unsealed(path))


def support(options: Namespace) -> None:
    from edgeiris_device.cli.support.archive import save_support_file

    path = save_support_file(options.file, Home.find(options.home), options.key_file, options.config)
    say(options, {"file": str(path)}, f"saved {path}; it is a ZIP file of plain text, which you can read first")
