"""An enrolment stores the person whom its operator saw, or nothing. The API is joined straight to the controller."""

import json
from base64 import b64decode
from types import SimpleNamespace

import pytest
from starlette.testclient import TestClient

from edgeiris import read_image
from edgeiris_device.access import accounts
from edgeiris_device.access.site import Site
from edgeiris_device.config.web import WebConfig
from edgeiris_device.kiosk.controller import EnrolmentController
from edgeiris_device.web import terminal
from edgeiris_device.web.app import build_app

PASSWORD = "green lamp at noon"
LEFT, RIGHT, STRANGER = 120, 121, 100


@pytest.fixture
def desk(home, gallery, view_of, picture, monkeypatch):
    desk = SimpleNamespace(now=0.0)
    desk.controller = controller = EnrolmentController(lambda: desk.now)

    def ask(home, action, by="", **given):
        return json.loads(json.dumps(controller.answer(action, by, given, gallery, 10)))

    monkeypatch.setattr(terminal, "ask", ask)
    monkeypatch.setattr(terminal, "_FRESH_SECONDS", 0)
    monkeypatch.setitem(accounts._SCRYPT, "n", 16)
    for name, role in (("olga", "operator"), ("root", "administrator")):
        accounts.Accounts(gallery.database).add(name, role, PASSWORD)
    app = build_app(WebConfig(), home, None)

    def log_in(name="olga"):
        client = TestClient(app, "http://localhost")
        client.headers["X-CSRF-Token"] = client.post("/api/session", json={"name": name, "password": PASSWORD}).json()[
            "csrf"
        ]
        return client

    def start(client, name="ann", **more):
        return (
            f"/api/enrolment/{client.post('/api/enrolment', json={'name': name, 'consent': True, **more}).json()['id']}"
        )

    def show(eye):
        """Until the stage changes, for up to twelve frames."""
        before = controller.stage
        for number in range(12):
            controller.see(view_of(picture(eye, number % 6, centre=(320.0, 240.0), opening=0.95)), gallery, False)
            if controller.stage != before:
                break
        return controller.stage

    def capture(client, name="ann", eye=LEFT, **more):
        path = start(client, name, **more)
        assert show(eye) == "right" and client.post(f"{path}/skip").is_success and show(eye) == "confirm"
        return path

    desk.log_in, desk.start, desk.show, desk.capture = log_in, start, show, capture
    return desk


def test_only_its_own_login_sees_the_eyes_and_stores_them(desk, gallery):
    page, same_account, other = desk.log_in(), desk.log_in(), desk.log_in("root")
    path = desk.capture(page)
    (taken,) = page.get(path).json()["taken"]
    assert (taken["eye"], taken["matched"], read_image(b64decode(taken["picture"])).shape[1]) == ("left", False, 240)
    for client in (same_account, other):
        answers = client.get(path), client.post(f"{path}/confirm"), client.post(f"{path}/skip"), client.delete(path)
        assert [answer.status_code for answer in answers] == [404] * 4
    same_account.delete("/api/session")
    assert desk.show(STRANGER) == "confirm" and not gallery.people()
    assert page.post(f"{path}/confirm").json()["eyes"] == ["left"]

    desk.start(other, "bo")  # the first page missed its answer, and asks again
    assert [page.post(f"{path}/confirm").json()[key] for key in ("name", "stage", "taken")] == ["ann", "done", []]
    assert page.delete(path).status_code == 409 and desk.controller.stage == "left"
    assert [(person.name, person.eyes) for person in gallery.people()] == [("ann", {"left": 3})]


@pytest.mark.parametrize("ending", ["cancel", "silence"])
def test_what_was_not_confirmed_is_never_stored(desk, gallery, ending):
    path = desk.capture(page := desk.log_in())
    if ending == "cancel":
        page.delete(path)
    else:
        desk.now += 16
    assert page.post(f"{path}/confirm").json()["stage"] == "failed"
    assert not gallery.people() and not desk.controller.stage


def test_logging_out_frees_the_camera_at_once(desk):
    path = desk.start(page := desk.log_in())
    assert "until the test is passed" in page.post(f"{path}/confirm").json()["error"]
    page.delete("/api/session")
    assert not desk.controller.stage and desk.log_in().get(path).status_code == 404


def test_a_page_that_is_cut_off_captures_nobody_and_never_takes_anothers_success_for_its_own(desk, gallery):
    cut_off, other = desk.log_in(), desk.log_in("root")
    path = desk.start(cut_off)
    desk.now += 4
    assert desk.show(STRANGER) == "left"
    assert other.post(f"{desk.capture(other, 'bo')}/confirm").json()["stage"] == "done"
    assert [cut_off.get(path).json()[key] for key in ("name", "stage", "person")] == ["ann", "failed", None]
    assert [person.name for person in gallery.people()] == ["bo"]


def test_any_operator_can_end_an_enrolment_that_is_in_the_way(desk):
    path = desk.start(first := desk.log_in("root"))
    refused = (second := desk.log_in()).post("/api/enrolment", json={"name": "bo", "consent": True})
    assert (refused.status_code, refused.json()["error"]) == (409, "an enrolment by web:root is under way")
    second.delete("/api/enrolment")
    assert desk.start(second, "bo") != path and "cancelled by web:olga" in first.get(path).json()["problem"]


def test_adding_images_needs_the_enrolled_eye(desk, gallery, picture):
    gallery.enroll("ann", picture(LEFT, 7), "left")
    path = desk.start(page := desk.log_in(), existing=True)
    assert not page.get(path).json()["may_skip"] and "enrolled eye" in page.post(f"{path}/skip").json()["error"]
    assert (desk.show(LEFT), desk.show(RIGHT), desk.show(RIGHT)) == ("right", "test", "confirm")
    assert [(own["eye"], own["matched"]) for own in page.get(path).json()["taken"]] == [
        ("left", True),
        ("right", False),
    ]
    assert page.post(f"{path}/confirm").json()["eyes"] == ["left", "right"]
    assert not list(gallery.audit.records(event="override"))


def test_only_an_administrator_can_vouch_for_an_eye_and_that_is_recorded(desk, gallery, picture):
    gallery.enroll("ann", picture(RIGHT, 7), "right")
    operator, root = desk.log_in(), desk.log_in("root")
    wanted = {"name": "ann", "consent": True, "existing": True}
    assert operator.post("/api/enrolment", json=wanted | {"override": True}).status_code == 403
    assert operator.post("/api/enrolment", json=wanted | {"valid_until": None}).status_code == 400
    path = desk.start(operator, existing=True)
    assert desk.show(STRANGER) == "right" and operator.post(f"{path}/skip").status_code == 400
    operator.delete(path)
    assert root.post(f"{desk.capture(root, existing=True, override=True)}/confirm").json()["stage"] == "done"
    assert [(own["eyes"], own["by"]) for own in gallery.audit.records(event="override")] == [(["left"], "web:root")]


def test_eyes_do_not_go_to_whoever_has_taken_the_name_meanwhile(desk, gallery, picture):
    gallery.enroll("ann", picture(RIGHT, 7), "right")
    gallery.enroll("bo", picture(STRANGER, 7), "right")
    path = desk.capture(root := desk.log_in("root"), existing=True, override=True)
    Site(gallery.database).set_access("ann", {}, "Ann Roe")
    Site(gallery.database).set_access("bo", {}, "ann")
    assert "renamed or erased" in root.post(f"{path}/confirm").json()["problem"]
    assert [person.eyes for person in gallery.people()] == [{"right": 1}] * 2
