"""The API of a running daemon."""

import os
import signal
import socket
import ssl
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from edgeiris.bundle.home import Home
from edgeiris.synthetic import capture, printed
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.config.terminal import read_config
from edgeiris_device.daemon.control import read_status
from edgeiris_device.daemon.loop import Daemon
from edgeiris_device.fleet.trust import certificates
from edgeiris_device.fleet.trust.identity import Identity
from edgeiris_device.hardware.cameras.frames import Mounting
from edgeiris_device.hardware.cameras.replay import Replay
from edgeiris_device.kiosk import controller
from edgeiris_device.settings import ConfigError
from edgeiris_device.simulation.demo.people import corridor
from edgeiris_device.simulation.soak.rig import wait_until

CAMERA = '[model]\nbackend = "cpu"\n[camera]\ntype = "replay"\npath = "frames"\n[decision]\ngone_seconds = 0.3\n'
RELAY = '[relay]\ntype = "lcus"\nport = "relay"\nopen_seconds = 0.05\n'
ANN, LEFT, RIGHT = 100, 120, 121


@pytest.fixture(scope="module")
def pictures():
    still = {"centre": (320.0, 240.0), "opening": 0.95}
    return {eye: [capture(eye, number, **still) for number in range(7)] for eye in (ANN, LEFT, RIGHT)}


@pytest.fixture
def served(tmp_path, home, gallery, relay, pictures):
    gallery.enroll("ann", pictures[ANN][:1], "left")
    token = Accounts(gallery.database).add_token("test", "administrator")

    @contextmanager
    def serve(settings=RELAY + "[web]\nport = 0\n", verify=True):
        door = SimpleNamespace(in_view=None, decisions=[], filter=lambda image: image)

        def film():
            empty = corridor()[:480, :640]
            for number in range(10**9):
                image = door.filter(pictures[door.in_view][number % 7]) if door.in_view else empty
                image = image.copy()
                image[0, :4] = list(number.to_bytes(4, "little"))
                yield image

        (tmp_path / "door.toml").write_text(CAMERA + settings)
        camera = Replay(film(), 20, Mounting())
        door.daemon = Daemon(tmp_path / "door.toml", Home(home), door.decisions.append, camera=camera)
        (thread := threading.Thread(target=door.daemon.run)).start()
        try:
            assert wait_until(lambda: (now := read_status(home)) and now.backend and (now.web or now.faults), 30)
            url = door.daemon.status().web or ""
            with httpx.Client(
                base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60, verify=verify
            ) as api:

                def start(name, **more):
                    started = api.post("/api/enrolment", json={"name": name, "consent": True, **more})
                    door.path = f"/api/enrolment/{started.json()['id']}"

                door.api, door.start, door.enrolment = api, start, lambda: api.get(door.path).json()
                door.reaches = lambda key, value: wait_until(lambda: door.enrolment()[key] == value, 30)
                door.frames_pass = lambda: (end := camera.frames + 15) and wait_until(lambda: camera.frames > end, 30)
                yield door
        finally:
            door.daemon.stop()
            thread.join()

    return serve


def test_the_door_stays_shut_through_an_enrolment_and_until_the_newcomer_steps_away(served, gallery, relay):
    with served() as door:
        assert "consent" in door.api.post("/api/enrolment", json={"name": "bo", "consent": False}).json()["error"]
        door.start("bo", card="26:1:2")
        assert "under way" in door.api.post("/api/enrolment", json={"name": "cy", "consent": True}).json()["error"]
        assert "does not open" in door.api.post("/api/unlock").json()["error"]
        door.filter, door.in_view = lambda image: printed(image, "halftone"), LEFT
        assert door.reaches("advice", "spoof") and not door.enrolment()["captured"]
        door.filter = lambda image: image
        assert door.reaches("advice", "other_eye")
        assert door.api.get("/api/screen").json()["state"] == "enrolment"
        assert [person.name for person in gallery.people()] == ["ann"]
        door.in_view = RIGHT
        assert door.reaches("stage", "confirm") and len(gallery.people()) == 1
        assert door.api.post(f"{door.path}/confirm").json()["stage"] == "done" and door.enrolment()["preview"] is None
        bo = door.api.get(f"/api/people/{door.enrolment()['person']}").json()
        assert (sorted(bo["eyes"]), bo["card"], bo["consent"]["by"]) == (["left", "right"], "26:1:2", "token:test")
        assert {record["by"] for record in gallery.audit.records(person=bo["id"])} == {"token:test"}
        door.in_view = LEFT
        assert door.frames_pass() and not relay.openings and not door.decisions
        door.in_view = None
        assert door.frames_pass()
        door.in_view = LEFT
        assert wait_until(lambda: door.api.get("/api/screen").json()["name"] == "bo", 30)
        anonymous = httpx.get(door.api.base_url.join("/api/screen"), headers={"X-Forwarded-For": "192.0.2.1"})
        assert anonymous.json()["name"] is None
        assert wait_until(lambda: relay.openings == 1, 10)


@pytest.mark.slow
def test_an_enrolment_that_fails_its_test_or_is_abandoned_stores_nothing(served, gallery, relay, monkeypatch):
    with served() as door:
        door.start("bo")
        door.in_view = LEFT
        assert door.reaches("stage", "right")
        door.in_view = ANN  # she must neither pass the test, nor be let in
        door.api.post(f"{door.path}/skip")
        assert door.reaches("stage", "failed") and "did not recognise" in door.enrolment()["problem"]
        assert not relay.openings
        door.in_view = None
        monkeypatch.setattr(controller, "_UNWATCHED_SECONDS", 0.2)
        door.start("bo")
        assert wait_until(lambda: not door.daemon.status().enrolment, 30) and door.frames_pass()
        door.in_view = ANN
        assert wait_until(lambda: relay.openings, 30)
    assert [person.name for person in gallery.people()] == ["ann"]


def test_remote_unlock_is_recorded_and_obeys_a_lockdown(served, gallery, relay, cli):
    with served() as door:
        assert door.api.post("/api/unlock").is_success and wait_until(lambda: relay.openings == 1, 10)
        assert door.frames_pass()  # within the pulse, a second unlock would only lengthen it
        assert cli("unlock")[0] == 0 and wait_until(lambda: relay.openings == 2, 10)
        assert wait_until(lambda: len(list(gallery.audit.records(event="unlocked"))) == 2, 10)
        door.api.put("/api/lockdown", json={"on": True})
        assert "lockdown" in door.api.post("/api/unlock").json()["error"] and "lockdown" in cli("unlock")[2]
        door.in_view = ANN
        assert wait_until(lambda: 'outcome="lockdown"' in door.api.get("/metrics").text, 30)
        names = {family.name for family in text_string_to_metric_families(door.api.get("/metrics").text)}
        assert {"edgeiris_frames", "edgeiris_faults", "edgeiris_templates"} <= names
        events = door.api.get("/api/events").json()
        assert [record["event"] for record in events["records"]] == ["decision", "lockdown", "unlocked", "unlocked"]
        assert door.api.get("/api/events", params={"after": events["last"]}).json()["records"] == []
    assert relay.openings == 2
    assert [record["by"].split(":")[0] for record in gallery.audit.records(event="unlocked")] == ["token", "local"]


@pytest.mark.slow
def test_the_door_works_while_the_server_is_frozen_and_a_dead_one_is_restarted(served, relay):
    with served() as door:
        assert door.api.get("/healthz").json() == {"ok": True}
        server = door.daemon._supervisor.services._web._child.pid
        assert os.getpriority(os.PRIO_PROCESS, server) >= 15
        os.kill(server, signal.SIGSTOP)
        door.in_view = ANN
        assert wait_until(lambda: relay.openings, 30)
        os.kill(server, signal.SIGKILL)
        assert wait_until(lambda: door.daemon.status().web not in (None, str(door.api.base_url)), 30)
        assert httpx.get(door.daemon.status().web, timeout=60).is_success


def test_a_taken_port_is_a_fault_that_spares_the_door(served, relay):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        served(f"{RELAY}[web]\nport = {taken.getsockname()[1]}") as door,
    ):
        assert "already in use" in door.daemon.status().faults["web"]
        door.in_view = ANN
        assert wait_until(lambda: relay.openings, 30)


def test_a_kiosk_without_a_door_serves_tls_and_decides_nothing(served, tmp_path):
    authority, key = Identity(), Identity().key("tls")
    (tmp_path / "web.crt").write_text(certificates.of_broker(authority, ["127.0.0.1"], key.public_key()))
    (tmp_path / "web.key").write_text(certificates.pem(key))
    trust = ssl.create_default_context(cadata=certificates.of_authority(authority))
    with served('[web]\nport = 0\ncertificate = "web.crt"\nkey = "web.key"', trust) as door:
        door.in_view = ANN
        assert door.api.base_url.scheme == "https" and door.api.get("/api/people").json()["total"] == 1
        assert "no relay" in door.api.post("/api/unlock").json()["error"]
        assert door.frames_pass() and not door.decisions


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_other_address_than_loopback_needs_tls(tmp_path, address):
    (tmp_path / "door.toml").write_text(f'{CAMERA}[web]\naddress = "{address}"')
    with pytest.raises(ConfigError, match="needs TLS"):
        read_config(tmp_path / "door.toml")
