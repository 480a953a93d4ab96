"""States and commands, through a broker that holds messages back, repeats them and sends them astray."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from edgeiris.storage.audit import AuditLog
from edgeiris_device.config.fleet import FleetConfig
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet import pairing
from edgeiris_device.fleet.doors import desk_link, door_link, watch
from edgeiris_device.fleet.doors.desk_link import DeskLink
from edgeiris_device.fleet.doors.door_link import DoorLink
from edgeiris_device.fleet.doors.watch import Watch
from edgeiris_device.fleet.transport.broker import HEALTH
from tests.device.fleet.paired import make_site
from tests.device.fleet.rig import eventually

STATUS = Status("cpu", door="locked")


class Line:
    """A kiosk and a door. Every message goes to both, unless its topic has the word that is `held`."""

    def __init__(self, site, clock):
        self.site, self.clock = site, clock
        self.kiosk, self.door = site.kiosks[0], site.doors[0]
        self.id = self.door.ledger.member.id
        self.waiting, self.sent, self.held = [], [], None
        self.restart_kiosk(), self.connect_door()

    def subscribe(self, *topics):
        pass

    def publish(self, topic, payload, retain=True):
        self.sent.append((topic, payload))
        if not self.held or self.held not in topic:
            self.waiting.append((topic, payload))

    def restart_kiosk(self):
        self.watch = Watch(self.kiosk.ledger, FleetConfig(broker="broker"))
        self.desk = DeskLink(self.kiosk.ledger, self, self.watch)

    def connect_door(self, door=None):
        self.link = DoorLink((door or self.door).ledger, self, lambda: STATUS)

    def run(self, *messages, seconds=0):
        self.clock.now += seconds
        self.waiting += messages
        while True:
            for link in filter(None, (self.desk, self.link)):
                link.act()
            if not self.waiting:
                break
            message = self.waiting.pop(0)
            for link in filter(None, (self.desk, self.link)):
                link.hear(*message)
        self.watch.refresh(Status())
        return next(door for door in self.watch.view().doors if door.id == self.id)

    def last(self, word):
        return [message for message in self.sent if word in message[0]][-1]

    def command(self, action):
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(self.desk.command, self.id, action, "web:ann")
            assert eventually(lambda: self.run() and answer.done())
        return answer.result().outcome

    def held_command(self, action):
        """It is sent, and the broker keeps it."""
        self.held, before = "/command/", len(self.sent)
        self.desk._new_orders.put(desk_link._Order(self.id, action, "web:ann"))
        self.run()
        self.held = None
        assert self.last("/command/") in self.sent[before:]
        return self.last("/command/")


@pytest.fixture
def line(tmp_path, monkeypatch):
    clock = SimpleNamespace(now=time.monotonic(), time=time.time)
    clock.monotonic = lambda: clock.now
    for module in (desk_link, door_link, watch):
        monkeypatch.setattr(module, "time", clock)
    return Line(make_site(tmp_path, kiosks=2, doors=2), clock)


def test_a_command_works_once_at_its_own_door_while_it_is_fresh(line):
    door, other = line.site.doors
    assert line.command("lockdown") == "done" and door.site.lockdown()
    assert next(AuditLog(door.database).records(event="lockdown"))["by"] == "web:ann@kiosk0"
    line.clock.time = lambda: 0.0  # no wall clock matters
    assert line.command("lift") == "done" and not door.site.lockdown()
    lift = line.last("/command/")
    door.site.set_lockdown(True), other.site.set_lockdown(True)
    line.run(lift), line.run(lift, seconds=60)
    line.connect_door(), line.run(line.last(f"{line.id}/call/"), lift)
    assert door.site.lockdown()

    line.run(line.held_command("lift"), seconds=door_link.CHALLENGE_SECONDS)
    overtaken = line.held_command("lift")
    assert line.command("lockdown") == "done"
    line.run(overtaken)
    assert door.site.lockdown() and len(list(AuditLog(door.database).records(event="command_refused"))) == 4

    topic, wire = line.held_command("lift")
    line.run((topic, wire[:-1] + bytes([wire[-1] ^ 1])), (topic, b"junk"))
    DoorLink(other.ledger, line, lambda: STATUS).hear(topic.replace(line.id, other.ledger.member.id), wire)
    pairing.distrust((second := line.site.kiosks[1]).ledger, line.site.authority, "kiosk0", 0, undo=True)
    door.ledger.take_roster(second.ledger.member.signed_roster)
    line.run((topic, wire))
    assert door.site.lockdown() and other.site.lockdown()


def test_the_desk_says_unknown_only_of_a_command_that_it_has_sent(line, monkeypatch):
    monkeypatch.setattr(desk_link, "_CALL_SECONDS", 0.2)
    line.held = "/state"
    assert line.command("lockdown") == "unreachable"
    line.held = None
    line.run(line.last("/state"))
    assert not any("/command/" in topic for topic, _ in line.sent)

    # The door obeys, its answer is lost, and after it has reconnected it refuses the same command.
    command = line.held_command("lockdown")
    (order,) = (own for own in line.desk._orders if own.sent_on)
    line.held = "/state"
    line.run(command)
    line.held = None
    line.connect_door(), line.run(line.last(f"{line.id}/call/"), command)
    assert line.door.site.lockdown() and not order.reply.done()


def test_no_replay_makes_a_dead_door_look_alive_and_its_last_contact_outlives_a_restart(line):
    heard = line.run()
    assert (heard.link, heard.door, heard.groups) == ("online", "locked", ())
    health = f"{HEALTH}/{line.id}", json.dumps({"online": True, "time": 0}).encode()
    replays, line.link = [line.last("/state"), health], None
    links = [line.run(*replays, seconds=15).link for _ in range(6)]
    assert links[0] == "online" and "offline" in links and links[-2:] == ["silent"] * 2
    line.restart_kiosk()
    silent = line.run(*replays)
    assert (silent.link, silent.last_contact, silent.version) == ("silent", heard.last_contact, heard.version)
    assert [(own.device, own.part) for own in line.watch.view().problems] == [("door0", "silent")]
    line.connect_door()
    assert line.run(seconds=15).link == "online" and not line.watch.view().problems
    events = [own["event"] for own in AuditLog(line.kiosk.database).records(device=line.id)]
    assert events == ["paired", "door_silent", "door_heard"]


def test_a_kiosk_that_loses_the_broker_has_one_fault_and_blames_no_door(line):
    line.run()
    line.held = "edgeiris"
    links = [line.run(seconds=20).link for _ in range(10)]
    assert set(links[1:]) == {"unknown"}
    assert list(line.watch.view().faults) == ["broker"] and not line.watch.view().problems
    line.held = None
    assert line.run(seconds=15).link == "online" and not line.watch.view().faults


def test_a_door_that_goes_back_to_an_earlier_release_shows_by_its_plain_health(line, run):
    line.run()
    line.link = None

    def health(later):
        said = {"online": True, "time": time.time() + later, "door": "locked", "faults": ["camera"], "alarms": []}
        return f"{HEALTH}/{line.id}", json.dumps(said).encode()

    for number in range(1, 9):
        door = line.run(*[last := health(number)] * (number % 2), seconds=15)
        assert (door.link, door.earlier_release, door.version, list(door.faults)) == ("online", True, None, ["camera"])
    assert [own.sends_log for own in line.watch.view().problems] == [False]
    assert "upgrade" in run(line.kiosk, "doors", "lockdown", "door0", "on", code=1)[0]["reason"]
    line.run(last)
    assert [line.run(last, seconds=15).link for _ in range(8)][-1] == "silent"
