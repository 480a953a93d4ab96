import threading

import pytest

from edgeiris.bundle.home import Home
from edgeiris_device.daemon.control import read_status
from edgeiris_device.daemon.loop import Daemon
from edgeiris_device.daemon.status import Status
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay
from edgeiris_device.simulation.demo.actors import FPS, Actors
from edgeiris_device.simulation.demo.people import ENROLLED, portrait
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.fleet.paired import Device, rules

RULES = rules(staff="always", visitors="mon-fri 08:00-18:00")
TERMINAL = """
model = {backend = "cpu"}
camera = {type = "replay", path = "frames"}
relay = {type = "lcus", port = "relay", open_seconds = 2}
"""


@pytest.fixture
def desk(home):
    """A home with two groups and the people p-001 to p-003, with scraps of noise for eyes. Set its `status` at will."""
    desk = Device(home)
    desk.site.set_rules(RULES)
    for name in ENROLLED:
        desk.enrol(name)
    desk.status = Status(backend="cpu")
    return desk


@pytest.fixture
def visit(desk, browse):
    """The desk's pages, with no daemon behind them."""
    return browse(desk, lambda: desk.status)


@pytest.fixture
def terminal(browser, gallery, home, relay, tmp_path):
    """The same home with drawn eyes and a real daemon, at whose camera the demo's people come and go."""
    terminal = Device(home)
    terminal.site.set_rules(RULES)
    for name, person in ENROLLED.items():
        gallery.enroll(name, [portrait(person, 0)])
    (tmp_path / "door.toml").write_text(TERMINAL)
    camera = Replay(iter(Actors(lambda: terminal.daemon.status().enrolment)), FPS, Mounting())
    terminal.daemon = Daemon(tmp_path / "door.toml", Home(home), lambda decision: None, camera=camera)
    (thread := threading.Thread(target=terminal.daemon.run)).start()
    try:
        assert wait_until(lambda: (status := read_status(home)) and status.backend, 60)
        yield terminal
    finally:
        terminal.daemon.stop()
        thread.join()


@pytest.fixture
def visit_terminal(terminal, browse):
    """The terminal's pages. It costs many times as much as `visit`."""
    return browse(terminal)
