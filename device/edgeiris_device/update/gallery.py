"""An update's work on the gallery. It runs as the daemon's user, in the release that can open the gallery.

One release's updater starts another's copy of this, so no step or field is ever renamed. It prints a list of notes.
"""

import json
import sys
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, fields
from pathlib import Path

from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError, GalleryError
from edgeiris.storage.audit import AuditLog, acting_as
from edgeiris.storage.copies import Copies, census, duplicate, swap_in, tidy
from edgeiris.storage.damage import damage_in
from edgeiris.storage.database import FILE_NAME, Database, adopt, root_of
from edgeiris.storage.erasures import Erasures
from edgeiris.storage.keys import KEY_NAME, Vault, named_key_file, read_key
from edgeiris.storage.witness import Reached, Witness
from edgeiris.system.files import flush, scratch
from edgeiris_device.access.site import RESTORED, Site
from edgeiris_device.daemon.systemd import only_daemon
from edgeiris_device.transfer.carry_over import carry_over
from edgeiris_device.transfer.replaced import Replaced, open_replaced

_CHECK = "check suspensions, erasures, dates, groups, lockdown, accounts and tokens"


@dataclass(frozen=True)
class Task:
    home: Path
    key_file: Path | None
    release: str  # the name of the one that is tried, or left
    old_release: str
    old_build: str
    kept: list[str]  # the builds that can still be gone back to
    why: str
    config: str

    @property
    def key(self) -> Path:
        return named_key_file(self.key_file) or self.home / KEY_NAME

    @property
    def copies(self) -> Copies:
        return Copies(self.home, self.key)

    @property
    def copy(self) -> Path | None:
        folder = self.copies.before_update(self.old_build)
        return folder if (folder / FILE_NAME).exists() else None


def keep(task: Task) -> None:
    with closing(Database(task.home, task.key_file)) as database:
        AuditLog(database).change("update_begun", release=task.release, old_release=task.old_release)
        database.copies.keep_before_update(task.old_build)


def confirm(task: Task) -> None:
    """A daemon can look well on a gallery that has lost everybody."""
    with closing(Database(task.home, task.key_file, create=False)) as database:
        if task.copy and (missing := _missing(database, task.copy)):
            raise GalleryError(_loss(missing))
        AuditLog(database).append("updated", release=task.release)


def drop_copies(task: Task) -> None:
    task.copies.drop_before_updates(but=task.kept)


def can_return(task: Task) -> None:
    """Raises where `go_back` would have no gallery to give, or this release's daemon could not start."""
    from edgeiris_device.config.terminal import read_config  # it loads every kind of hardware

    if Path(task.config).exists():
        try:
            read_config(Path(task.config))
        except EdgeIrisError as error:
            raise EdgeIrisError(f"{task.old_release} cannot read the config, so nothing was changed: {error}") from None
    read_key(task.key)
    if not task.copy:
        try:
            Database(task.home, task.key_file, create=False).close()
        except GalleryError as error:
            problem = str(error).split("; ")[0]
            raise GalleryError(f"{problem}, and no copy was kept for {task.old_release}; nothing was changed") from None


def go_back(task: Task) -> list[str]:
    """Keep the gallery if it is sound. Otherwise put the copy in its place, with what was taken away since."""
    with only_daemon(task.home), ExitStack() as drafted:
        tidy(task.home)
        with ExitStack() as opened:
            if not (copy := task.copy):
                return _go_on_with(opened.enter_context(closing(Database(task.home, task.key_file))), task)
            key = read_key(task.key)  # first, or a TPM that is not ready would look like a damaged gallery
            root = root_of(copy, key)
            reached = _witnessed(task.home, root)
            replaced, problem = open_replaced(task.home, task.key_file, opened)
            faults = _faults(replaced, copy) if replaced else [problem or "it is gone"]
            if replaced and not faults:
                return _go_on_with(replaced.database, task)
            task.copies.drop_before_upgrade()  # for its room
            draft = drafted.enter_context(scratch(task.home))
            duplicate(copy, draft)
            adopt(draft, root, key)
            earlier = opened.enter_context(closing(Database(draft, task.key)))
            if replaced and {*faults} <= {*damage_in(earlier)}:  # the new release is not to blame
                return _go_on_with(replaced.database, task)
            notes = _bring_up_to_date(earlier, replaced, reached) + _go_on_with(earlier, task, "put back")
        flush(draft / FILE_NAME)
        aside = swap_in(draft, task.home)
    left = [f"the new release's gallery is in {aside}, to delete once all is well"] * bool(aside)
    return [f"the gallery is back as it was before the update, because {faults[0].split('; ')[0]}", *notes, *left]


def _go_on_with(database: Database, task: Task, gallery: str = "kept") -> list[str]:
    with suppress(GalleryError):  # a full disk must not bar the way back
        AuditLog(database).change(
            "rolled_back", release=task.release, old_release=task.old_release, reason=task.why, gallery=gallery
        )
    return list(filter(None, [Site(database).closed()]))


def _faults(replaced: Replaced, copy: Path) -> list[str]:
    """Why this release cannot go on with it."""
    if replaced.database.is_of_later_format():
        return ["the new release changed its format"]
    if replaced.unread:
        return [f"{what} could not be read" for what in replaced.unread]
    faults = damage_in(replaced.database)
    try:
        missing = _missing(replaced.database, copy)
    except GalleryError as error:
        return [str(error), *faults]
    return [_loss(missing), *faults] if missing else faults


def _missing(database: Database, copy: Path) -> set[str]:
    """The ids of those who are gone since the copy, or have an eye gone, with nothing to account for it."""
    before, last = census(copy)
    erased = set(Erasures(database).all())
    if Site(database).fleet_role():  # where a record may go with its last eye
        before -= {(person, None) for person, _ in erased}
    gone = before - census(database.path.parent)[0] - erased
    missing = {person for person, _ in gone if (person, None) not in erased}
    # A restore, and distrust of a kiosk, take people away without erasing them.
    later = AuditLog(database).records(beyond=last) if missing else ()
    return set() if any(own["event"] == "restored" or own.get("undone") for own in later) else missing


def _loss(missing: set[str]) -> str:
    return f"the gallery had lost people or eyes that nobody erased ({len(missing):,})"


def _witnessed(home: Path, root: bytes) -> Reached | None:
    with closing(Witness(home, Vault(root))) as witness:
        return witness.read()


def _bring_up_to_date(earlier: Database, replaced: Replaced | None, reached: Reached | None) -> list[str]:
    audit, site = AuditLog(earlier), Site(earlier)
    last, was_waiting = audit.last(), site.restored()
    if replaced:
        _note_gaps(replaced, earlier, last)
    kept, complete = carry_over(earlier, replaced, time.time(), enrolments=True)
    # The witness shows whether anybody changed anything since the copy, even where the gallery cannot.
    complete |= reached is not None and 0 < reached.change <= last
    earlier.set_setting(RESTORED, (replaced.restored if replaced else was_waiting) if complete else time.time())
    unread = ", ".join(replaced.unread or ["what a restore changed"]) if replaced else "anything"
    doubt = f"of the new release's gallery, it could not read {unread}, so a revocation may be missing; {_CHECK}"
    return [f"kept {phrase}" for phrase in kept] + [doubt] * (not complete)


def _note_gaps(replaced: Replaced, earlier: Database, last: int) -> None:
    """What is missing from a gallery reads as if it had never been there, though it may have been a revocation."""
    if replaced.member and not Site(earlier).fleet_role():
        replaced.note_unread("the site that it has joined since")
    edited = {record.get("person") for record in replaced.audit_records(beyond=last) if record["event"] == "edited"}
    erased = {person for person, side in replaced.erasures if not side}
    if (edited - replaced.people.keys() - erased) & {person for person, _ in census(earlier.path.parent)[0]}:
        replaced.note_unread("the later limits of somebody whom it lost")
    if replaced.has_lost_records(beyond=last):
        replaced.note_unread("some audit records")


STEPS = {"keep": keep, "confirm": confirm, "tidy": drop_copies, "can-return": can_return, "return": go_back}


def take(step: str, given: str, home: Path) -> list[str]:
    said = json.loads(given)
    said |= {"home": home, "key_file": said["key_file"] and Path(said["key_file"])}
    with acting_as(said["by"]):
        return STEPS[step](Task(**{own.name: said[own.name] for own in fields(Task)})) or []


if __name__ == "__main__":
    try:
        print(json.dumps(take(sys.argv[1], sys.argv[2], Home.find().folder)))
    except (EdgeIrisError, OSError) as error:
        sys.exit(str(error))
