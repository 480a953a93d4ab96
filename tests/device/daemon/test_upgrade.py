"""A daemon whose model lacks templates admits each person as soon as theirs are derived."""

import socket
import sqlite3
import threading
from contextlib import closing

import pytest

from edgeiris import Gallery, Recognizer
from edgeiris.errors import EdgeIrisError
from edgeiris.gallery.cache import Cache
from edgeiris.storage.crops import Crops
from edgeiris.storage.people import People
from edgeiris.storage.templates import drop_other_models
from edgeiris_device.access.site import Site
from edgeiris_device.daemon import upgrade
from edgeiris_device.daemon.control import ask, ask_status
from edgeiris_device.daemon.status import UpgradeStatus
from edgeiris_device.simulation.soak.rig import wait_until
from edgeiris_device.web.api.health import _metrics
from tests.device.daemon.rig import visit

ANN, BOB, CAT = 100, 101, 102


class Tap:
    """The daemon derives one person for each that is let through."""

    def __init__(self):
        self.permits = threading.Semaphore(0)
        self.crops = 0

    def let(self, door, ready):
        self.permits.release()
        assert wait_until(lambda: (status := door.daemon.status().upgrade) and status.ready == ready, 30)

    def finish(self, door):
        self.permits.release(100)
        assert wait_until(lambda: not door.daemon.status().upgrade, 30)


@pytest.fixture
def tap(config, gallery, picture, monkeypatch):
    """Ann, Bob and Cat are enrolled, and have no templates."""
    for name, eye in (("bob", BOB), ("cat", CAT)):
        gallery.enroll(name, [picture(eye, 0), picture(eye, 1)], "left")
    drop_other_models(gallery.database, ["none"])
    tap, batches, derive = Tap(), upgrade.Upgrade._batches, Cache.derive

    def metered(self, database):
        for people in batches(self, database):
            while not tap.permits.acquire(timeout=0.01):
                if self._stopping.is_set():
                    return
            yield people

    def counted(cache, entries, progress=None):
        if threading.current_thread().name == "edgeiris-upgrade":
            tap.crops += len(entries)
        derive(cache, entries, progress)

    monkeypatch.setattr(upgrade, "DERIVED_AT_ONCE", 1)
    monkeypatch.setattr(upgrade.Upgrade, "_batches", metered)
    monkeypatch.setattr(Cache, "derive", counted)
    return tap


def copy_eye(gallery, name, other_name):
    """As when two kiosks each enrol one eye."""
    people, crops = People(gallery.database), Crops(gallery.database)
    other = people.add(other_name)
    for entry in crops.of(people.named(name).id):
        crops.add(other.id, entry.side, crops.picture(entry))


def test_each_enters_when_ready_at_the_threshold_for_all(tap, running, gallery, home, cli):
    gallery.audit.append("decision", decision="granted", person=People(gallery.database).named("cat").id)
    with running(live=True) as door:
        code, out, _ = cli("status")
        assert (code, "0 of 3 people are ready; nobody enters yet" in out) == (1, True)
        assert (door.daemon.status().working, ask(home, "display")) == (False, {"state": "updating"})
        tap.let(door, ready=1)
        assert visit(door, CAT) == "cat"
        assert visit(door, BOB) == "not_ready"
        assert wait_until(lambda: ask(home, "display") == {"state": "updating"}, 2)
        code, out, _ = cli("status")
        assert (code, "1 of 3 people are ready\n" in out) == (0, True)
        assert ask_status(home).upgrade == UpgradeStatus(1, 3, admitting=True)
        assert {own.name: own.samples for own in _metrics(ask_status(home))}["edgeiris_people_waiting"][0].value == 2
        tap.finish(door)
        assert [visit(door, eye) for eye in (ANN, BOB)] == ["ann", "bob"]
    assert len({decision.record["threshold"] for decision in door.decisions}) == 1
    assert not list(gallery.audit.records(event="fault"))


def test_whoever_stays_in_view_enters_once_all_are_ready(tap, running):
    with running(live=True) as door:
        tap.let(door, ready=1)
        assert visit(door, CAT) == "not_ready"
        tap.finish(door)
        assert wait_until(lambda: door.decisions[-1].name == "cat", 20)


@pytest.mark.parametrize("access", [{"suspended": True}, {"valid_until": "2025-06-30"}])
def test_those_who_are_refused_come_first_and_nobody_enters_before(tap, running, gallery, relay, access):
    copy_eye(gallery, "ann", "alias")
    for name in ("alias", "cat"):
        Site(gallery.database).set_access(name, access)
    with running(live=True) as door:
        tap.let(door, ready=1)
        assert not door.daemon.status().working
        tap.let(door, ready=2)
        tap.let(door, ready=3)
        assert visit(door, ANN) in ("ambiguous", "suspended", "expired")
    assert relay.openings == 0


def test_a_suspension_counts_at_once_though_that_name_has_no_templates(tap, running, gallery, relay):
    copy_eye(gallery, "ann", "alias")
    with running(live=True) as door:
        tap.let(door, ready=1)
        Site(gallery.database).set_access("alias", {"suspended": True})
        assert (visit(door, ANN), relay.openings) == ("not_ready", 0)
        People(gallery.database).remove("alias")
        assert visit(door, ANN) == "ann"


@pytest.mark.slow
def test_erasure_and_enrolment_meanwhile(tap, running, gallery, home, recognizer, picture):
    with running(live=True) as door:
        tap.let(door, ready=1)
        with pytest.raises(EdgeIrisError, match="1 of 3 people are ready; enrol when all are"):
            ask(home, "enrol", "operator", owner="me", name="dan", details={}, existing=False)
        for name in ("ann", "bob"):
            People(gallery.database).remove(name)
        with Gallery(home, recognizer) as other:
            with pytest.raises(EdgeIrisError, match="already enrolled"):
                other.enroll("dan", picture(CAT, 2), "left")
            other.enroll("dan", picture(BOB, 2), "left")
        assert visit(door, BOB) == "dan"
        tap.finish(door)
        assert [visit(door, eye) for eye in (ANN, CAT)] == ["no_match", "cat"]
        assert ask(home, "enrol", "operator", owner="me", name="eve", details={}, existing=False)["stage"] == "left"
    assert tap.crops == 2


def test_a_restart_and_a_reload_go_on_from_where_it_was(tap, running, gallery):
    with running(live=True) as door:
        tap.let(door, ready=1)
    with running(live=True) as door:
        assert visit(door, ANN) == "ann"
        door.daemon.reload()
        assert wait_until(lambda: list(gallery.audit.records(event="reloaded")), 30)
        assert door.daemon.status().upgrade.ready == 1
        tap.finish(door)
        assert visit(door, CAT) == "cat"
    assert tap.crops == 6


@pytest.mark.slow
def test_a_damaged_picture_holds_up_nobody_else(tap, running, gallery, home):
    with closing(sqlite3.connect(home / "gallery.db")) as file, file:
        file.execute("UPDATE crops SET sealed = x'00' WHERE id IN (1, 3, 4)")
    with running(live=True) as door:
        tap.permits.release(100)
        assert wait_until(lambda: not door.daemon.status().upgrade, 30)
        assert [visit(door, eye) for eye in (ANN, BOB, CAT)] == ["ann", "no_match", "cat"]
        assert list(door.faults()) == ["eyes"]
        People(gallery.database).remove("bob")
        assert wait_until(lambda: not door.faults(), 20)


def test_a_recording_waits_only_for_a_visitor_who_is_not_ready(tap, running):
    with running() as door:
        tap.let(door, ready=1)
        assert visit(door, ANN) == "ann"
        door.in_view = CAT
        assert not wait_until(lambda: len(door.decisions) > 1, 1)
        tap.let(door, ready=2)
        tap.finish(door)
        assert wait_until(lambda: len(door.decisions) > 1, 20)
    assert [(decision.name, decision.record["frames"]) for decision in door.decisions] == [("ann", 1), ("cat", 1)]


def test_the_door_goes_on_while_another_models_enrolment_is_derived(tap, running, home, picture):
    with running(live=True) as door, Gallery(home, Recognizer("classic")) as other:
        for ready in (1, 2):
            tap.let(door, ready)
        tap.permits.release()
        assert wait_until(lambda: not door.daemon.status().upgrade, 30)
        People(other.database).remove("cat")
        other.enroll("dan", [picture(CAT, 0)], "left")
        assert wait_until(lambda: door.daemon.status().upgrade == UpgradeStatus(2, 3, admitting=True), 20)
        assert visit(door, ANN) == "ann"
        tap.finish(door)
        assert visit(door, CAT) == "dan"


def test_systemd_hears_how_far_it_is(tap, running, tmp_path, monkeypatch):
    def statuses():
        return (message for message in iter(lambda: systemd.recv(256).decode(), "") if message.startswith("STATUS="))

    with closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) as systemd:
        systemd.bind(f"\0{tmp_path}")
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path}")
        with running(live=True):
            tap.permits.release()
            assert "STATUS=deriving templates, 1 of 3 people are ready" in statuses()
            tap.permits.release(2)
            assert "STATUS=" in statuses()
