"""run, unlock, lock and pair-panel."""

import logging
import signal
import time
from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING

from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import actor
from edgeiris.system.console import complain
from edgeiris_device.cli import quick_lock
from edgeiris_device.cli.commands.opening import say
from edgeiris_device.daemon.control import ask
from edgeiris_device.daemon.journal import background_journal
from edgeiris_device.transfer.audit_export import as_text, readable

if TYPE_CHECKING:
    from edgeiris_device.access.clock import Clock
    from edgeiris_device.decision.controller import Decision

_NOT_PAIRED = {
    "timed_out": "the panel set no key in time; check the line, and have it pair with the default key (SCBK-D)",
    "not_stored": "the panel's key could not be stored; free some space, and pair again",
    "stopped": "install mode ended as the daemon was reloaded; pair again",
}


def run(options: Namespace, clock: "Clock | None" = None) -> None:
    from edgeiris_device.daemon.loop import Daemon

    def announce(decision: "Decision") -> None:
        # No name: this goes to the journal, which is not encrypted and which erasing a person does not reach.
        record = readable(decision.record)
        journal.later(partial(say, options, record, as_text(record)))

    for package in ("edgeiris", "edgeiris_device"):
        logging.getLogger(package).setLevel(logging.INFO)
    daemon = Daemon(options.config, Home.find(options.home), announce, options.key_file, clock)
    for number, action in {
        signal.SIGTERM: daemon.stop,
        signal.SIGINT: daemon.stop,
        signal.SIGHUP: daemon.reload,
    }.items():
        signal.signal(number, lambda *_, action=action: action())
    with background_journal() as journal:
        daemon.run()


def unlock(options: Namespace) -> None:
    say(options, ask(Home.find(options.home).folder, "unlock", actor()), "unlocked")


def pair_panel(options: Namespace) -> None:
    home = Home.find(options.home).folder
    ask(home, "pair_panel", actor(), seconds=options.seconds)
    complain(f"install mode is on for {options.seconds} s; have the panel pair with this reader now")
    while not (outcome := ask(home, "panel_pairing")["outcome"]):
        time.sleep(0.2)
    if outcome in _NOT_PAIRED:
        raise EdgeIrisError(_NOT_PAIRED[outcome])
    say(options, {"paired": True}, "the panel has set its key, and install mode is off")


def lock(options: Namespace) -> None:
    quick_lock.lock(options.home and str(options.home), str(options.config), options.json)
