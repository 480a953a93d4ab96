import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing

import cv2
import pytest

from edgeiris import Gallery, GalleryError, Recognizer
from edgeiris.storage.audit import AuditLog
from edgeiris_device.access.clock import Clock
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.daemon.rig import CONFIG, visit


def test_a_replay_opens_for_the_enrolled_alone_and_records_each_decision(config, relay, gallery, cli, saved, picture):
    for number, shot in enumerate([(110, 0), (110, 1), (100, 2), (100, 3), (111, 0), (100, 2), (112, 0)], 8):
        saved(f"frames/{number}.png", picture(*shot))
    (config.parent / "frames/9a.png").touch()
    code, out, _ = cli("run", "--config", config, "--json")
    relay.close()
    said = [json.loads(line) for line in out.splitlines()]
    assert (code, [line["decision"] for line in said]) == (0, ["denied", "granted", "denied", "denied"])
    assert [r["number"] for r in gallery.audit.records() if r["event"] == "decision"] == [
        line["number"] for line in said
    ]
    assert [on for _, on in relay.commands] == [False, True, False, False]
    assert "ann" not in out


def test_a_video_is_replayed(config, relay, cli, picture):
    video = cv2.VideoWriter(str(config.parent / "door.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 480), False)
    for number in range(2, 5):
        video.write(picture(100, number))
    video.release()
    config.write_text(CONFIG.replace('"frames"', '"door.avi"'))
    assert cli("run", "--config", config)[0] == 0
    assert relay.openings == 1


def test_a_missing_recording_is_one_line(config, cli):
    code, _, err = cli("run", "--config", config)
    assert (code, "camera.path" in err, err.count("\n")) == (2, True, 1)


def test_the_running_daemon_obeys_the_command_line(running, cli, saved, picture, relay):
    with running() as door:
        assert visit(door, 101) == "no_match"
        assert cli("enroll", "bob", saved("bob.png", picture(101, 0)), "--eye", "left")[0] == 0
        assert wait_until(lambda: door.decisions[-1].name == "bob", 10)
        for arguments, outcome in (
            ("access bob --suspend", "suspended"),
            ("access bob --resume --valid-until 2025-01-01", "expired"),
            ("access bob --valid-until none", "bob"),
            ("lockdown on", "lockdown"),
            ("lockdown off", "bob"),
            ("remove bob", "no_match"),
        ):
            assert cli(*arguments.split())[0] == 0
            assert visit(door, 101) == outcome
        code, out, _ = cli("status")
        assert (code, "cpu" in out, "locked" in out) == (0, True, True)
        assert "already running" in cli("run", "--config", relay.port.with_name("door.toml"))[2]
    assert relay.openings == 3
    assert cli("status")[0] == 2


def test_a_clock_set_back_across_a_restart_extends_nothing_until_it_is_accepted(running, cli):
    cli("access", "ann", "--valid-until", "2099-01-01")
    with running(Clock(lambda: time.time() + 86400)) as door:
        assert visit(door, 100) == "ann"
    with running(Clock(vouched=lambda: False)) as door:
        assert visit(door, 100) == "clock"
        assert "backwards" in door.faults()["clock"]
        cli("clock", "accept")
        assert visit(door, 100) == "ann"


def test_a_bad_reload_keeps_the_running_config_and_a_good_one_applies(running, config, relay):
    with running() as door:
        for text, words in ((CONFIG + "oops = 1", "relay.oops"), (CONFIG.replace('"relay"', '"none"'), "relay.port")):
            config.write_text(text)
            door.daemon.reload()
            assert wait_until(lambda words=words: words in door.faults().get("config", ""), 10)
        assert visit(door, 100) == "ann"
        assert wait_until(lambda: relay.openings == 1, 5)
        config.write_text(CONFIG + '[door]\ngroups = ["staff"]')
        door.daemon.reload()
        assert wait_until(lambda: list(door.faults()) == ["groups"], 10)
        assert visit(door, 100) == "group"


@pytest.mark.parametrize("trouble", ["lockdown", "full disk", "dead model", "hung model", "no key"])
def test_the_exit_button_works_when_nobody_can_enter(running, config, chip, relay, home, cli, monkeypatch, trouble):
    config.write_text(f'{CONFIG}[inputs.exit]\ntype = "gpio"\nchip = "{chip.path}"\nline = 2')
    released = threading.Event()

    def fail(*_, **__):
        if trouble == "hung model":
            released.wait(30)
        raise GalleryError("database or disk is full") if trouble == "full disk" else RuntimeError("broken")

    if trouble == "lockdown":
        cli("lockdown", "on")
    elif trouble == "no key":
        (home / "gallery.key").unlink()
    else:
        monkeypatch.setattr(*((AuditLog, "append") if trouble == "full disk" else (Recognizer, "faces")), fail)
    with running() as door:
        door.in_view = 100
        assert trouble == "hung model" or wait_until(lambda: door.decisions or door.faults(), 10)
        assert relay.openings == 0
        chip.levels[2] = True
        assert wait_until(lambda: relay.on, 5)
        chip.levels[2] = False
        assert wait_until(lambda: not relay.on, 5)
        released.set()


@pytest.mark.parametrize("death", [signal.SIGTERM, signal.SIGKILL, signal.SIGABRT])
def test_the_door_ends_locked_however_the_daemon_dies(config, relay, cli, saved, picture, python, death):
    saved("frames/1.png", picture(100, 2))
    config.write_text(CONFIG.replace("0.05", "60"))
    address = f"edgeiris-test-{os.getpid()}"
    with closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) as systemd:
        systemd.bind(f"\0{address}")
        systemd.settimeout(30)
        command = [sys.executable, "-m", "edgeiris_device", "run", "--config", config]
        daemon = subprocess.Popen(command, env=os.environ | {"NOTIFY_SOCKET": f"@{address}"}, cwd=config.parent)
        assert [systemd.recv(64) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
    assert wait_until(lambda: relay.on, 30)
    daemon.send_signal(death)
    assert daemon.wait(10) == (0 if death == signal.SIGTERM else -death)
    if death == signal.SIGTERM:
        listing = "import sys; from edgeiris_device.cli import main; print(main(), 'pydantic' in sys.modules)"
        assert python(listing, "lock", "--config", config).stdout == "locked\n0 False\n"
    else:
        config.write_text("broken since")
        assert cli("lock", "--config", config)[0] == 0
    assert wait_until(lambda: not relay.on, 5)


@pytest.mark.slow
def test_a_short_soak_finds_nothing_wrong(cli):
    """Its exit code also judges timings, which a busy machine spoils."""
    _, out, err = cli("soak", "--frames", 200, "--faults", 9, "--people", 20, "--json")
    assert out.count("\n") == 3, err
    endurance, _, outcome = map(json.loads, out.splitlines())
    failures = ("wrong_openings", "left_unlocked", "unrecovered", "lost_enrolments", "lost_records")
    assert not endurance["wrong"] and not any(outcome[name] for name in failures), out
    assert endurance["decisions"] == endurance["visits"] == 3
    assert set(outcome["faults"].values()) == {1}


@pytest.mark.parametrize("meanwhile", ["removed", "gone"])
def test_what_happens_during_a_search_still_keeps_the_door_shut(
    config, relay, gallery, cli, saved, picture, monkeypatch, meanwhile
):
    search = Gallery.try_face

    def slow(*given):
        found = search(*given)
        gallery.remove("ann") if meanwhile == "removed" else time.sleep(2.1)
        return found

    monkeypatch.setattr(Gallery, "try_face", slow)
    saved("frames/1.png", picture(100, 2))
    assert cli("run", "--config", config)[0] == 0
    last = list(gallery.audit.records())[-1]
    assert (relay.openings, last.get("reason", last["event"])) == (
        0,
        "no_match" if meanwhile == "removed" else "undelivered",
    )
