"""Four power cuts in enrolment and three in sync. test_update.py has three more."""

import io
import json
import random
import tarfile
import threading
import time
from contextlib import closing
from itertools import count

import pytest

from edgeiris import Gallery, Recognizer
from edgeiris_device.access.site import Site
from tests.image.board import until
from tests.image.conftest import door_at_work, door_config
from tests.image.desk import Desk
from tests.image.terminal import GRANTED, picture, png

EYES = count(100)


def cut_soon(terminal, program, seconds):
    """Returns the lines that the program had printed."""
    lines = [program.stdout.readline()]
    time.sleep(delay := random.uniform(0, seconds))
    terminal.cut_power_with_the_door_open()
    lines += program.stdout.readlines()
    print(f"cut {delay:.2f} s after the first of {len(lines)} lines")
    return [line.strip() for line in lines if line.endswith("\n")]


def test_cuts_in_enrolment_lose_nobody_who_was_acknowledged(flash):
    door = door_at_work(flash)
    acknowledged = ["ann"]
    for _ in range(4):
        with tarfile.open(fileobj=(pictures := io.BytesIO()), mode="w") as archive:
            for eye in (next(EYES) for _ in range(30)):
                entry, content = tarfile.TarInfo(f"new/{eye}.png"), png(eye)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        door.shell("tar -C /tmp -x", pictures.getvalue())
        with door.start_python("enrol.py", "/tmp/new") as enrolling:
            new = cut_soon(door, enrolling, 5)
        assert 0 < len(new) < 30
        acknowledged += new
        door.boot_locked()
        assert door.names() >= set(acknowledged)
        door.shell("edgeiris audit --verify")
    assert door.visit(int(acknowledged[-1])) == GRANTED
    door.cut_power()


@pytest.fixture
def desk(tmp_path):
    with closing(Desk(tmp_path)) as opened:
        yield opened


def keep_changing(desk, stop):
    with Gallery(desk.home, Recognizer("cpu", 1)) as gallery:
        while not stop.wait(0.5):
            gallery.enroll(name := str(eye := next(EYES)), [picture(eye, 0)], "left")
            if eye % 2:
                Site(gallery.database).set_access(name, {"suspended": True})


def test_cuts_in_sync_lose_no_change_that_had_arrived_and_the_rest_follow(flash, desk):
    door = flash(desk.invitation(door_config()).read_text(), broker_port=desk.port)
    door.plug_relay()
    door.plug_camera()
    door.power_on()
    code = door.wait_for(lambda status: status["joining"])["joining"]
    until(lambda: desk("fleet", "waiting"))
    desk("fleet", "approve", code, "--name", "North door", *desk.authority)

    def held():
        with door.start_python("watch.py", "--once") as watching:
            return json.loads(watching.stdout.read())

    for _ in range(3):
        door.wait_for(lambda status: status["fleet"] and status["fleet"]["up_to_date"])
        changing = threading.Thread(target=keep_changing, args=(desk, stop := threading.Event()))
        with door.start_python("watch.py") as watching:
            before = json.loads(watching.stdout.readline())
            changing.start()
            try:
                arrived = json.loads(cut_soon(door, watching, 8)[-1])
            finally:
                stop.set()
                changing.join()
        desk.stop_broker()  # or it would make good whatever was lost
        door.boot_locked()
        now = held()
        assert arrived != before
        assert now.keys() >= arrived.keys()
        assert all(now[name] for name, suspended in arrived.items() if suspended)
        desk.start_broker()
    everybody = {own["name"]: int(own["name"]) % 2 == 1 for own in desk("list")}
    until(lambda: held() == everybody)
    assert door.visit(next(int(name) for name, suspended in everybody.items() if not suspended)) == GRANTED
