import hmac
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from edgeiris.errors import EdgeIrisError
from edgeiris.storage.audit import AuditLog
from edgeiris.storage.database import Database
from edgeiris_device.config.terminal import read_config
from edgeiris_device.config.webhook import WebhookConfig
from edgeiris_device.daemon import webhook
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet.transport import sync_file
from edgeiris_device.settings import ConfigError
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.daemon.rig import CONFIG
from tests.device.fleet.paired import make_site

SECRET = "a secret of some length"


@pytest.fixture
def server():
    heard = SimpleNamespace(status=204, messages=[], paths=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            signed = (
                self.headers["X-Edgeiris-Signature"] == f"sha256={hmac.digest(SECRET.encode(), body, 'sha256').hex()}"
            )
            heard.paths.append(self.path)
            if heard.status == 204 and signed:
                heard.messages.append(json.loads(body))
            self.send_response(heard.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        heard.url = f"http://127.0.0.1:{listener.server_port}/hook?token=t0ken"
        heard.events = lambda: [(own["event"], own.get("part")) for own in heard.messages]
        yield heard
        listener.shutdown()


class Teller:
    def __init__(self, server, database):
        self.config, self.database = WebhookConfig(url=server.url, secret=SECRET), database
        self.faults, self.now = {}, 0
        self.restart()
        self.after(0)

    def restart(self):
        self.hook = webhook.Webhook(self.config, lambda: Status(faults=self.faults), lambda: self.now)

    def after(self, *pauses):
        for pause in pauses:
            self.now += pause
            while not self.hook.step(self.database):
                pass


@pytest.fixture
def teller(server, home):
    with closing(Database(home, create=True)) as database:
        yield Teller(server, database)


def test_a_loose_plug_is_one_fault_and_a_restart_repeats_nothing(teller, server):
    for _ in range(5):
        teller.faults = {"camera": "unplugged", "webhook": "its own"}
        teller.after(0, 6)
        teller.faults = {}
        teller.after(0, 6)
    teller.restart()
    teller.after(0, 31, 31)
    assert server.events() == [("connected", None), ("fault", "camera"), ("recovered", "camera")]
    assert server.messages[1]["text"] == "edgeiris: fault in camera: unplugged"
    assert set(server.paths) == {"/hook?token=t0ken"}


@pytest.mark.parametrize("status", [307, 500])
def test_what_a_server_does_not_take_is_kept_in_order_through_a_restart(teller, server, status):
    server.status = status
    for event in ("alarm", "alarm_cleared"):
        AuditLog(teller.database).append(event, alarm="forced")
        with pytest.raises(EdgeIrisError, match=f"status {status}") as caught:
            teller.after(1)
    assert "t0ken" not in str(caught.value) and "/elsewhere" not in server.paths
    server.status = 204
    teller.restart()
    teller.after(1, 1)
    assert server.events()[1:] == [("alarm", "forced"), ("alarm_cleared", "forced")]


def test_a_long_outage_says_how_much_was_dropped(teller, server, monkeypatch):
    monkeypatch.setattr(webhook, "_MOST_WAITING", 3)
    server.status = 500
    for number in range(7):
        AuditLog(teller.database).append("alarm", alarm=str(number))
        with pytest.raises(EdgeIrisError):
            teller.after(1)
    server.status = 204
    teller.after(1)
    assert server.events()[1:] == [("dropped", None), ("alarm", "5"), ("alarm", "6")]
    assert server.messages[1]["count"] == 5


def test_a_kiosk_tells_of_a_doors_alarm_once_and_not_of_its_past(server, tmp_path):
    site = make_site(tmp_path, kiosks=1, doors=1)
    (kiosk,), (door,) = site.kiosks, site.doors
    AuditLog(door.database).append("alarm", 1.7e9, alarm="long ago")
    teller = Teller(server, kiosk.database)
    AuditLog(door.database).append("alarm", alarm="<!channel> @all")
    sync_file.export(door.ledger, tmp_path / "stick")
    for _ in range(2):
        sync_file.take_in(kiosk.ledger, tmp_path / "stick")
        teller.after(1)
    (_, told) = server.messages
    assert (told["part"], told["device"]) == ("<!channel> @all", door.ledger.member.name_of(door.ledger.member.id))
    assert "<" not in told["text"] and "@all" not in told["text"]


def test_the_daemon_calls_once_it_is_configured_and_shows_a_refusal_as_a_fault(running, config, server, monkeypatch):
    monkeypatch.setattr("edgeiris_device.daemon.routine._RETRY_SECONDS", 0.05)
    server.status = 404
    config.write_text(f'{CONFIG}\n[webhook]\nurl = "{server.url}"\nsecret = "{SECRET}"\n')
    with running() as door:
        assert wait_until(lambda: "status 404" in door.faults().get("webhook", ""), 60)
        assert not door.daemon.status().barring
        server.status = 204
        assert wait_until(lambda: not door.faults(), 60)
    assert server.events()[0] == ("connected", None)


@pytest.mark.parametrize("url", ["hooks.example.org/t0ken", "file:///t0ken", "https://me:t0ken@example.org/"])
def test_a_wrong_address_is_refused_and_not_repeated(tmp_path, url):
    (tmp_path / "door.toml").write_text(f'{CONFIG}\n[webhook]\nurl = "{url}"\n')
    with pytest.raises(ConfigError, match=r"webhook.url: ") as caught:
        read_config(tmp_path / "door.toml")
    assert "t0ken" not in str(caught.value)
