"""`doctor` at a door: its inputs, its adapters, and keys that are sealed."""

import errno
import itertools
import json
import os
import threading
from contextlib import closing

import pytest

import edgeiris
from edgeiris.bundle.home import Home
from edgeiris.storage.keys import is_sealed
from edgeiris_device.cli import checks, credentials
from edgeiris_device.cli.door_checks import examine_alarms, examine_board, examine_door
from edgeiris_device.config.terminal import Config
from edgeiris_device.daemon.control import read_status
from edgeiris_device.daemon.loop import Daemon
from edgeiris_device.hardware import permissions, usb_serial
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.simulation.soak.cast import Cast
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.daemon.rig import CONFIG
from tests.systemd.test_sealing import needs_swtpm, software_tpm


def door(relay, **more):
    return Config(camera={"type": "v4l2"}, relay=relay, **more)


def test_each_input_is_checked_at_rest_and_nothing_unlocks(chip):
    def pin(line):
        return {"type": "gpio", "chip": chip.path, "line": line}

    class Floating(dict):
        hum = itertools.cycle([True, False])

        def get(self, line, default):
            return next(self.hum) if line == 4 else super().get(line, default)

    chip.levels = Floating({2: True, 3: True})
    found = examine_door(door(pin(1), inputs={"exit": pin(2), "contact": pin(3), "tamper": pin(4)}))
    assert [(one.part, one.state, one.detail[:17]) for one in found] == [
        ("relay", "ok", "told to lock"),
        ("inputs.exit", "fail", "it is active, whi"),
        ("inputs.contact", "note", "it is active; if "),
        ("inputs.tamper", "fail", "it keeps changing"),
    ]
    assert [one.detail for one in examine_door(door(pin(1), inputs={"exit": pin(5)}))][1] == "at rest"
    assert (set(chip.history), list(examine_board(door(pin(1))))) == ({(1, False)}, [])
    chip.label = b"tegra234-gpio"
    assert ["pinmux" in one.detail for one in examine_board(door(pin(1)))] == [True]
    assert "resistor" in list(examine_door(door(pin(1), inputs={"exit": pin(5)})))[1].detail


def test_a_running_daemons_bad_inputs_fail():
    found = examine_alarms(["exit_stuck", "contact_chatters", "tamper", "classic_fallback"])
    expected = [("inputs.exit", "fail"), ("inputs.contact", "fail"), ("inputs.tamper", "note")]
    assert [(one.part, one.state) for one in found] == expected


def test_an_adapter_with_no_tty_is_named_with_its_fix(tmp_path, monkeypatch, relay):
    monkeypatch.setattr(usb_serial, "DEVICES", usb := tmp_path / "usb")
    for socket, ids, inside in [
        ("1-1", "1a86:7523", "power"),
        ("1-2", "1a86:7523", "ttyUSB0"),
        ("1-3", "1a86:55d3", "tty/ttyACM0"),
        ("1-4", "046d:0825", "video4linux"),
    ]:
        (usb / socket / f"{socket}:1.0" / inside).mkdir(parents=True)
        (usb / f"{socket}:1.0").symlink_to(usb / socket / f"{socket}:1.0")
        for name, value in zip(("idVendor", "idProduct"), ids.split(":"), strict=True):
            (usb / socket / name).write_text(f"{value}\n")
    [found] = examine_board(door({"type": "lcus", "port": tmp_path / "none"}))
    assert found.state == "fail" and all(word in found.detail for word in ("1a86:7523", "1-1", "brltty", "ch341"))
    assert [one.state for one in examine_board(door({"type": "lcus", "port": relay.port}))] == ["note"]


@pytest.mark.parametrize(("number", "said"), [(errno.EPERM, "DeviceAllow"), (errno.EACCES, " group")])
def test_the_device_policy_and_the_group_are_told_apart(relay, monkeypatch, number, said):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    with monkeypatch.context() as patch, pytest.raises(DeviceError) as raised:
        patch.setattr(os, "access", lambda *_: False)
        patch.setattr(os, "open", refuse)
        permissions.check_device("relay.port", relay.port, "dialout")
    assert [word for word in ("DeviceAllow", " group") if word in str(raised.value)] == [said]


@needs_swtpm
@pytest.mark.parametrize("sealed_by", ["the TPM", "systemd"])
def test_a_healthy_door_with_a_sealed_key_passes(home, relay, cli, recognizer, tmp_path, monkeypatch, sealed_by):
    (config := tmp_path / "door.toml").write_text(CONFIG)
    with software_tpm(tmp_path / "tpm") as device:
        monkeypatch.setenv("EDGEIRIS_TPM", device)
        edgeiris.Gallery(home, recognizer).close()
        assert is_sealed(home / "gallery.key")
        credential = (home / "gallery.key").rename(tmp_path / "gallery.key") if sealed_by == "systemd" else None
        cast = Cast()
        with closing(Replay((cast.frame(None) for _ in itertools.count()), 10, Mounting())) as camera:
            camera.live = True
            daemon = Daemon(config, Home(home), print, credential, camera=camera)
            (thread := threading.Thread(target=daemon.run)).start()
            try:
                assert wait_until(lambda: (status := read_status(home)) and status.frames, 30)
                code, out, _ = cli("doctor", "--config", config, "--json")
            finally:
                daemon.stop()
                thread.join()
    states = {row["part"]: row["state"] for row in map(json.loads, out.splitlines())}
    assert (code, states["camera"], states["gallery"]) == (0, "ok", "note" if credential else "ok"), out


def test_with_the_daemon_stopped_a_missing_key_passes_only_if_the_unit_loads_it(gallery, home, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "SERVICE_HOME", home)
    monkeypatch.setattr(credentials, "DROP_INS", tmp_path)
    (home / "gallery.key").unlink()
    for start, state in (("# ", "fail"), ("", "note")):
        (tmp_path / "override.conf").write_text(f"[Service]\n{start}LoadCredentialEncrypted=gallery.key:/etc/k.cred")
        assert [one.state for one in checks._gallery(Home(home), None, gallery.recognizer)] == [state]
