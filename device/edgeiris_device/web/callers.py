"""Who is calling, by session cookie or by token, and whether their role is enough."""

import hmac
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.types import Scope

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import acting_as
from edgeiris.storage.database import Database
from edgeiris_device.access.accounts import Accounts, Holder, Role
from edgeiris_device.web.logins import Session
from edgeiris_device.web.terminal import Terminal

_bearer = HTTPBearer(auto_error=False)
_Token = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


@dataclass(frozen=True)
class Caller:
    terminal: Terminal
    holder: Holder
    session: Session | None  # None for a token

    @property
    def label(self) -> str:
        """As the audit log names them."""
        return f"{'web' if self.session else 'token'}:{self.holder.name}"

    @property
    def owner(self) -> str:
        """What an enrolment belongs to: this one login, or this token."""
        return self.session.id if self.session else self.holder.digest

    @contextmanager
    def database(self) -> Iterator[Database]:
        with self.terminal.database() as database, acting_as(self.label):
            yield database


async def _terminal(request: Request) -> Terminal:
    terminal: Terminal = request.app.state.terminal
    return terminal


ThisTerminal = Annotated[Terminal, Depends(_terminal)]


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, so a demo would otherwise replace the real kiosk's."""
    return f"edgeiris-{request.scope['server'][1]}"


def is_local(request: Request) -> bool:
    """From this machine, and not merely through a proxy on it."""
    proxied = any(name in request.headers for name in ("forwarded", "x-forwarded-for", "x-real-ip", "via"))
    return bool(request.client and ip_address(request.client.host).is_loopback and not proxied)


def _identified(request: Request, terminal: ThisTerminal, token: _Token) -> Caller | None:
    session = None if token else terminal.sessions.find(request.cookies.get(cookie_name(request), ""), time.monotonic())
    if not token and not session:
        return None
    with terminal.database() as database:
        if token:
            holder = Accounts(database).with_token(token.credentials)
            return Caller(terminal, holder, None) if holder else None
        if not session or Accounts(database).find(session.account.name) != session.account:
            return None
    if request.method != "GET":
        if not hmac.compare_digest(request.headers.get("x-csrf-token", "").encode(), session.csrf.encode()):
            raise HTTPException(403, "the X-CSRF-Token header is missing or wrong")
        session.used = time.monotonic()  # a page that only polls is not in use
    return Caller(terminal, session.account, session)


Anybody = Annotated[Caller | None, Depends(_identified)]


async def brings_a_file(terminal: Terminal, scope: Scope) -> bool:
    """Only an administrator's staff list, so that no stranger can fill the memory with large requests."""
    if scope["path"].startswith("/api/staff-list"):
        with suppress(HTTPException, EdgeIrisError):  # the route says what is wrong
            request = Request(scope)
            require(await run_in_threadpool(_identified, request, terminal, await _bearer(request)), "administrator")
            return True
    return False


def require(caller: Caller | None, role: Role) -> Caller:
    if not caller:
        raise HTTPException(401, "log in, or send a token", {"WWW-Authenticate": "Bearer"})
    if not caller.holder.may_act_as(role):
        raise HTTPException(403, f"this needs the {role} role")
    return caller


def _as(role: Role) -> Callable[..., object]:
    async def check(caller: Anybody) -> Caller:
        return require(caller, role)

    return check


Monitor = Annotated[Caller, Depends(_as("monitor"))]
Operator = Annotated[Caller, Depends(_as("operator"))]
Administrator = Annotated[Caller, Depends(_as("administrator"))]
