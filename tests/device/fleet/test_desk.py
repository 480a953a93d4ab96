"""A desk and its doors, through a real Mosquitto."""

import re
import threading
from contextlib import ExitStack, closing

import httpx
import pytest

from edgeiris.bundle.home import Home
from edgeiris.storage.audit import AuditLog
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.daemon.control import ask
from edgeiris_device.daemon.loop import Daemon
from edgeiris_device.decision.groups import DESK_GROUPS
from edgeiris_device.fleet.doors.edits import held_edits
from edgeiris_device.fleet.doors.problems import site_problems
from edgeiris_device.fleet.doors.settings import set_groups
from edgeiris_device.simulation.virtual_relay import VirtualRelay
from tests.device.fleet.paired import make_site, rules
from tests.device.fleet.rig import MOSQUITTO, Fleet, eventually
from tests.device.web.serving import pages_of

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")


def start_daemon(device, config, stack):
    """In this process, which costs far less than one of its own. Returns what stops it."""
    (file := device.folder / "door.toml").write_text(config.replace('"cpu"', '"classic"'))
    daemon = Daemon(file, Home(device.folder), lambda decision: None)
    (thread := threading.Thread(target=daemon.run)).start()
    return stack.callback(lambda: (daemon.stop(), thread.join()))


def test_the_desk_runs_a_door_and_says_what_really_happened(tmp_path, run):
    site = make_site(tmp_path)
    kiosk, door = site.all
    kiosk.site.set_rules(rules(staff="always"))
    with closing(Fleet(site, tmp_path)) as fleet, ExitStack() as stack:
        fleet.start_broker()
        own_relay, relay = (stack.enter_context(closing(VirtualRelay(own.folder / "relay"))) for own in site.all)
        start_daemon(kiosk, f"{fleet.config()}silent_seconds = 2\n", stack)
        stop_door = start_daemon(door, fleet.config(groups=None), stack)
        api = httpx.Client(base_url=stack.enter_context(pages_of(kiosk.folder)), timeout=60)
        roles = {role: Accounts(kiosk.database).add_token(role, role) for role in ("administrator", "operator")}
        api.headers["Authorization"] = f"Bearer {roles['administrator']}"

        def listed():
            return api.get("/api/doors").json()["doors"][0]

        def outcome(answer):
            return answer.status_code, answer.json()["outcome"]

        assert eventually(lambda: listed()["link"] == "online" and "groups" in listed()["faults"])
        assert api.put("/api/doors/door0/groups", json={"groups": ["staff"], "was": None}).is_success
        assert api.put("/api/doors/door0/groups", json={"groups": [], "was": None}).status_code == 409
        assert eventually(lambda: listed()["groups"] == ["staff"] and "groups" not in listed()["faults"])
        operator = {"Authorization": f"Bearer {roles['operator']}"}
        assert api.post("/api/doors/door0/unlock", headers=operator).status_code == 403

        assert outcome(api.post("/api/doors/door0/unlock")) == (200, "done") and eventually(lambda: relay.openings)
        assert next(AuditLog(door.database).records(event="unlocked"))["by"] == "token:administrator@kiosk0"
        assert next(AuditLog(kiosk.database).records(event="door_answer"))["by"] == "token:administrator"
        assert run(kiosk, "doors", "lockdown", "door0", "on")[0]["outcome"] == "done"
        refused = api.post("/api/doors/door0/unlock")
        assert outcome(refused) == (409, "refused") and "in lockdown" in refused.json()["error"]
        assert outcome(api.put("/api/doors/door0/lockdown", json={"on": False})) == (200, "done")
        relay.close()
        assert eventually(lambda: "relay" in listed()["faults"])
        assert outcome(api.post("/api/doors/door0/unlock")) == (502, "failed") and relay.openings == 1

        assert not own_relay.openings and run(kiosk, "doors", "unlock", "kiosk0")[0]["outcome"] == "done"
        assert eventually(lambda: own_relay.openings)

        stop_door()
        assert eventually(lambda: listed()["link"] == "silent")
        assert "door0 (silent)" in run(kiosk, "status", code=1)[0]["faults"]["doors"]
        assert 'edgeiris_door_silent{door="door0"} 1.0' in api.get("/metrics").text
        assert ("door0", "silent") in [
            (own.device, own.part) for own in site_problems(fleet.status(kiosk), kiosk.database)
        ]
        assert ask(kiosk.folder, "status")["faults"].keys() <= {"camera"}  # which is what an updater goes by


def test_an_older_access_list_is_named_and_groups_outlive_the_brokers_database(tmp_path):
    site = make_site(tmp_path, kiosks=2)
    first, second, door = site.all
    first.site.set_rules(rules(staff="always", night="always"))
    set_groups(first.database, door.ledger.member.id, ["staff"])
    with closing(Fleet(site, tmp_path)) as fleet:
        access = fleet.folder / "access.acl"
        access.write_text(re.sub(r".*edgeiris/(from|to)/.*\n", "", access.read_text()))
        settings = fleet.folder / "mosquitto.conf"  # with which some versions hang up on a denied message
        settings.write_text(re.sub(r"(?m)^max_queued_messages .*", "max_queued_messages 0", settings.read_text()))
        fleet.start_broker()
        config = FleetConfig(broker="127.0.0.1", port=fleet.port, silent_seconds=2)
        desk = fleet.start_thread(first, config)
        assert eventually(lambda: "run edgeiris fleet broker" in desk.status().faults.get("topics", ""))
        assert desk.command(door.ledger.member.id, "unlock", "test").outcome == "unreachable"
        fleet.start_thread(door), first.site.set_lockdown(True, whole_site=True)
        assert eventually(lambda: door.site.lockdown() and fleet.synced(first, door))
        fleet.threads.pop(door).close()
        fleet.configure_broker(), fleet.stop_broker(), fleet.start_broker()
        fleet.start_thread(second, config)
        assert eventually(lambda: not desk.status().faults and fleet.synced(second))
        assert eventually(lambda: held_edits(second.database, second.ledger.member))
        fleet.threads.pop(first).close()
        fleet.stop_broker(forget=True), fleet.start_broker()
        fleet.start_thread(door)
        assert eventually(lambda: door.database.setting(DESK_GROUPS) == {"groups": ["staff"], "trusted": True})
