"""restore."""

from argparse import Namespace

from edgeiris.bundle.home import Home
from edgeiris.system.console import complain, printable, progress_bar
from edgeiris_device.cli.commands.opening import say
from edgeiris_device.transfer import restore as restoring


def restore(options: Namespace) -> None:
    with progress_bar("restoring") as progress:
        home = Home.find(options.home)
        done = restoring.restore(options.file, options.recovery_key, home, options.key_file, options.replace, progress)
    old = done.set_aside
    note = f"; what was here is in {old}, to delete once all is well" if old else ""
    fields = {"people": done.people, "set_aside": old and str(old), "kept": done.kept, "warnings": done.warnings}
    say(options, fields, f"restored a gallery of {done.people:,}{note}")
    for line in () if options.json else done.kept:
        print(printable(f"kept {line}"))
    for warning in done.warnings:
        complain(warning)
