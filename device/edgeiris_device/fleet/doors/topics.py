"""The topics on which the desk and the doors talk."""

from base64 import b64decode, b64encode
from collections.abc import Iterable

from edgeiris_device.fleet.transport.broker import FROM, TO

CALL = "call"  # retained: a random text, which the door's next states repeat
COMMAND = "command"
SETTINGS = "settings"  # retained: every edit that this kiosk holds for the door
ANY = "+"


def state_of(device: str) -> str:
    return f"{FROM}/{device}/state"


def to(device: str, kind: str, kiosk: str) -> str:
    return f"{TO}/{device}/{kind}/{kiosk}"


def addressed(topic: str) -> tuple[str, str, str]:
    """The device, kind and kiosk of a topic from `to`. They are empty for any other."""
    parts = topic.removeprefix(f"{TO}/").split("/")
    return (parts[0], parts[1], parts[2]) if topic.startswith(f"{TO}/") and len(parts) == 3 else ("", "", "")


def bundled(wires: Iterable[bytes]) -> bytes:
    return b"\n".join(map(b64encode, wires))


def unbundled(payload: bytes) -> list[bytes]:
    try:
        return list(map(b64decode, payload.split()))
    except ValueError:
        return []
