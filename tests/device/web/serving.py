"""The real pages and API on a thread, which starts far sooner than the daemon's own web process."""

import socket
import threading
from contextlib import ExitStack, contextmanager

import uvicorn

from edgeiris_device.config.web import WebConfig
from edgeiris_device.daemon.control import Requests, serving
from edgeiris_device.daemon.systemd import only_daemon
from edgeiris_device.kiosk.display import Display
from edgeiris_device.web.app import build_app

ACCOUNT, PASSWORD = "admin", "green lamp at noon"


@contextmanager
def pages_of(home, status=None):
    """Yields the address. With `status`, a function that gives a `Status`, that stands in for the home's daemon."""
    app = build_app(WebConfig(), home, None)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none", lifespan="off"))
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if status:
            answers = {"status": lambda: status().to_json(), "display": lambda: Display().now(status())}
            stack.enter_context(only_daemon(home))
            stack.enter_context(serving(home, answers, Requests()))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()
