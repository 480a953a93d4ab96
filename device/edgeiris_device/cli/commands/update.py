"""update. Exits 0 if it did as asked, 1 if it did not, and 2 if it refused to begin."""

import os
from argparse import Namespace
from dataclasses import asdict
from importlib import import_module

from edgeiris.system.console import complain
from edgeiris_device.cli.commands.opening import say
from edgeiris_device.update import request, system, trial
from edgeiris_device.update.attempt import Attempt
from edgeiris_device.update.releases import Releases, UpdateError
from edgeiris_device.update.watch import STEADY_SECONDS

_SHORTEST = STEADY_SECONDS + 20


def update(options: Namespace) -> int:
    if options.step == "check":
        import_module("edgeiris_device.update.gallery")  # the rest of the updater is loaded by now
        return 0
    if os.geteuid():
        raise UpdateError("only root can change the release; run sudo edgeiris update, with any options after that")
    if options.within < _SHORTEST:
        raise UpdateError(f"--within is at least {_SHORTEST}, as a release must stay healthy for {STEADY_SECONDS} s")
    os.umask(0o022)  # the service's user reads what root unpacks
    releases = Releases()
    if options.step:
        _take_step(releases, options.step)
        return 0
    key_file = options.key_file or os.environ.get("EDGEIRIS_KEY_FILE")
    by = f"local:{os.environ.get('SUDO_USER', 'root')}"
    asked = Attempt(within=options.within, by=by, key_file=os.path.abspath(key_file) if key_file else None)
    if options.rollback:
        outcome = request.roll_back(releases, asked)
    else:
        outcome = request.update(releases, options.file, asked, options.allow_older, complain)
    refusal = f"the new release was not kept: {outcome.why}; " if outcome.why else ""
    say(options, asdict(outcome), f"{refusal}edgeiris {outcome.running} runs")
    for note in () if options.json else outcome.notes:
        say(options, {}, note)
    return int(not outcome.done)


def _take_step(releases: Releases, step: str) -> None:
    if step == "try":
        trial.try_release(releases)
    elif step == "compile":
        system.compile_once(releases.current())
    elif step == "finish" or not system.is_busy(f"{system.UPDATER}.service"):
        trial.go_back(releases, booting=step == "boot")
