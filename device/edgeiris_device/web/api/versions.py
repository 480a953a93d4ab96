"""An edit carries the version that it was made from, so that a stale page undoes nobody's change."""

import hashlib
import json
from typing import Annotated

from fastapi import HTTPException
from pydantic import Field

Version = Annotated[
    str | None,
    Field(max_length=64, description="As it was read. An edit is refused with 409 if it is no longer the current one."),
]


def version_of(stored: object) -> str:
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()[:16]


def require_current(given: str | None, current: str, what: str) -> None:
    if given not in (None, current):
        raise outdated(what)


def outdated(what: str) -> HTTPException:
    return HTTPException(409, f"somebody else changed {what} meanwhile, so nothing was saved; reload, and edit again")
