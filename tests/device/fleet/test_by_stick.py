"""Pairing and carrying changes with the commands, and what a door then decides."""

import json
import time
from contextlib import closing

import pytest

from edgeiris import EdgeIrisError, Gallery
from edgeiris.bundle.home import Home
from edgeiris_device.access.clock import Clock
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.config.terminal import Config
from edgeiris_device.decision.controller import AccessController
from edgeiris_device.decision.loaded import load
from edgeiris_device.decision.site_clock import SiteClock
from edgeiris_device.decision.view import Watcher
from edgeiris_device.fleet.replication.ledger import CONTACT
from edgeiris_device.fleet.transport import sync_file
from edgeiris_device.fleet.transport.sync import Sync
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.fleet.paired import make_site


def refusal(folder, image, **door):
    settings = {"camera": {"type": "replay", "path": "."}, "relay": {"type": "lcus", "port": "none"}}
    config = Config.model_validate(settings | {"door": door, "model": {"backend": "cpu"}, "decision": {"frames": 1}})
    access = AccessController(SiteClock(Clock()))
    with closing(load(config, Home(folder))) as loaded:
        loaded.gallery.templates.derive()
        camera = Replay(iter([image]), 10, Mounting())
        look = access.look(loaded, Watcher().watch(loaded, camera, camera.take(1)), stills=True)
        return access.decide(loaded, *look.verdicts, look.trace).record["reason"]


def test_from_a_lone_kiosk_to_a_site_and_back_from_its_theft(cli, tmp_path, gallery, picture, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(home, *arguments):
        code, out, err = cli("--home", home, "--json", *arguments)
        assert code == 0, err
        return json.loads(out.splitlines()[0])

    gallery.enroll("ann", [picture(1, 0)], "left")
    site = run("home", "fleet", "init", "--authority", "authority", "--name", "Lobby")["site"]
    code = run("door", "fleet", "request", "request", "--name", "Front door")["code"]
    assert "not the request" in cli("fleet", "admit", "request", "--authority", "authority", "--code", site)[2]
    run("home", "fleet", "admit", "request", "--authority", "authority", "--code", code.upper())
    assert "holds something else" in cli("fleet", "export", "authority")[2]
    run("home", "fleet", "export", "stick")
    assert b"ann" not in (tmp_path / "stick").read_bytes().split(b"EIRC")[-1][:200]
    assert "add --site" in cli("--home", "door", "fleet", "import", "stick")[2]
    assert "another site" in cli("--home", "door", "fleet", "import", "stick", "--site", code)[2]
    run("other", "fleet", "request", "unadmitted", "--name", "Back door")
    assert "not on the roster" in cli("--home", "other", "fleet", "import", "stick", "--site", site)[2]
    assert run("door", "fleet", "import", "stick", "--site", site) == {"new": 1}

    door, ann = tmp_path / "door", picture(1, 1)
    assert [refusal(door, ann, **groups) for groups in ({}, {"groups": ["staff"]})] == ["group", "group"]
    assert refusal(door, ann, groups=["default"]) is None
    run("home", "lockdown", "on", "--site"), run("home", "fleet", "export", "stick")
    run("door", "fleet", "import", "stick")
    assert refusal(door, ann, groups=["default"]) == "lockdown"
    run("home", "lockdown", "off", "--site")

    run("home", "recovery-key", "recovery"), run("home", "backup", "backup")
    run("spare", "restore", "backup", "--recovery-key", "recovery")
    run("spare", "fleet", "distrust", "Lobby", "--since", "now", "--authority", "authority")
    run("spare", "access", "ann", "--suspend")
    code = run("spare", "fleet", "request", "request", "--name", "Lobby")["code"]
    run("spare", "fleet", "admit", "request", "--authority", "authority", "--code", code, "--role", "kiosk")
    run("spare", "fleet", "export", "stick"), run("door", "fleet", "import", "stick")
    assert refusal(door, ann, groups=["default"]) == "suspended"


def test_one_eye_enrolled_at_two_kiosks_is_shut_out_by_suspending_either(tmp_path, recognizer, picture):
    site = make_site(tmp_path, kiosks=2)
    for kiosk, name, number in zip(site.kiosks, ("ann", "anne"), (0, 1), strict=True):
        with Gallery(kiosk.folder, recognizer) as gallery:
            gallery.enroll(name, [picture(1, number)], "left")
    site.kiosks[1].site.set_access("anne", {"suspended": True})
    for kiosk in site.kiosks:
        kiosk.stick_to(*site.doors)
    assert refusal(site.doors[0].folder, picture(1, 0), groups=["default"]) == "ambiguous"


def test_a_file_with_its_revocation_cut_out_enrols_nobody(tmp_path):
    kiosk, door = make_site(tmp_path).all
    kiosk.enrol("ann", suspended=True)
    sync_file.export(kiosk.ledger, stick := tmp_path / "stick")
    whole, revocation = stick.read_bytes(), kiosk.records()[0]
    enrolment = kiosk.records()[-1]
    cuts = [whole[:end] for end in range(0, whole.index(enrolment) + len(enrolment), 97)]
    for damaged in [whole.replace(len(revocation).to_bytes(4, "big") + revocation, b""), *cuts]:
        stick.write_bytes(damaged)
        with pytest.raises(EdgeIrisError, match="stick: "):
            sync_file.take_in(door.ledger, stick)
    assert not door.names()


def test_a_door_out_of_touch_raises_a_fault_that_only_a_fresh_file_clears(tmp_path, monkeypatch):
    (kiosk, door), long_ago = make_site(tmp_path).all, time.time() - 8 * 86400
    with monkeypatch.context() as earlier:
        earlier.setattr(sync_file, "time", type("Earlier", (), {"time": lambda: long_ago}))
        sync_file.export(kiosk.ledger, old := tmp_path / "old")
    door.database.set_setting(CONTACT, long_ago)
    sync_file.take_in(door.ledger, old)
    sync = Sync(FleetConfig(), lambda: type(door.database)(door.folder), None, None)
    try:
        assert wait_until(lambda: "out of touch for 192" in sync.health().faults.get("fleet", ""), 10)
        kiosk.stick_to(door)
        assert wait_until(lambda: not sync.health().faults, 10)
    finally:
        sync.close()
