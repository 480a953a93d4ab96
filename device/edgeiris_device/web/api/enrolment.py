"""Guided enrolment at this device's camera. The door does not open meanwhile."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path
from pydantic import BaseModel, Field

from edgeiris.storage.audit import acting_as
from edgeiris_device.access.consent import consent
from edgeiris_device.web.api.bodies import AccessFields, Text
from edgeiris_device.web.callers import Caller, Operator, require

router = APIRouter(prefix="/api/enrolment", tags=["enrolment"])
_Id = Annotated[str, Path(max_length=64)]


class NewEnrolment(AccessFields):
    name: Text
    consent: bool = Field(description="The person has agreed to the wording that GET /api/site gives.")
    existing: bool = Field(default=False, description="Add images to the person of this name. No access changes.")
    override: bool = Field(
        default=False, description="An administrator vouches for them, so no enrolled eye need match. It is recorded."
    )
    replace: Literal["left", "right"] | None = Field(
        default=None, description="With `existing`: this eye's images are erased as the new ones are stored."
    )


class TakenEye(BaseModel):
    eye: Literal["left", "right"]
    picture: str = Field(description="JPEG, base 64.")
    matched: bool = Field(description="It matches the same eye of the known person. If not, it is new.")


class EnrolmentState(BaseModel):
    id: str
    name: str
    stage: Literal["left", "right", "both", "test", "confirm", "done", "failed"] = Field(
        description="It starts as left, and becomes both once the camera shows two eyes."
    )
    advice: str | None = Field(description="What to tell the person; see docs/quality.md.")
    captured: int = Field(description="Frames of this stage so far, of `wanted`.")
    wanted: int
    may_skip: bool
    to_test: list[str] = Field(default=[], description="During the test, the eyes of which it takes any one.")
    taken: list[TakenEye] = Field(description="What would be stored, for the operator to confirm.")
    problem: str | None = Field(description="Why it failed.")
    person: str | None = Field(description="The id, once done.")
    eyes: list[str] = Field(description="Those that were stored, once done.")
    score: float | None = Field(description="Of the test recognition.")
    preview: str | None = Field(
        description="The camera's view with each iris outlined, or the frame that passed the test: JPEG, base 64."
    )


@router.post("", status_code=201)
def start_enrolment(new: NewEnrolment, caller: Operator) -> EnrolmentState:
    """It belongs to this login or token, and nothing is stored until that confirms it. 409 while another is watched."""
    if not new.consent:
        raise HTTPException(400, "nobody is enrolled without their consent")
    if new.override:
        require(caller, "administrator")
    if new.existing and new.changes():
        raise HTTPException(400, "adding images changes nobody's access; use PATCH /api/people/ID for that")
    if new.replace and not new.existing:
        raise HTTPException(400, "only somebody who is enrolled has an eye to replace; give existing too")
    with acting_as(caller.label):
        details = new.changes() | {"consent": consent(caller.terminal.config.consent)}
    how = {"existing": new.existing, "override": new.override, "replacing": new.replace}
    return _order(caller, "enrol", name=new.name, details=details, **how)


@router.delete("", status_code=204)
def cancel_any_enrolment(caller: Operator) -> None:
    """Free the camera, whoever has it."""
    caller.terminal.order("cancel_any", caller.label)


@router.get("/{enrolment_id}")
def show_enrolment(enrolment_id: _Id, caller: Operator) -> EnrolmentState:
    """Poll this. The capture pauses 3 s after the last call, and the enrolment is dropped after 15 s."""
    return _state(caller.terminal.watch("enrolment", id=enrolment_id, owner=caller.owner))


@router.post("/{enrolment_id}/skip")
def skip_eye(enrolment_id: _Id, caller: Operator) -> EnrolmentState:
    """Go on without the eye that is being asked for."""
    return _order(caller, "skip", id=enrolment_id)


@router.post("/{enrolment_id}/confirm")
def confirm_enrolment(enrolment_id: _Id, caller: Operator) -> EnrolmentState:
    """Store the eyes in `taken`, once the operator has seen them. The stage says if it worked. Safe to repeat."""
    return _order(caller, "confirm", id=enrolment_id)


@router.delete("/{enrolment_id}", status_code=204)
def cancel_enrolment(enrolment_id: _Id, caller: Operator) -> None:
    """409 if it was confirmed and stored already."""
    if (state := _order(caller, "cancel", id=enrolment_id)).stage == "done":
        raise HTTPException(409, f"{state.name!r} was stored already")


def _order(caller: Caller, action: str, **given: object) -> EnrolmentState:
    return _state(caller.terminal.order(action, caller.label, owner=caller.owner, **given))


def _state(answer: dict[str, Any]) -> EnrolmentState:
    if not answer:
        raise HTTPException(404, "this login has no enrolment with that id")
    if "busy" in answer:
        raise HTTPException(409, f"an enrolment by {answer['busy']} is under way")
    return EnrolmentState(**answer)
