"""Terminals that join from one file, through a real Mosquitto."""

import json
from contextlib import closing

import pytest

from edgeiris_device.cli import main
from edgeiris_device.daemon.control import ask
from tests.device.fleet.paired import Device, make_site, small_eye
from tests.device.fleet.rig import MOSQUITTO, Fleet, eventually

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")


@pytest.fixture
def fleet(tmp_path):
    with closing(Fleet(make_site(tmp_path, doors=0), tmp_path)) as fleet:
        yield fleet


@pytest.fixture
def run(capsys):
    def run(device, *arguments, code=0):
        capsys.readouterr()
        assert (main([*map(str, arguments), "--json", "--home", str(device.folder)]) or 0) == code
        out, error = capsys.readouterr()
        return error if code == 2 else [json.loads(line) for line in out.splitlines()]

    return run


def test_a_daemon_asks_through_an_outage_and_starts_work_once_approved(fleet, run, tmp_path):
    (kiosk,), door = fleet.site.kiosks, Device(tmp_path / "door")
    kiosk.enrol("ann", image=small_eye(1))
    signed = ["--authority", fleet.site.authority]
    (given := tmp_path / "door.toml").write_text(fleet.config())
    file = tmp_path / "edgeiris.toml"
    run(kiosk, "fleet", "invite", file, "--host", "127.0.0.1", "--port", fleet.port, "--config", given, *signed)
    fleet.start(door, config=file.read_text())
    fleet.start(kiosk)
    assert eventually(lambda: (status := fleet.status(door)).joining and "refused" in status.fleet.problem)
    (status,) = run(door, "status", code=1)
    code = status["joining"]
    assert "pairing" in status["barring"] and code in (door.folder / "log").read_text()
    assert ask(door.folder, "display")["code"] == code

    fleet.start_broker()
    assert eventually(lambda: (sync := fleet.status(kiosk).fleet) and sync.waiting)
    assert [own["code"] for own in run(kiosk, "fleet", "waiting")] == [code.replace("-", "")]
    assert "no terminal with code" in run(kiosk, "fleet", "approve", "0" * 20, "--name", "x", *signed, code=2)
    assert "add --name" in run(kiosk, "fleet", "approve", code, *signed, code=2)
    assert not door.names()
    run(kiosk, "fleet", "approve", code.upper(), "--name", "North door", *signed)
    assert eventually(lambda: (status := fleet.status(door)).templates == 1 and not status.joining)
    assert eventually(lambda: "pairing" not in fleet.status(door).faults) and door.refusal("ann") is None
    assert not run(kiosk, "fleet", "waiting")
