"""The switch to a new release, and the way back. systemd runs both, in the code of the release to go back to."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from time import sleep

from edgeiris_device.update import attempt as attempts
from edgeiris_device.update import system, watch
from edgeiris_device.update.attempt import Attempt
from edgeiris_device.update.releases import Releases, UpdateError, name_of

_TRIES = 4  # at the gallery: the TPM may be late at a boot, and something else may start the daemon
_PAUSE_SECONDS = 5


def on_gallery(releases: Releases, release: Path, step: str, old: Path, attempt: Attempt) -> list[str]:
    """Have `release` take a step of `gallery.py`. `old` is the release that the gallery's copy is for."""
    kept = [own.name for own in map(releases.linked, ("previous", "trial")) if own]
    given = asdict(attempt) | {"old_build": old.name, "old_release": name_of(old), "kept": kept}
    given["config"] = str(releases.config)
    said = system.as_service(releases, release, "-m", "edgeiris_device.update.gallery", step, json.dumps(given))
    return list(json.loads(said.splitlines()[-1]))


def try_release(releases: Releases) -> None:
    """Switch and watch. If `trial` is still there afterwards, however this ends, `go_back` is due."""
    attempt = attempts.read(releases)
    if not attempt.build or releases.linked("trial"):
        return
    old, new = releases.current(), releases.folder / attempt.build
    attempt = replace(attempt, build=None)
    attempts.write(releases, attempt)  # so that starting the unit again tries nothing
    try:
        on_gallery(releases, old, "keep", old, attempt)
        before = watch.once_loaded(releases) if system.is_busy(system.DAEMON) else None
        releases.begin_trial()
        system.systemctl("stop", system.DAEMON)
        system.activate(releases, new)
        system.start_services(new)
        if releases.config.exists():
            watch.await_health(releases, before, attempt.within)
        on_gallery(releases, new, "confirm", old, attempt)
    except (UpdateError, OSError) as error:
        attempts.write(releases, replace(attempt, why=str(error)))
        return
    releases.relink("trial", "previous")
    system.activate(releases, new)  # now with the updater's own units
    on_gallery(releases, new, "tidy", old, attempt)
    releases.prune()


def go_back(releases: Releases, booting: bool = False) -> None:
    """Each step may be taken twice, so after a power cut it begins again. At a boot the daemon waits for it."""
    if not (old := releases.linked("trial")):
        return
    attempt = attempts.read(releases)
    try:
        for tries_left in reversed(range(_TRIES)):
            try:
                if not booting:
                    system.systemctl("stop", system.DAEMON)
                system.activate(releases, old)
                system.lock_door(old)
                notes = on_gallery(releases, old, "return", old, attempt)
                break
            except (UpdateError, OSError) as error:
                if not tries_left:
                    _tell(releases, attempt, [f"going back failed: {error}"])
                    raise
                sleep(_PAUSE_SECONDS)
        _tell(releases, attempt, notes)
        releases.relink("trial", None)
    finally:
        with suppress(UpdateError):  # systemd starts nothing while it shuts down
            system.start_services(old)
    system.activate(releases, old)
    on_gallery(releases, old, "tidy", old, attempt)


def _tell(releases: Releases, attempt: Attempt, notes: list[str]) -> None:
    with suppress(OSError):  # a full disk must not bar the way back
        attempts.write(releases, replace(attempt, notes=notes))
