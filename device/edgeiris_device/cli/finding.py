"""One line of `doctor`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    part: str
    state: Literal["ok", "note", "fail"]
    detail: str
