"""The daemon's socket, in its home folder: one JSON request and one JSON reply a connection."""

import json
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from concurrent.futures import TimeoutError as Overdue
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris_device.daemon.status import Status
from edgeiris_device.hardware.errors import DeviceError

Message = dict[str, Any]
_SOCKET = "status.sock"
_ANSWER_SECONDS = 2.0  # after which a request that the loop has not begun is dropped
_LONGEST = 1 << 16  # bytes in a request
_log = logging.getLogger(__name__)


class NoDaemon(EdgeIrisError):
    pass


class Refused(EdgeIrisError):
    """The daemon did nothing, and says why."""


# By the `kind` of an error's answer. With none, it is unknown how far the daemon got.
_ERRORS = {"device": DeviceError, "refused": Refused}


@dataclass(frozen=True)
class Request:
    action: str
    by: str
    given: Message
    reply: Future[Message] = field(default_factory=Future)


class Requests:
    """Hands requests to the loop, which alone touches the camera and the decisions."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[Request] = SimpleQueue()

    def submit(self, request: Request) -> Message:
        self._waiting.put(request)
        with suppress(Overdue):
            return request.reply.result(_ANSWER_SECONDS)
        if request.reply.cancel():
            raise EdgeIrisError("the daemon is busy, and did nothing; try again")
        return request.reply.result()

    def take(self, wait: float) -> Request | None:
        """The next, if one comes within `wait` seconds. The loop takes one a step, so none crowds out a frame."""
        try:
            request = self._waiting.get(timeout=wait)
        except Empty:
            return None
        return request if request.reply.set_running_or_notify_cancel() else None


@contextmanager
def serving(
    home: Path,
    at_once: Mapping[str, Callable[[], Message]],
    requests: Requests,
    slow: Mapping[str, Callable[[Request], Message]] | None = None,
) -> Iterator[None]:
    """`at_once` is answered without the loop, so that a stuck loop can still be seen to be stuck.

    So is what is `slow`, which the loop must not wait for.
    """

    def answer_to(request: Request) -> Message:
        if request.action in at_once:
            return at_once[request.action]()
        return (slow or {}).get(request.action, requests.submit)(request)

    def reply(client: socket.socket) -> None:
        with client, suppress(OSError), client.makefile("rb") as lines:
            client.settimeout(1)
            try:
                said = json.loads(lines.readline(_LONGEST))
                answer = answer_to(Request(said["action"], said.get("by", ""), said.get("given", {})))
            except EdgeIrisError as error:
                answer = {"error": str(error), "kind": "device" if isinstance(error, DeviceError) else "refused"}
            except Exception as error:
                answer = {"error": f"the daemon failed: {error!r}"}
            client.sendall(json.dumps(answer).encode())

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=reply, args=(server.accept()[0],), daemon=True).start()

    with socket.socket(socket.AF_UNIX) as server:
        try:
            with _address(home) as address:
                Path(address).unlink(missing_ok=True)
                server.bind(address)
                os.chmod(address, 0o600)
            server.listen()
            threading.Thread(target=accept, name="edgeiris-control", daemon=True).start()
        except OSError as error:
            _log.warning("edgeiris status will not work: %s: %s", home, error.strerror)
        try:
            yield
        finally:
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
                (home / "run" / _SOCKET).unlink()


def ask(home: Path, action: str, by: str = "", **given: object) -> Message:
    """Raises `NoDaemon`, or the daemon's own refusal."""
    try:
        with _address(home) as address, socket.socket(socket.AF_UNIX) as client:
            client.settimeout(15 if by else 3)
            client.connect(address)
            client.sendall(json.dumps({"action": action, "by": by, "given": given}).encode() + b"\n")
            with client.makefile("rb") as reply:
                answer = dict(json.load(reply))
    except (FileNotFoundError, ConnectionError, json.JSONDecodeError):
        raise NoDaemon(f"{home}: no daemon is running there; see systemctl status edgeiris") from None
    except OSError as error:
        raise EdgeIrisError(f"{home}: cannot ask the daemon ({error.strerror or error}); run as its user") from None
    if "error" in answer:
        raise _ERRORS.get(answer.get("kind", ""), EdgeIrisError)(answer["error"])
    return answer


def ask_status(home: Path) -> Status:
    return Status.from_json(ask(home, "status"))


def read_status(home: Path) -> Status | None:
    """None if no daemon runs in this home."""
    with suppress(NoDaemon):
        return ask_status(home)
    return None


@contextmanager
def _address(home: Path) -> Iterator[str]:
    """A socket's address holds 107 bytes, and a home's path may be longer."""
    folder = os.open(home / "run", os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{_SOCKET}"
    finally:
        os.close(folder)
