"""One line of `doctor`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from edgeiris_device.hardware.errors import LINE_ERRORS


@dataclass(frozen=True)
class Finding:
    part: str
    state: Literal["ok", "note", "fail"]
    detail: str


def checked(part: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(part, "ok", check())
    except LINE_ERRORS as error:
        return Finding(part, "fail", str(error))
