"""Filters, changes to many, renaming a group, asking why, and erasing, by command and through the API."""

import io
import json
import sys
from datetime import date, timedelta

import pytest
from fastapi.testclient import TestClient

from edgeiris.storage.audit import AuditLog
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.config.web import WebConfig
from edgeiris_device.daemon.status import Status
from edgeiris_device.fleet.entry import read_time, would_enter
from edgeiris_device.web.app import build_app
from tests.device.fleet.paired import Device, rules

SOON = str(date.today() + timedelta(10))


@pytest.fixture
def desk(home):
    desk = Device(home)
    desk.site.set_rules(rules("Asia/Tokyo", staff="mon-fri 08:00-18:00", night="always"))
    desk.enrol("ann", groups=["staff"], number="E7")
    desk.enrol("bo", valid_until=SOON)
    desk.enrol("cy", groups=["staff", "night"], valid_until="2025-06-30")
    desk.enrol("dee", groups=["night"], valid_from="2090-01-01")
    desk.site.set_access(desk.people.add("eve").name, {"suspended": True})
    return desk


@pytest.fixture
def api(desk):
    token = Accounts(desk.database).add_token("hr", "administrator")
    app = build_app(WebConfig(), desk.folder, None)
    return TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {token}"})


def test_people_are_filtered_by_group_state_and_expiry(api, cli):
    for key, value, names in [
        ("group", "Default", "bo eve"),
        ("q", "default", "bo eve"),
        ("q", "e7", "ann"),
        ("group", "night", "cy dee"),
        ("state", "active", "ann bo"),
        ("state", "waiting", "eve"),
        ("state", "suspended", "eve"),
        ("state", "expired", "cy"),
        ("state", "not_yet_valid", "dee"),
        ("expires_by", SOON, "bo cy"),
        ("expires_in", "30", "bo"),
        ("expires_in", "0", ""),
    ]:
        assert [own["name"] for own in api.get("/api/people", params={key: value}).json()["people"]] == names.split()
    listed = cli("list", "--json", "--group", "staff", "--state", "expired")[1]
    assert json.loads(listed)["person"] == "cy" and "they have default, night, staff" in cli("list", "--group", "x")[2]


def test_a_change_to_many_is_previewed_and_then_made_whole_or_not_at_all(desk, cli):
    before = desk.state()
    assert "say whom" in cli("change", "--suspend")[2] and "say what" in cli("change", "--all")[2]
    assert "no group 'nigth'" in cli("change", "--all", "--remove-group", "nigth")[2]
    assert "first day of 'dee'" in cli("change", "--all", "--suspend", "--valid-until", "2080-01-01")[2]
    _, out, warnings = cli("change", "--group", "staff", "--remove-group", "staff", "--dry-run")
    assert "would change 2 people" in out and "leaves 1 person in no open group" in warnings
    assert "shuts out 1 person" in cli("change", "ann", "--valid-until", "2025-01-01", "--dry-run")[2]
    assert desk.state() == before
    assert "changed 3 people, of 5" in cli("change", "--all", "--add-group", "NIGHT")[1]
    assert [desk.site.access(name).groups for name in ("ann", "bo")] == [("staff", "night"), ("default", "night")]
    logged = next(AuditLog(desk.database).records(newest_first=True, person=desk.people.named("ann").id))
    assert logged["changed"] == {"groups": [["staff"], ["staff", "night"]]}
    cli("change", "ann", "eve", "--resume", "--remove-group", "night", "--remove-group", "staff")
    assert desk.refusal("ann") == "group" and not desk.site.access("eve").suspended


def test_the_api_changes_only_those_whom_the_preview_showed(desk, api):
    change = {"people": {"group": "staff"}, "suspended": True}
    preview = api.patch("/api/people", json=change | {"dry_run": True}).json()
    assert [own["name"] for own in preview["people"]] == ["ann", "cy"]
    desk.site.set_access("bo", {"groups": ["staff"]})
    assert api.patch("/api/people", json=change | {"version": preview["version"]}).status_code == 409
    assert api.patch("/api/people", json=change | {"people": {"grup": "staff"}}).status_code == 422
    assert api.patch("/api/people", json=change | {"people": {"ids": []}}).json()["changed"] == 0
    assert not desk.site.access("ann").suspended
    assert api.patch("/api/people", json=change | {"people": {"expires_by": SOON}}).json()["changed"] == 2


def test_two_tabs_that_edit_different_parts_of_the_rules_both_have_their_way(desk, api):
    base = desk.site.rules().model_dump(mode="json")

    def save(holidays=(), **hours):
        groups = base["groups"] | {name: {"hours": [own]} for name, own in hours.items()}
        return api.put("/api/rules", json=base | {"base": base, "groups": groups, "holidays": holidays})

    assert save(["2031-12-25"], staff="always").is_success and save(["2031-01-01"], night="sun 20:00-23:00").is_success
    assert desk.site.rules().groups == rules(staff="always", night="sun 20:00-23:00").groups
    assert len(desk.site.rules().holidays) == 2
    assert "changed the hours of 'staff' meanwhile" in save(staff="sat 09:00-10:00").json()["error"]
    changed = next(AuditLog(desk.database).records(newest_first=True, event="rules"))["changed"]
    assert changed["groups.night"] == [["always"], ["sun 20:00-23:00"]] and "groups.staff" not in changed


def test_a_zone_is_taken_in_any_case_and_a_near_one_is_named(api):
    assert api.put("/api/rules", json=api.get("/api/rules").json() | {"timezone": "america/new york"}).is_success
    assert api.get("/api/rules").json()["timezone"] == "America/New_York"
    assert '"Europe/London"?' in api.put("/api/rules", json={"timezone": "london"}).json()["error"]


def test_a_group_is_renamed_with_its_members_and_hours(desk, cli):
    assert "there is a group 'night' already" in cli("rules", "--rename", "staff=Night")[2]
    assert cli("rules", "--rename", "STAFF=team", "--rename", "default=guests")[0] == 0
    assert [desk.site.access(name).groups for name in ("cy", "bo")] == [("team", "night"), ("guests",)]
    assert desk.site.rules().groups == rules(team="mon-fri 08:00-18:00", night="always", guests="always").groups


def test_why_gives_the_doors_own_answer_in_the_sites_zone(desk, cli):
    def why(name, at, **status):
        [answer] = would_enter(desk.database, desk.people.named(name), read_time(desk.site, at), None, Status(**status))
        return answer.text

    assert why("ann", "2031-01-06T17:59") == why("ann", "2031-01-06T08:59Z") == "yes"
    assert why("ann", "2031-01-06T18:00") == "no, as that is outside their hours: staff is open mon-fri 08:00-18:00"
    assert why("ann", "9:00", own_groups=("night",)) == "no, as the door admits night, and they are in staff"
    assert "needs a card" in why("ann", "2031-01-06T12:00", needs_card=True)
    assert why("cy", None) == "no, as their last day is 2025-06-30" and "no eye" in why("eve", None)
    assert cli("why", "dee")[0] == 1 and "no time of day" in cli("why", "ann", "--at", "2031-01-06")[2]
    assert "Mon 2031-01-06 12:00 Asia/Tokyo: only if" in cli("why", "ann", "--at", "2031-01-06T12:00")[1]


def test_remove_says_what_becomes_of_past_entries_and_asks_only_at_a_keyboard(desk, cli, monkeypatch):
    for name in ("ann", "ann", "bo"):
        AuditLog(desk.database).append("decision", decision="granted", person=desk.people.named(name).id)
    said = cli("remove", "ann", "--dry-run")[1]
    assert "their 2 past entries stay in the log, with no name" in said and "suspending them instead" in said
    assert "erased bo; their 1 past entry stays" in cli("remove", "bo")[1]
    for typed, code in (("", 2), ("suspend\n", 0)):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        for stream in (sys.stdin, sys.stdout):
            monkeypatch.setattr(stream, "isatty", lambda: True)
        assert cli("remove", "ann")[0] == code and desk.site.access("ann").suspended == bool(typed)
    assert cli("remove", "ann", "--yes")[0] == 0 and "ann" not in desk.names()
