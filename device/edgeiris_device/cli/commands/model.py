"""model."""

from argparse import Namespace

from edgeiris.bundle import install
from edgeiris.bundle.bundle import Bundle
from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError
from edgeiris.system.console import complain, progress_bar
from edgeiris_device.cli.commands.opening import open_database, say
from edgeiris_device.daemon.control import read_status


def model(options: Namespace) -> None:
    home = Home.find(options.home)
    if (options.action == "install") != bool(options.bundle):
        raise EdgeIrisError("use: edgeiris model install BUNDLE, edgeiris model rollback, or edgeiris model")
    with progress_bar("deriving templates") as progress:
        if options.action == "install":
            bundle = Bundle.load(options.bundle)
            with open_database(options):  # which announces a new gallery
                install.install(home, bundle, options.key_file, progress, options.force)
        elif options.action == "rollback":
            install.roll_back(home, options.key_file, progress, options.force)
    bundle = Bundle.load(home.bundle_folder())
    fields = {"bundle": bundle.id, "terms": bundle.terms, "provenance": bundle.provenance}
    say(options, fields, f"bundle {bundle.id} is in use. {' '.join(bundle.terms)}")
    if (running := read_status(home.folder)) and running.bundle != bundle.id and options.action != "show":
        complain("the daemon is not running this bundle yet; run systemctl reload edgeiris")
