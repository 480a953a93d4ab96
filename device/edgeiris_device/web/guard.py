"""What every request passes first: the host it names, the site it comes from, and its size."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


@dataclass(frozen=True)
class _Allowance:
    size: int  # bytes
    seconds: float


_USUAL = _Allowance(256 << 10, 10.0)
_FOR_A_FILE = _Allowance(12 << 20, 60.0)  # a staff list of 8 MiB, in base 64
_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """`brings_a_file` says, before the body is read, whether this caller may send a large one to this path."""

    def __init__(self, app: ASGIApp, brings_a_file: Callable[[Scope], Awaitable[bool]]) -> None:
        self._app = app
        self._brings_a_file = brings_a_file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *((k.encode(), v.encode()) for k, v in _HEADERS.items())]
            await send(message)

        refusal = _refusal(scope)
        allowance = _FOR_A_FILE if not refusal and await self._brings_a_file(scope) else _USUAL
        body = refusal or await _whole_body(scope, receive, allowance)
        if isinstance(body, JSONResponse):
            body.headers["connection"] = "close"
            return await body(scope, receive, send_guarded)
        waiting: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, receive_again, send_guarded)


def _refusal(scope: Scope) -> JSONResponse | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    # Without TLS, another site could point its own name at this machine, and so pass for this one in a browser.
    if scope["scheme"] == "http" and not _LOOPBACK.fullmatch(host):
        return _error(421, "without TLS this server answers only to localhost")
    foreign = headers.get("origin", own := f"{scope['scheme']}://{host}") != own
    if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and scope["path"].startswith("/api")):
        return _error(403, "requests from other sites are refused")
    return None


async def _whole_body(scope: Scope, receive: Receive, allowance: _Allowance) -> bytes | JSONResponse:
    too_large = f"a request here holds at most {allowance.size >> 10:,} KiB"
    length = Headers(scope=scope).get("content-length", "")
    if length.isdecimal() and (len(length) > 9 or int(length) > allowance.size):
        return _error(413, too_large)

    async def read() -> bytes | JSONResponse:
        body, more = bytearray(), True
        while more:
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if message["type"] != "http.request":
                return _error(400, "the request was cut short")
            if len(body) > allowance.size:
                return _error(413, too_large)
        return bytes(body)

    try:
        return await asyncio.wait_for(read(), allowance.seconds)
    except asyncio.TimeoutError:
        return _error(408, "the request came too slowly")


def _error(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)
