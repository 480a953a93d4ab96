"""What `edgeiris update` does in the foreground: check and unpack, hand over to systemd, and wait for the outcome."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import sleep

from edgeiris.system.files import folder_lock
from edgeiris_device.update import attempt as attempts
from edgeiris_device.update import release_file, system, watch
from edgeiris_device.update.attempt import Attempt
from edgeiris_device.update.releases import Releases, UpdateError, is_older, name_of, version_of
from edgeiris_device.update.trial import on_gallery

_UNIT, _BOOT_UNIT = f"{system.UPDATER}.service", f"{system.UPDATER}-boot.service"
_ASKED = "it was asked to"


@dataclass(frozen=True)
class Outcome:
    done: bool  # as it was asked
    running: str
    why: str | None = None  # it was not done
    notes: list[str] = field(default_factory=list)


def update(releases: Releases, path: Path, asked: Attempt, older: bool, tell: Callable[[str], None]) -> Outcome:
    old = releases.current()
    with _alone(releases):
        if releases.linked("trial"):
            raise UpdateError("an earlier update has not finished going back; run edgeiris update --rollback")
        with path.open("rb") as file:
            manifest = release_file.read_manifest(file, releases.signers)
            if (new := releases.folder / manifest.id) == old:
                return Outcome(True, name_of(old), notes=["it was installed already"])
            if is_older(manifest.version, version_of(old)) and not older:
                raise UpdateError(
                    f"{path}: {manifest.version} is older than {version_of(old)}, which runs; "
                    "use --rollback, or add --allow-older"
                )
            releases.prune()
            if not new.exists():
                tell(f"unpacking {manifest.version}")
                release_file.unpack(file, manifest, new)
        try:
            system.as_service(releases, new, str(new / "bin/edgeiris"), "update", "--step", "check")
        except UpdateError as error:
            releases.prune()
            raise UpdateError(f"{path}: does not start ({error}); nothing was changed") from None
        attempts.write(releases, replace(asked, build=new.name, release=name_of(new)))
        tell(f"trying {name_of(new)} for up to {asked.within} s; this goes on if you log out")
        return _outcome(releases, new, "start")


def roll_back(releases: Releases, asked: Attempt) -> Outcome:
    current = releases.current()
    if (old := releases.linked("trial")) and system.is_busy(_UNIT):
        attempts.write(releases, replace(attempts.read(releases), by=asked.by, why=_ASKED))
        outcome = _outcome(releases, old, "stop")
        if releases.current() == old or releases.linked("trial"):  # otherwise it passed at that very moment
            return outcome
    with _alone(releases):
        if not (old := releases.linked("trial")):
            if not (old := releases.linked("previous")):
                raise UpdateError(f"there is no earlier release to go back to; {name_of(current)} runs")
            asked = replace(asked, release=name_of(current), why=_ASKED)
            on_gallery(releases, old, "can-return", old, asked)
            attempts.write(releases, asked)
            releases.relink("previous", "trial")
        elif asked.key_file:
            attempts.write(releases, replace(attempts.read(releases), key_file=asked.key_file))
        return _outcome(releases, old, "start")


@contextmanager
def _alone(releases: Releases) -> Iterator[None]:
    busy = UpdateError("another update is under way; wait for it, or end its trial with edgeiris update --rollback")
    with ExitStack() as held:
        try:
            held.enter_context(folder_lock(releases.folder, wait=False))
        except BlockingIOError:
            raise busy from None
        if system.is_busy(_UNIT) or system.is_busy(_BOOT_UNIT):  # they outlive the command that held the lock
            raise busy
        yield


def _outcome(releases: Releases, wanted: Path, verb: str) -> Outcome:
    with suppress(UpdateError):  # the links say how it went
        system.systemctl(verb, _UNIT)
    while system.is_busy(_UNIT):
        sleep(1)
    attempt, running = attempts.read(releases), releases.current()
    troubles = []
    if releases.linked("trial"):
        troubles = ["going back is not finished; mend the cause, then run edgeiris update --rollback"]
    elif releases.config.exists() and not attempt.build and not watch.once_loaded(releases):
        troubles = ["its daemon has not loaded; see journalctl -u edgeiris"]
    why = f"{_UNIT} did not run; see journalctl -u {_UNIT}" if attempt.build else attempt.why
    reached = running == wanted
    return Outcome(reached and not troubles, name_of(running), None if reached else why, attempt.notes + troubles)
