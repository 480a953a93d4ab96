"""The `[fleet]` section."""

import re
import zlib
from base64 import b64decode, b64encode
from contextlib import suppress

from pydantic import Field, field_validator, model_validator

from edgeiris_device.settings import Section, WrongKey

_CHECK = 4  # bytes of CRC after an invitation, so that a damaged file is refused as it is read


class FleetConfig(Section):
    broker: str | None = Field(default=None, min_length=1)  # its name or address; none, where changes come by file
    port: int = Field(default=8883, ge=1, le=65535)
    out_of_touch_hours: float | None = Field(default=None, gt=0)  # default: 24 with a broker, a week without
    silent_seconds: float = Field(default=60, ge=1, le=3600)  # on a kiosk: until a door on the broker is a fault
    site: str | None = None  # the code of the only site that this device will join
    invitation: str | None = Field(default=None, repr=False)  # lets it ask, through the broker
    name: str | None = Field(default=None, min_length=1, max_length=60)  # suggested to whoever approves it

    @property
    def patience(self) -> float:
        """In seconds."""
        return 3600 * (self.out_of_touch_hours or (24 if self.broker else 7 * 24))

    @field_validator("site")
    @classmethod
    def _is_a_code(cls, given: str | None) -> str | None:
        if given is not None and not re.fullmatch("[0-9a-f]{20}", given := typed_code(given)):
            raise ValueError("not a site's code, which is five groups of four; edgeiris fleet status shows it")
        return given

    @model_validator(mode="after")
    def _whole(self) -> "FleetConfig":
        if self.name and not self.name.isprintable():
            raise WrongKey("name", "a device's name is 1 to 60 characters on one line")
        if self.invitation is not None:
            invitation_bytes(self.invitation)
            if missing := next((key for key in ("broker", "site") if not getattr(self, key)), None):
                raise WrongKey(missing, "an invitation needs it; write the file with edgeiris fleet invite")
        return self


def typed_code(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def invitation_text(content: bytes) -> str:
    return b64encode(content + zlib.crc32(content).to_bytes(_CHECK, "big")).decode()


def invitation_bytes(text: str) -> bytes:
    with suppress(ValueError):
        content = b64decode(text)[:-_CHECK]
        if content and invitation_text(content) == "".join(text.split()):
            return content
    raise WrongKey("invitation", "cut short or altered; write the file again with edgeiris fleet invite")
