"""Going back from a later format on a kiosk and on a door. Whatever the site had, it has afterwards."""

import shutil
import time

import pytest

from tests.device.fleet.paired import make_site, rules
from tests.device.update.rig import adding, crashing, moving


@pytest.fixture
def site(tmp_path):
    site = make_site(tmp_path / "site")
    (kiosk,), (door,) = site.kiosks, site.doors
    kiosk.site.set_rules(rules(staff="always"))
    for name in ("ann", "bo", "cy", "di"):
        kiosk.enrol(name, groups=["staff"])
    kiosk.stick_to(door)
    new_eye(kiosk, "di")
    kiosk.stick_to(door)
    return site


def new_eye(kiosk, name):
    with kiosk.database.writing():
        kiosk.people.delete(kiosk.people.named(name).id, "left")
        kiosk.enrol(name)
    time.sleep(0.02)  # so that the copy is wiped at a later stamp than the enrolment has
    kiosk.database.scrub()


def move_in(device, terminal):
    device.database.close()
    shutil.copytree(device.folder, terminal.releases.home)


def changes(kiosk):
    kiosk.site.set_access("ann", {"suspended": True})
    kiosk.people.remove("bo")
    new_eye(kiosk, "cy")
    kiosk.enrol("ed", groups=["staff"])


@pytest.mark.parametrize("sent", [True, False])
def test_a_kiosk_keeps_what_was_done_on_it_and_the_site_hears_of_it(blank, site, made, cli, sent):
    def work(kiosk):
        changes(kiosk)
        if sent:
            kiosk.stick_to(*site.doors)
        states.append(kiosk.state())

    move_in(site.kiosks[0], blank)
    blank.migration, blank.daemon, blank.meanwhile, states = adding, crashing, work, []
    assert "changed its format" in cli("update", made.file)[1]
    with blank.gallery() as kiosk:
        kiosk.stick_to(*site.doors)
        assert kiosk.state() == site.doors[0].state() == states[0]
        assert not kiosk.site.closed()


@pytest.mark.parametrize("migration", [adding, moving])
def test_a_door_keeps_what_it_had_heard_or_waits_to_sync(blank, site, made, cli, migration):
    def work(door):
        changes(kiosk)
        kiosk.stick_to(door)

    move_in(site.doors[0], blank)
    blank.migration, blank.daemon, blank.meanwhile, (kiosk,) = migration, crashing, work, site.kiosks
    assert cli("update", made.file)[0] == 1
    with blank.gallery() as door:
        assert door.state() == kiosk.state()
        assert bool(door.refusal("di")) == (migration is moving)
        kiosk.stick_to(door)
        assert door.refusal("di") is None


def test_somebody_whom_a_kiosks_new_release_lost_is_not_erased_from_the_site(blank, site, made, cli):
    before = site.doors[0].state()
    ann = site.doors[0].people.named("ann").id
    move_in(site.kiosks[0], blank)
    blank.meanwhile = lambda kiosk: kiosk.database.sql.execute("DELETE FROM people WHERE id = ?", ann)
    assert cli("update", made.file)[0] == 1
    with blank.gallery() as kiosk:
        kiosk.stick_to(*site.doors)
        assert kiosk.state() == site.doors[0].state() == before
