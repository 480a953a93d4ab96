"""One terminal's story, in order: from the bare image and a stick to a door of a site."""

import json
import re
import subprocess
import threading
from contextlib import closing
from itertools import count

import pytest

from edgeiris import Gallery, Recognizer
from edgeiris_device.access.site import Site
from tests.image.board import BROKER, GATEWAY, run, until
from tests.image.conftest import door_config
from tests.image.desk import BROKER_NAME, Desk
from tests.image.terminal import GRANTED, REFUSED, picture, png

EYES = count(100)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with closing(Desk(tmp_path_factory.mktemp("desk"))) as opened:
        (opened.folder / "ann.png").write_bytes(png(1))
        opened("enroll", "ann", opened.folder / "ann.png", "--eye", "left")
        yield opened


@pytest.fixture(scope="module")
def terminal(flash, desk):
    board = flash(broker_port=desk.port)
    board.power_on()
    return board


def plug_stick(terminal, text):
    (stick := terminal.folder / "stick.img").unlink(missing_ok=True)
    run("mkfs.vfat", "-C", stick, 8192)
    run("mcopy", "-i", stick, "-", "::edgeiris.toml", input=text.encode())
    terminal.plug_stick(stick)


def note_on_stick(terminal):
    command = ["mtype", "-i", terminal.folder / "stick.img", "::edgeiris-status.txt"]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_the_bare_image_asks_for_its_setup_file_and_lets_nobody_log_in(terminal):
    until(lambda: "This terminal is not set up" in terminal.console())
    assert terminal.boot_id() is None


def test_a_mistake_in_the_file_is_named_on_the_console_and_on_the_stick(terminal):
    plug_stick(terminal, door_config().replace("open_seconds", "open_second"))
    until(lambda: "did you mean open_seconds" in terminal.console())
    until(lambda: "did you mean open_seconds" in note_on_stick(terminal))
    terminal.pull_stick()


def test_it_shows_its_code_and_joins_once_that_is_approved(terminal, desk):
    plug_stick(terminal, desk.invitation(door_config()).read_text())
    code = until(lambda: re.search(r"with the code ([\w-]+)", terminal.console()))[1]
    until(lambda: code in note_on_stick(terminal))
    terminal.pull_stick()
    # The kiosk forgets a terminal that has not asked for a minute, which is a few seconds by a slow board's clock.
    until(lambda: desk.agrees("fleet", "approve", code, "--name", "North door", *desk.authority), pause=5)
    status = terminal.wait_for(lambda status: status["templates"] and status["fleet"]["up_to_date"])
    assert set(status["faults"]) == {"camera", "relay"}


def test_a_camera_and_a_relay_that_come_late_admit_a_member_and_refuse_a_stranger(terminal):
    process = terminal.unit("MainPID")
    terminal.plug_camera()
    terminal.plug_relay()
    assert terminal.visit(1) == GRANTED
    assert terminal.visit(2) == REFUSED
    assert terminal.unit("MainPID") == process
    assert terminal.relay.garbage == 0


def test_both_work_again_after_a_replug(terminal):
    process = terminal.unit("MainPID")
    for port in ("camera", "relay"):
        terminal.unplug(port)
        terminal.wait_for(lambda status, port=port: port in status["faults"])
    terminal.plug_relay()
    terminal.plug_camera()
    assert terminal.visit(1) == GRANTED
    assert terminal.unit("MainPID") == process


def test_the_root_is_read_only_and_the_data_partition_fills_the_disk(terminal):
    assert terminal.shell("findmnt -no OPTIONS /").startswith("ro,")
    assert int(terminal.shell("findmnt -bno SIZE /var")) > 5 << 30
    assert terminal.shell("systemctl --failed --no-legend") == ""


def may_send(terminal, address):
    """Whether the kernel lets a packet out of the service's cgroup."""
    join = "echo $$ >/sys/fs/cgroup/system.slice/edgeiris.service/cgroup.procs"
    done = terminal.attempt(f"{join} && bash -c 'echo >/dev/udp/{address}/9'")
    assert not done.returncode or b"not permitted" in done.stderr
    return not done.returncode


def test_the_service_may_reach_its_broker_alone_until_the_config_names_a_client(terminal):
    process, config = terminal.unit("MainPID"), terminal.shell("cat /etc/edgeiris/door.toml")
    assert (may_send(terminal, BROKER), may_send(terminal, GATEWAY)) == (True, False)
    terminal.shell("cat >/etc/edgeiris/door.toml", config.replace("[web]", f'[web]\nclients = ["{GATEWAY}"]').encode())
    until(lambda: may_send(terminal, GATEWAY), 300, 3)
    terminal.shell("cat >/etc/edgeiris/door.toml", config.encode())
    until(lambda: not may_send(terminal, GATEWAY), 300, 3)
    assert terminal.unit("MainPID") == process


def test_a_fixed_address_and_a_broker_by_name_are_taken_up(terminal):
    """Both stay through the tests that follow."""
    config = terminal.shell("cat /etc/edgeiris/door.toml").replace(BROKER, BROKER_NAME)
    config = config.replace("[system]", f'[system]\naddress = "10.0.2.15/24"\ngateway = "{GATEWAY}"')
    terminal.shell(f"echo {BROKER} {BROKER_NAME} >>/etc/hosts; cat >/etc/edgeiris/door.toml", config.encode())
    until(lambda: b"proto static" in terminal.attempt("ip route show default").stdout, 300, 3)
    terminal.shell("systemctl restart edgeiris")
    terminal.wait_for(lambda status: status["fleet"] and status["fleet"]["up_to_date"] and not status["faults"])
    assert "dynamic" not in terminal.shell("ip -4 address")


def test_a_stick_cannot_change_a_terminal_that_is_set_up(terminal):
    before = terminal.shell("cat /etc/edgeiris/door.toml")
    plug_stick(terminal, door_config().replace("[door]", 'unlocks_when = "off"\n[door]'))
    until(lambda: terminal.attempt("ls /media/*/edgeiris.toml").stdout)
    assert terminal.visit(2) == REFUSED
    assert terminal.shell("cat /etc/edgeiris/door.toml") == before
    terminal.pull_stick()


def keep_changing(desk, stop):
    with Gallery(desk.home, Recognizer("cpu", 1)) as gallery:
        while not stop.wait(1):
            gallery.enroll(name := str(eye := next(EYES)), [picture(eye, 0)], "left")
            if eye % 2:
                Site(gallery.database).set_access(name, {"suspended": True})


def test_three_power_cuts_in_sync_lose_no_change_that_had_arrived_and_the_rest_follow(terminal, desk):
    def held():
        with terminal.start_python("watch.py", "--once") as watching:
            return json.loads(watching.stdout.read())

    for _ in range(3):
        terminal.wait_for(lambda status: status["fleet"] and status["fleet"]["up_to_date"])
        changing = threading.Thread(target=keep_changing, args=(desk, stop := threading.Event()))
        with terminal.start_python("watch.py") as watching:
            before = json.loads(watching.stdout.readline())
            changing.start()
            try:
                arrived = json.loads(terminal.cut_power_soon(watching, 8)[-1])
            finally:
                stop.set()
                changing.join()
        desk.broker.stop()  # or it would make good whatever was lost
        terminal.boot_locked()
        now = held()
        assert arrived != before
        assert now.keys() >= arrived.keys()
        assert all(now[name] for name, suspended in arrived.items() if suspended)
        desk.broker.start()
    everybody = {own["person"]: own.get("suspended", False) for own in desk("list")}
    until(lambda: held() == everybody)
    assert terminal.visit(100) == GRANTED
