"""What the desk and the doors tell each other, in envelopes."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from edgeiris_device.fleet.trust import envelope
from edgeiris_device.fleet.trust.identity import FleetError
from edgeiris_device.fleet.trust.member import Member

Message = TypeVar("Message", bound=BaseModel)


def sealed(member: Member, inside: int, message: BaseModel) -> bytes:
    return envelope.seal(member, inside, message.model_dump_json().encode())


def opened(member: Member, inside: int, kind: type[Message], wire: bytes) -> tuple[str, Message]:
    """With its author. Raises `FleetError` unless a trusted device signed it."""
    return envelope.author_of(member, inside, wire), unsealed(member, kind, wire)


def unsealed(member: Member, kind: type[Message], wire: bytes) -> Message:
    """Of one whose signature was checked when it came."""
    try:
        return kind.model_validate_json(envelope.content_of(member, wire))
    except ValidationError:
        raise FleetError("a message that this release cannot read") from None


def asker(member: Member, kiosk: str, by: str) -> str:
    """As this device's audit log names somebody who acted at that kiosk."""
    return by if kiosk == member.id else f"{by}@{member.name_of(kiosk)}"
