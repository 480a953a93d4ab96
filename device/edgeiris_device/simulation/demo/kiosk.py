"""The demo with its web page: the daemons of a desk and three doors, in one process."""

import secrets
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from edgeiris.bundle.home import Home
from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import acting_as
from edgeiris.storage.database import Database
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.daemon.loop import Daemon
from edgeiris_device.decision.controller import Decision
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay
from edgeiris_device.simulation.demo import clinic
from edgeiris_device.simulation.demo.actors import FPS, Actors
from edgeiris_device.simulation.demo.stage import CONFIG, KEY, stage, terminal
from edgeiris_device.simulation.virtual_broker import virtual_broker

ACCOUNT = "admin"
_DOOR = 'open_seconds = 2\n[fleet]\nbroker = "127.0.0.1"\nport = {port}\n'
_WEB = '[web]\ntitle = "edgeiris demo: drawn eyes"\nport = {port}\n'
_Told = TypeVar("_Told")


def serve(
    port: int,
    ready: Callable[[str, str], None],
    announce: Callable[[Decision, str], None],
    relay_moved: Callable[[bool, str], None],
) -> None:
    """Until interrupted. `ready` is given the page's address and this run's password; the others, a door's name too."""
    password, stopping = "-".join(secrets.token_hex(2) for _ in range(4)), threading.Event()
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        settings = _DOOR.format(port=(broker_port := listener.getsockname()[1]))
        folder = stack.enter_context(stage(settings + _WEB.format(port=port), _at(clinic.DESK, relay_moved)))
        with acting_as("demo"):
            clinic.found(folder, broker_port)
            with closing(Database(folder, folder / KEY)) as database:
                Accounts(database).add(ACCOUNT, "administrator", password)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: stopping.set())
        stack.enter_context(virtual_broker(listener, folder / clinic.BROKER))
        run = partial(_running, key=folder / KEY, stopping=stopping)
        desk = stack.enter_context(run(folder, _at(clinic.DESK, announce), 0))
        for turn, name in enumerate(clinic.DOORS, 1):
            stack.enter_context(terminal(folder / name, settings, _at(name, relay_moved)))
            stack.enter_context(run(folder / name, _at(name, announce), turn))
        while not stopping.wait(0.05):
            if problem := (status := desk.status()).faults.get("web"):
                raise EdgeIrisError(f"{problem}; choose another with --port")
            if status.backend and status.web:
                ready(status.web, password)
                stopping.wait()


def _at(door: str, tell: Callable[[_Told, str], None]) -> Callable[[_Told], None]:
    return lambda told: tell(told, door)


@contextmanager
def _running(
    home: Path, announce: Callable[[Decision], None], turn: int, key: Path, stopping: threading.Event
) -> Iterator[Daemon]:
    """`turn` staggers the visitors. If this daemon ends, so does the demo."""

    def run() -> None:
        try:
            daemon.run()
        finally:
            stopping.set()

    camera = Replay(iter(Actors(lambda: daemon.status().enrolment, turn)), FPS, Mounting())
    daemon: Daemon = Daemon(home / CONFIG, Home(home), announce, key, camera=camera)
    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield daemon
    finally:
        daemon.stop()
        thread.join()
