"""Unlock one door, lock it down, or lift that: as the desk orders it, and as the door carries it out."""

from contextlib import suppress
from typing import Literal

from pydantic import BaseModel

from edgeiris.errors import EdgeIrisError, GalleryError
from edgeiris.storage.audit import AuditLog, acting_as, actor
from edgeiris.storage.database import Database
from edgeiris_device.access.site import Site
from edgeiris_device.daemon.control import NoDaemon, Refused, ask, read_status
from edgeiris_device.fleet.doors import edits
from edgeiris_device.fleet.doors.register import contacts
from edgeiris_device.fleet.doors.settings import kiosk_member
from edgeiris_device.fleet.doors.state import Answer
from edgeiris_device.hardware.errors import DeviceError

Action = Literal["unlock", "lockdown", "lift"]
_DONE = {"unlock": "is unlocked", "lockdown": "is locked down", "lift": "is out of its lockdown"}
_UNDONE = {"unlock": "unlocked", "lockdown": "locked down", "lift": "taken out of lockdown"}


class Command(BaseModel, frozen=True):
    id: str
    door: str
    action: Action
    challenge: str  # the door's own, which it honours briefly and once. No clock but its monotonic one is involved
    by: str


def order(database: Database, door: str, action: Action) -> Answer:
    """At a kiosk. A lockdown that the door does not confirm waits for it; nothing that opens a door ever waits."""
    member, audit = kiosk_member(database), AuditLog(database)
    audit.change("door_command", device=door, action=action)
    if withdrawn := action == "lift" and bool(edits.lockdown_orders(edits.held_edits(database, member), door)):
        edits.write(database, member, door, lockdown=False)
    if door == member.id:
        answer = carry_out(database, action, actor())
    elif (contact := contacts(database).get(door)) and contact.earlier_release:
        answer = Answer(outcome="refused", reason="its release takes no commands; do it at the door, or upgrade it")
    else:
        answer = _send(database, door, action)
        if action == "lockdown" and answer.outcome != "done":
            edits.write(database, member, door, lockdown=True)
            answer = Answer(outcome="queued", reason=answer.reason)
    if withdrawn and answer.outcome != "done":
        answer = Answer(outcome=answer.outcome, reason=f"{answer.reason}; the order that waited for it is withdrawn")
    with suppress(GalleryError):  # whoever asked must hear of a door that has opened
        audit.change("door_answer", device=door, action=action, outcome=answer.outcome, reason=answer.reason)
    return answer


def in_words(name: str, action: Action, answer: Answer) -> str:
    undone = _UNDONE[action]
    text = {
        "done": f"{name} {_DONE[action]}",
        "refused": f"{name} was not {undone}",
        "failed": f"{name} was not {undone}",
        "unreachable": f"{name} was not {undone}",
        "unknown": f"{name} may or may not have been {undone}",
        "queued": f"{name} will lock down when the broker or a stick next reaches it, and has not confirmed it yet",
    }[answer.outcome]
    return f"{text}: {answer.reason}" if answer.reason and answer.outcome != "queued" else text


def carry_out(database: Database, action: Action, by: str) -> Answer:
    """At the door."""
    site = Site(database)
    try:
        if action == "unlock":
            ask(database.path.parent, "unlock", by)
            return Answer(outcome="done")
        with acting_as(by):
            site.set_lockdown(action == "lockdown")
        return Answer(outcome="done", reason="the site's goes on" * (action == "lift" and site.lockdown()))
    except Refused as error:
        return refuse(database, action, by, str(error))
    except (DeviceError, GalleryError) as error:
        return Answer(outcome="failed", reason=str(error))
    except EdgeIrisError as error:
        return Answer(outcome="unknown", reason=str(error))


def refuse(database: Database, action: Action, by: str, reason: str) -> Answer:
    with suppress(GalleryError):  # which may be the very reason
        AuditLog(database).append("command_refused", action=action, reason=reason, by=by)
    return Answer(outcome="refused", reason=reason)


def _send(database: Database, door: str, action: Action) -> Answer:
    """It is the kiosk's daemon that has the broker."""
    home = database.path.parent
    if not read_status(home):
        return Answer(outcome="unreachable", reason="this kiosk's daemon is not running")
    try:
        return Answer(**ask(home, "door_command", actor(), door=door, order=action))
    except Refused as error:
        return Answer(outcome="unreachable", reason=str(error))
    except EdgeIrisError as error:
        stopped = isinstance(error, NoDaemon)
        return Answer(outcome="unknown", reason="this kiosk's daemon stopped meanwhile" if stopped else str(error))
