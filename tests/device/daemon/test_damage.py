"""A damaged record, as the door meets it."""

import pytest

from edgeiris.errors import StorageError
from edgeiris.storage.people import People
from edgeiris.storage.templates import StoredTemplates
from edgeiris_device.access.site import Site
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.daemon.rig import visit
from tests.library.storage.raw import raw

ANN, BOB = 100, 101


@pytest.fixture
def ann(config, gallery, picture):
    """Her id. Bob is enrolled too."""
    gallery.enroll("bob", picture(BOB, 0), "left")
    return People(gallery.database).named("ann").id


def test_damaged_and_deleted_templates_keep_nobody_out(running, ann, home):
    raw(home, "UPDATE codes SET sealed = x'00' || substr(sealed, 1, 99) WHERE crop < 3")
    with running() as door:
        assert visit(door, ANN) == "ann"
        raw(home, "DELETE FROM strips")
        assert ([visit(door, eye) for eye in (BOB, ANN)], door.faults()) == (["bob", "ann"], {})


def test_a_damaged_person_does_not_end_a_batch_of_searches(ann, home, cli, saved, picture):
    raw(home, f"UPDATE people SET sealed = x'00' WHERE id = '{ann}'")
    code, out, err = cli("identify", saved("ann.png", picture(ANN, 1)), saved("bob.png", picture(BOB, 1)))
    assert (code, ann in err, ": bob, left eye" in out) == (2, True, True)


def test_damage_to_the_list_of_people_is_a_fault(running, ann, monkeypatch):
    def fail(_):
        raise StorageError("its list of people is damaged")

    monkeypatch.setattr(People, "mend_indexes", fail)
    with running() as door:
        assert wait_until(lambda: "list of people" in door.faults().get("people", ""), 10)
        assert visit(door, BOB) == "bob"


def test_a_damaged_person_is_refused_and_named_and_holds_up_nobody(running, ann, home, cli):
    raw(home, f"UPDATE people SET sealed = x'00' WHERE id = '{ann}'")
    raw(home, "DELETE FROM codes WHERE crop = 1")
    with running() as door:
        assert [visit(door, eye) for eye in (ANN, BOB)] == ["damaged", "bob"]
        assert wait_until(lambda: ann in door.faults().get("people", ""), 10)
        assert not door.daemon.status().nobody_enters
        assert cli("remove", ann)[0] == 0
        assert wait_until(lambda: not door.faults(), 10)


def test_an_eye_that_is_lost_while_the_door_runs_is_a_fault_and_holds_up_nobody(running, ann, home):
    with running() as door:
        raw(home, "UPDATE crops SET sealed = x'00' WHERE id < 3")
        raw(home, "DELETE FROM strips")
        assert [visit(door, eye) for eye in (ANN, BOB)] == ["no_match", "bob"]
        assert wait_until(lambda: list(door.faults()) == ["eyes"], 10)


def test_a_damaged_setting_neither_lifts_a_lockdown_nor_keeps_it(running, ann, gallery, home, cli):
    Site(gallery.database).set_lockdown(True)
    raw(home, "UPDATE settings SET sealed = x'00' WHERE name NOT LIKE '%/spare'")
    with running() as door:
        assert visit(door, ANN) == "lockdown"
        cli("lockdown", "off")
        assert (visit(door, ANN), door.faults()) == ("ann", {})
        raw(home, "UPDATE settings SET sealed = x'00' WHERE name LIKE 'lockdown%'")
        assert visit(door, ANN) == "damaged"
        assert wait_until(lambda: "setting/lockdown" in str(door.daemon.status().nobody_enters), 10)


def test_a_search_that_cannot_read_the_file_is_a_fault_until_somebody_is_recognised(running, monkeypatch):
    def malformed(*_):
        raise StorageError("database disk image is malformed")

    with running() as door:
        with monkeypatch.context() as patch:
            patch.setattr(StoredTemplates, "strip", malformed)
            door.in_view = ANN
            assert wait_until(lambda: "search" in door.faults(), 10)
            door.in_view = None
            assert wait_until(lambda: list(door.faults()) == ["search"], 10)
        assert wait_until(lambda: not door.faults(), 10)  # with nobody there
        assert visit(door, ANN) == "ann"
