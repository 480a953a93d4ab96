"""Who may do what. These need no daemon."""

import io
import re

import pytest
from starlette.testclient import TestClient

from edgeiris.storage.settings import Setting
from edgeiris_device.access import accounts
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.access.site import Site
from edgeiris_device.config.web import WebConfig
from edgeiris_device.web import logins
from edgeiris_device.web.app import build_app

PASSWORD = "green lamp at noon"
OPEN = {"GET /api/session", "POST /api/session", "GET /api/screen", "GET /healthz"}
FOR_MONITORS = {"GET /api/health", "GET /metrics", "PUT /api/session", "DELETE /api/session"}
FOR_OPERATORS = re.compile(
    r"\w+ /api/enrolment.*|(GET|PATCH) /api/people(?!.*/erasure).*"
    r"|GET /api/(site|doors|rules|zones|conflicts|events.*|camera|revocations.*)"
)


@pytest.fixture
def staff(gallery, monkeypatch):
    monkeypatch.setitem(accounts._SCRYPT, "n", 16)
    staff = Accounts(gallery.database)
    staff.add("root", "administrator", PASSWORD)
    return staff


@pytest.fixture
def connect(home, gallery):
    app = build_app(WebConfig(), home, None)
    return lambda address="192.0.2.7", **more: TestClient(app, "http://localhost", client=(address, 1), **more)


def log_in(client, name="root", password=PASSWORD):
    response = client.post("/api/session", json={"name": name, "password": password})
    if response.is_success:
        client.headers["X-CSRF-Token"] = response.json()["csrf"]
    return response


def test_every_route_asks_for_its_role(staff, connect):
    paths = connect().get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    routes.remove("PUT /api/session/password")  # which no token has

    def allowed(role):
        client = connect(headers={"Authorization": f"Bearer {staff.add_token(role, role)}"} if role else {})
        answers = {route: client.request(*route.split(), json={}).status_code for route in routes}
        assert 500 not in answers.values()
        return {route for route, status in answers.items() if status not in (401, 403)}

    assert allowed(None) == OPEN
    assert allowed("monitor") == OPEN | FOR_MONITORS
    assert allowed("operator") == OPEN | FOR_MONITORS | set(filter(FOR_OPERATORS.fullmatch, routes))
    assert allowed("administrator") == routes


def test_a_new_device_cannot_be_claimed(connect):
    client = connect("127.0.0.1")
    assert log_in(client, "admin", "").status_code == log_in(client, "", "").status_code == 401
    new = {"name": "me", "password": PASSWORD, "role": "administrator"}
    assert client.post("/api/accounts", json=new).status_code == 401
    assert client.get("/api/people", headers={"Authorization": "Bearer x"}).status_code == 401


def test_a_change_needs_the_csrf_token_and_this_origin(staff, connect, gallery):
    cookie = log_in(client := connect()).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie
    for headers in ({"X-CSRF-Token": ""}, {"Origin": "http://localhost:81"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.put("/api/lockdown", json={"on": True}, headers=headers).status_code == 403
    assert client.get("/api/people", headers={"Host": "rebound.example"}).status_code == 421
    assert not Site(gallery.database).lockdown()
    assert client.put("/api/lockdown", json={"on": True}, headers={"Origin": "http://localhost"}).is_success
    assert [record["by"] for record in gallery.audit.records(event="lockdown")] == ["web:root"]


def test_guessing_is_throttled_for_the_guesser_and_is_logged_without_what_was_typed(staff, connect, gallery):
    guesser = connect("192.0.2.66")
    assert [log_in(guesser, password="guess").status_code for _ in range(7)] == [401] * 5 + [429] * 2
    assert int(log_in(guesser, " ROOT").headers["retry-after"]) > 0
    assert log_in(connect()).is_success
    log_in(connect(), "my password by mistake")
    assert [record["account"] for record in gallery.audit.records(event="login_failed")] == ["root"] * 5 + [None]


def test_the_wait_grows_and_is_shared_across_names_and_across_addresses():
    throttle = logins.Throttle()
    assert [throttle.attempt("a", "x", 0) for _ in range(6)] == [0] * 5 + [15]
    assert (throttle.attempt("a", "x", 15), throttle.attempt("a", "x", 15)) == (0, 30)
    assert sum(not throttle.attempt(f"name {n}", "y", 0) for n in range(50)) == 20
    assert sum(not throttle.attempt("b", f"address {n}", 0) for n in range(200)) == 100


def test_sessions_and_tokens_end_with_their_account(staff, connect):
    staff.add("second", "administrator", PASSWORD)
    log_in(first := connect()), log_in(second := connect(), "second")
    token = second.post("/api/tokens", json={"name": "sync", "role": "operator"}).json()["token"]
    program = connect(headers={"Authorization": f"Bearer {token}"})
    assert program.get("/api/people").is_success
    assert first.delete("/api/accounts/root").status_code == 400
    assert first.delete("/api/accounts/second").is_success
    assert second.get("/api/people").status_code == program.get("/api/people").status_code == 401
    assert first.put("/api/session/password", json={"old": "wrong", "new": "x" * 5 + PASSWORD}).status_code == 403
    assert first.put("/api/session/password", json={"old": PASSWORD, "new": "x" * 5 + PASSWORD}).is_success
    assert first.get("/api/people").status_code == 401


def test_an_idle_session_ends(staff):
    sessions = logins.Sessions()
    key, session = sessions.begin(staff.find("root"), 0)
    assert sessions.find(key, logins.IDLE_SECONDS - 1) is session
    assert sessions.find(key, logins.IDLE_SECONDS) is None


def test_bad_requests_are_refused_with_the_cause(staff, connect, gallery, picture):
    gallery.enroll("ann", [picture(1, 0)], "left")
    log_in(client := connect())
    person, as_json = f"/api/people/{gallery.people()[0].id}", {"Content-Type": "application/json"}
    for body, status, cause in [
        (b"x" * 300_000, 413, "256 KiB"),
        (iter([b"x" * 100_000] * 3), 413, "256 KiB"),
        (b"{", 422, "not JSON"),
        (b"[" * 100_000, 400, "body"),
        (b'{"suspended": "no"}', 422, "suspended"),
        (b'{"grups": []}', 422, "grups"),
        (b'{"groups": ["x"]}', 400, "no group 'x'"),
        (b'{"name": "a\\nb", "suspended": true}', 400, "one line"),
        (b'{"name": "\\ud800"}', 422, "name"),
        (b'{"valid_until": "31/12/2027"}', 400, "2027-03-31"),
    ]:
        response = client.patch(person, content=body, headers=as_json)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text
    assert gallery.people()[0].details == {}
    assert client.get("/api/audit.csv?since=soon").status_code == 400
    assert client.get("/healthz").status_code == 503


def test_only_an_administrators_staff_list_may_be_large(staff, connect):
    def refused(path, role, size):
        headers = {"Authorization": f"Bearer {tokens[role]}"} if role else {}
        return connect().post(path, content=b" " * size, headers=headers).status_code == 413

    tokens = {role: staff.add_token(role, role) for role in ("operator", "administrator")}
    assert not refused("/api/staff-list", "administrator", 300_000)
    assert refused("/api/staff-list", "administrator", 13 << 20) and refused("/api/accounts", "administrator", 300_000)
    assert refused("/api/staff-list", "operator", 300_000) and refused("/api/staff-list", None, 300_000)


def test_the_command_line_manages_accounts_and_tokens(cli, gallery, monkeypatch, connect):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"short\n{PASSWORD}\r\n"))
    assert "10 to 200" in cli("account", "add", "root")[2]
    assert cli("account", "add", "root", "--role", "administrator")[0] == 0
    assert log_in(connect()).json()["role"] == "administrator"
    token = cli("token", "add", "hr", "--role", "operator")[1].strip()
    program = connect(headers={"Authorization": f"Bearer {token}"})
    assert program.get("/api/people").json() == {"total": 0, "people": []}
    assert token not in str(gallery.database.setting(Setting("web-tokens", None)))
    assert cli("token", "remove", "hr")[0] == 0
    assert program.get("/api/people").status_code == 401
    assert all(record["by"].startswith("local:") for record in gallery.audit.records(event="token_added"))
    Accounts(gallery.database).add_token("payroll", "operator", "root")
    assert "revoked the tokens that they made: payroll" in cli("account", "remove", "root")[1]
