"""restore."""

from argparse import Namespace

from edgeiris.bundle.home import Home
from edgeiris.system.console import progress_bar
from edgeiris_device.cli.commands.opening import say
from edgeiris_device.transfer import restore as restoring


def restore(options: Namespace) -> None:
    with progress_bar("restoring") as progress:
        home = Home.find(options.home)
        people, old = restoring.restore(
            options.file, options.recovery_key, home, options.key_file, options.replace, progress
        )
    note = f"; what was here is in {old}, to delete once all is well" if old else ""
    say(options, {"people": people, "set_aside": old and str(old)}, f"restored a gallery of {people:,}{note}")
