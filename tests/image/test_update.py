"""One door through bad updates, three power cuts, a good update and a rollback, in order."""

import random
import time

import pytest

from tests.image.board import until
from tests.image.conftest import BUILT, door_at_work
from tests.image.terminal import GRANTED

STICK = (
    f"-drive if=none,id=releases,format=raw,snapshot=on,file={BUILT}/releases.img -device usb-storage,drive=releases"
)
SUSPENDED = ({"suspended"}, False)


@pytest.fixture(scope="module")
def door(flash):
    terminal = door_at_work(flash, options=STICK.split())
    terminal.first_release = terminal.shell("edgeiris --version")
    return terminal


def on_trial(door):
    return door.attempt("cd /opt/edgeiris; test -e trial && ! test trial -ef current").returncode == 0


def test_an_altered_and_an_unsigned_file_are_refused(door):
    assert b"was altered" in door.attempt("edgeiris update /media/*/altered").stderr
    assert b"not a signed" in door.attempt("edgeiris update /etc/os-release").stderr
    assert door.shell("edgeiris --version") == door.first_release


def test_a_release_that_hangs_is_undone_with_what_was_revoked_and_enrolled_meanwhile(door):
    door.enrol("bob", 2)
    with door.start("edgeiris update /media/*/hangs --within 90") as update:
        until(lambda: on_trial(door), 900, 5)
        door.shell("edgeiris access bob --suspend")
        door.enrol("cy", 3)
        assert on_trial(door)
        print(said := update.communicate(timeout=900)[0])
    assert (update.returncode, "changed its format" in said) == (1, True)
    assert door.shell("edgeiris --version") == door.first_release
    assert [door.visit(eye) for eye in (1, 2, 3)] == [GRANTED, SUSPENDED, GRANTED]


@pytest.mark.parametrize("stage", ["unpacking", "on trial", "going back"])
def test_a_power_cut_leaves_one_working_release_and_loses_nothing(door, stage):
    door.shell("edgeiris access ann --resume")
    with door.start("edgeiris update /media/*/good") as update:
        if stage != "unpacking":
            until(lambda: on_trial(door), 900, 3)
        door.shell("edgeiris access ann --suspend")
        if stage == "going back":
            door.shell("systemctl --no-block stop edgeiris-update")
        time.sleep(delay := random.uniform(0, 20))
        print(f"cut {delay:.1f} s after the suspension")
        door.cut_power_with_the_door_open()
        update.kill()
    door.boot_locked()
    assert door.shell("edgeiris --version") == door.first_release
    assert door.names() == {"ann", "bob", "cy"}
    assert door.visit(1) == SUSPENDED


def test_a_good_release_stays_and_a_rollback_keeps_what_changed_since(door):
    print(door.shell("edgeiris update /media/*/good", seconds=1500))
    assert door.shell("edgeiris --version") != door.first_release
    door.shell("edgeiris access ann --resume && edgeiris remove cy")
    print(door.shell("edgeiris update --rollback"))
    assert door.shell("edgeiris --version") == door.first_release
    assert door.names() == {"ann", "bob"}
    assert door.visit(1) == GRANTED
    assert door.shell("systemctl --failed --no-legend") == ""
