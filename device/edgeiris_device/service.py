"""How the daemon is watched: systemd's notifications, and the socket that `edgeiris status` reads."""

import json
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from edgeiris.errors import EdgeIrisError
from edgeiris.files import folder_lock

_SOCKET = "status.sock"
_log = logging.getLogger(__name__)


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


@contextmanager
def only_daemon(home: Path) -> Iterator[None]:
    """Two daemons in one home would each answer for the other's door."""
    with ExitStack() as stack:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / "run").mkdir(mode=0o700, exist_ok=True)
            stack.enter_context(folder_lock(home / "run", wait=False))
        except BlockingIOError:
            raise EdgeIrisError(f"{home}: a daemon is already running there; stop it, or use another --home") from None
        except OSError as error:  # the exit button does not wait for a disk
            _log.warning("%s: %s", home, error.strerror)
        yield


@contextmanager
def serving_status(home: Path, status: Callable[[], dict[str, Any]]) -> Iterator[None]:
    """From a thread of its own, so that a stuck loop can still be seen to be stuck."""

    def serve() -> None:
        with suppress(OSError):
            while True:
                with server.accept()[0] as client, suppress(OSError):
                    client.settimeout(1)
                    client.sendall(json.dumps(status()).encode())

    with socket.socket(socket.AF_UNIX) as server:
        try:
            with _address(home) as address:
                Path(address).unlink(missing_ok=True)
                server.bind(address)
                os.chmod(address, 0o600)
            server.listen()
            threading.Thread(target=serve, name="edgeiris-status", daemon=True).start()
        except OSError as error:
            _log.warning("edgeiris status will not work: %s: %s", home, error.strerror)
        try:
            yield
        finally:
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
                (home / "run" / _SOCKET).unlink()


def read_status(home: Path) -> dict[str, Any] | None:
    """None if no daemon runs in this home."""
    try:
        with _address(home) as address, socket.socket(socket.AF_UNIX) as client:
            client.settimeout(3)
            client.connect(address)
            with client.makefile("rb") as reply:
                return dict(json.load(reply))
    except (FileNotFoundError, ConnectionError, json.JSONDecodeError):
        return None
    except OSError as error:
        raise EdgeIrisError(f"{home}: cannot ask the daemon ({error.strerror or error}); run as its user") from None


@contextmanager
def _address(home: Path) -> Iterator[str]:
    """A socket's address holds 107 bytes, and a home's path may be longer."""
    folder = os.open(home / "run", os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{_SOCKET}"
    finally:
        os.close(folder)
