"""Logging in and out."""

import math
import threading
import time
from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from edgeiris.errors import DamagedRecord, EdgeIrisError
from edgeiris.storage.audit import AuditLog, acting_as
from edgeiris_device.access.accounts import Accounts, Holder, Role
from edgeiris_device.access.site import Site
from edgeiris_device.web.api.bodies import Body, Text
from edgeiris_device.web.callers import Anybody, Caller, Monitor, ThisTerminal, cookie_name
from edgeiris_device.web.logins import IDLE_SECONDS
from edgeiris_device.web.terminal import Terminal

router = APIRouter(prefix="/api/session", tags=["session"])
_checking = threading.BoundedSemaphore(2)  # passwords at once; each takes memory and a thread


class Login(Body):
    name: Text
    password: Text


class NewPassword(Body):
    old: Text
    new: Text


class SessionState(BaseModel):
    title: str
    name: str | None = None
    role: Role | None = None
    csrf: str | None = Field(default=None, description="For the X-CSRF-Token header of all but GET requests.")
    idle_seconds: float = IDLE_SECONDS
    timezone: str | None = Field(default=None, description="The site's, in which the pages show times.")


@router.get("")
def show_session(terminal: ThisTerminal, caller: Anybody) -> SessionState:
    """Who is logged in, if anybody. Needs no login."""
    if not caller:
        return SessionState(title=terminal.config.title)
    csrf = caller.session.csrf if caller.session else None
    state = SessionState(title=terminal.config.title, name=caller.holder.name, role=caller.holder.role, csrf=csrf)
    with caller.database() as database, suppress(DamagedRecord):  # somebody has to log in to replace damaged rules
        state.timezone = Site(database).rules().timezone
    return state


@router.post("")
def log_in(login: Login, terminal: ThisTerminal, request: Request, response: Response) -> SessionState:
    """Sets the session cookie. After a few failures it answers 429, with Retry-After."""
    account = _proven(terminal, request, login.name, login.password, HTTPException(401, "wrong name or password"))
    key, session = terminal.sessions.begin(account, time.monotonic())
    with (caller := Caller(terminal, account, session)).database() as database:
        AuditLog(database).change("login")
    response.set_cookie(cookie_name(request), key, httponly=True, samesite="strict", secure=bool(terminal.config.key))
    return show_session(terminal, caller)


@router.put("", status_code=204)
def stay_logged_in(caller: Monitor) -> None:
    """A session ends after `idle_seconds` with nothing but GET requests."""


@router.delete("", status_code=204)
def log_out(caller: Monitor, request: Request, response: Response) -> None:
    """Also ends the caller's enrolment, if one is under way."""
    caller.terminal.sessions.end(request.cookies.get(cookie_name(request), ""))
    with suppress(EdgeIrisError):  # nobody can poll or confirm it any more, so it lapses anyway
        caller.terminal.order("cancel_own", caller.label, owner=caller.owner)
    response.delete_cookie(cookie_name(request))


@router.put("/password", status_code=204)
def change_own_password(passwords: NewPassword, caller: Monitor, request: Request) -> None:
    """Ends all of the account's sessions."""
    if not caller.session:
        raise HTTPException(403, "a token has no password")
    wrong = HTTPException(403, "old: that is not your present password")
    account = _proven(caller.terminal, request, caller.holder.name, passwords.old, wrong)
    with caller.database() as database:
        Accounts(database).set_password(account.name, passwords.new)


def _proven(terminal: Terminal, request: Request, name: str, password: str, wrong: HTTPException) -> Holder:
    address = request.client.host if request.client else ""
    if not _checking.acquire(blocking=False):
        raise HTTPException(429, "the device is busy with other logins; try again", {"Retry-After": "1"})
    try:
        if wait := math.ceil(terminal.throttle.attempt(name, address, time.monotonic())):
            raise HTTPException(429, f"too many failed logins; try again in {wait} s", {"Retry-After": str(wait)})
        with terminal.database() as database, acting_as(f"address:{address}"):
            if not (account := Accounts(database).with_password(name, password)):
                known = Accounts(database).find(name)  # what else was typed may well be a password
                AuditLog(database).change("login_failed", account=known and known.name)
                raise wrong
    finally:
        _checking.release()
    terminal.throttle.succeeded(name, address)
    return account
