"""On a device by itself: what was taken away stays away, and nobody loses access as a side effect."""

import json
from datetime import datetime
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

from edgeiris import EdgeIrisError
from edgeiris.errors import DamagedRecord
from edgeiris.storage.settings import RULES
from edgeiris_device.access import accounts
from edgeiris_device.access.accounts import Accounts
from edgeiris_device.access.clock import Reading
from edgeiris_device.access.rules import Access, Rules, refusal
from edgeiris_device.access.site import RESTORED
from edgeiris_device.access.stricter import stricter_rules
from edgeiris_device.cli.site_checks import examine_site
from edgeiris_device.config.web import WebConfig
from edgeiris_device.fleet import pairing
from edgeiris_device.web.app import build_app
from tests.device.fleet.paired import Device, rules
from tests.library.storage.raw import damage


@pytest.fixture
def device(home):
    device = Device(home)
    device.site.set_rules(rules(staff="always", night="always"))
    device.enrol("ann", groups=["staff", "night"])
    yield device
    device.database.close()


@pytest.fixture
def api(device, home):
    token = Accounts(device.database).add_token("console", "administrator")
    return TestClient(
        build_app(WebConfig(), home, None), "http://localhost/api", headers={"Authorization": f"Bearer {token}"}
    )


def test_a_suspension_outlives_the_last_eye(cli, saved, picture):
    enrol = "enroll", "ann", saved("ann.png", picture(1, 0)), "--eye", "left"
    cli(*enrol), cli("access", "ann", "--suspend"), cli("remove", "ann", "--eye", "left")
    assert cli("list")[1] == "ann: no eyes, suspended\n"
    assert cli(*enrol)[0] == 0 and cli("list")[1] == "ann: left eye (1 image), suspended\n"


def test_a_list_that_is_imported_again_gives_nothing_back(cli, device, saved, picture, tmp_path):
    for eye, name in enumerate(("bo", "cy", "dee"), 1):
        saved(f"{name}.png", picture(eye, 0))
    rows = [
        f"{name},{name}.png,staff;night,26:1:{len(name) + at},2031-12-31" for at, name in enumerate(("bo", "cy", "dee"))
    ]
    (listed := tmp_path / "list.csv").write_text("\n".join(["name,left,groups,card,valid_until", *rows]))
    device.people.remove("ann")
    assert cli("import", listed)[0] == 0
    cli("access", "bo", "--valid-until", "2031-01-31", "--groups", "night", "--card", "none")
    cli("remove", "cy"), cli("remove", "dee", "--eye", "left")
    before = cli("list", "--json")[1]
    said = "".join(cli("import", listed)[1:])
    assert cli("list", "--json")[1] == before
    assert all(
        words in said for words in ("last day is 2031-01-31", "groups are night", "erased or renamed", "left eye")
    )


@pytest.mark.parametrize("stored", ["by this release", "by 0.2.0", "with no rules"])
def test_a_day_stays_that_day_in_another_zone(device, stored):
    days = {"valid_from": "2031-03-01", "valid_until": "2031-03-31"}
    if stored == "with no rules":
        device.database.set_setting(RULES, None)
    device.site.set_access("ann", days)
    if stored == "by 0.2.0":
        device.people.update("ann", {"valid_from": "2031-03-01T00:00:00+00:00", "valid_until": "2031-04-01T00:00:00Z"})
    for zone in ("Asia/Tokyo", "America/Los_Angeles"):
        device.site.set_rules(rules(zone, staff="always", night="always"))
        times = ("02-28T23:59", "03-01T00:00", "03-31T23:59", "04-01T00:00")
        moments = [datetime.fromisoformat(f"2031-{own}").replace(tzinfo=ZoneInfo(zone)).timestamp() for own in times]
        assert [device.refusal("ann", at=at) for at in moments] == ["not_yet_valid", None, None, "expired"]


def test_a_typed_time_stays_that_instant_in_another_zone(device):
    device.site.set_access("ann", {"valid_until": "2031-03-31T17:30"})
    device.site.set_rules(rules("Asia/Tokyo", staff="always", night="always"))
    assert device.site.access("ann").valid_until == datetime.fromisoformat("2031-03-31T17:30+00:00")


def test_dates_at_the_ends_of_the_calendar_break_nothing(device, api):
    device.enrol("old")
    device.people.update("old", {"valid_from": "0001-01-01T00:00:00+00:00", "valid_until": "9999-12-31T23:00:00Z"})
    device.site.set_access("ann", {"valid_from": "0001-01-01", "valid_until": "9999-12-31"})
    assert device.site.access("ann") == Access(groups=["staff", "night"])
    for zone in ("America/Los_Angeles", "Asia/Tokyo"):
        device.site.set_rules(rules(zone, staff="always", night="always"))
        assert [person["status"] for person in api.get("/people").json()["people"]] == ["active", "active"]


def test_a_stale_page_saves_nothing_but_can_suspend(device, api):
    path = f"/people/{device.people.named('ann').id}"
    stale = {"version": api.get(path).json()["version"]}
    assert api.patch(path, json=stale | {"groups": ["staff"]}).is_success
    assert api.patch(path, json=stale | {"groups": ["staff", "night"], "card": "26:1:2"}).status_code == 409
    assert api.patch(path, json=stale | {"suspended": True}).is_success
    assert api.patch(path, json=stale | {"suspended": False}).status_code == 409
    assert device.site.access("ann") == Access(groups=["staff"], suspended=True)

    first, second = api.get("/rules").json(), api.get("/rules").json()
    first["groups"]["staff"]["hours"] = ["mon 08:00-12:00"]
    saved = api.put("/rules", json=first).json()
    assert api.put("/rules", json=second | {"holidays": ["2031-01-01"]}).status_code == 409
    assert api.put("/rules", json=saved | {"holidays": ["2031-01-01"]}).is_success
    assert device.site.rules().groups["staff"].hours == ("mon 08:00-12:00",)


def test_sending_an_edit_to_the_fleet_leaves_its_version_as_it_was(device, api, tmp_path):
    pairing.found(device.database, tmp_path / "authority", "kiosk")
    path = f"/people/{device.people.named('ann').id}"
    saved = api.patch(path, json={"suspended": False, "card": None}).json()
    assert device.records() and api.get(path).json()["version"] == saved["version"]


def test_a_group_takes_its_members_along_or_is_seen_to_leave_them(device, api, cli, tmp_path):
    def new_rules(groups, *options):
        text = "".join(f'[groups.{name}]\nhours = "always"\n' for name in groups.split())
        (tmp_path / "rules.toml").write_text(f'timezone = "UTC"\n{text}')
        return cli("rules", tmp_path / "rules.toml", *options)

    code, _, err = new_rules("team night")
    assert (code, "'staff' has 1 member" in err, "staff" in device.site.rules().groups) == (2, True, True)
    code, _, err = new_rules("staff night", "--drop", "nigth")
    assert (code, "no group 'nigth'" in err) == (2, True)
    assert new_rules("team Night", "--rename", "staff=team")[0] == 0
    assert device.site.access("ann").groups == ("team", "Night")
    assert new_rules("other", "--drop", "team", "--drop", "night")[0] == 0
    assert new_rules("team night")[0] == 0  # neither the default group nor a new one of the old name lets her in
    assert (device.refusal("ann"), api.get("/people").json()["people"][0]["status"]) == ("group", "no_group")


def test_doctor_tells_of_a_closed_door_and_of_stored_hours_with_two_readings(device):
    assert not list(examine_site(device.site))
    device.database.set_setting(RULES, rules(staff="mon-fri 9:00-5:00").model_dump(mode="json"))
    device.database.set_setting(RESTORED, 1.8e9)
    device.site.set_lockdown(True)
    restored, lockdown, hours = examine_site(device.site)
    assert (restored.state, "lockdown" in lockdown.detail, "09:00-17:00" in hours.detail) == ("fail", True, True)


def test_a_damaged_person_stops_no_search_of_the_audit_log(device, api, cli, home):
    device.enrol("bo", groups=["staff"])
    damage(home, "people", f"id = '{device.people.named('ann').id}'")
    code, out, _ = cli("audit")
    assert (code, "  edited  (damaged record" in out, "  edited  bo  " in out) == (0, True, True)
    assert [api.get(path).status_code for path in ("/events", "/audit", "/audit.csv")] == [200] * 3


def test_somebody_with_no_eyes_is_exported_without_an_empty_record(device, cli, tmp_path):
    device.people.remove("ann", "left")
    assert (cli("export", "ann", tmp_path / "ann.iir")[0], (tmp_path / "ann.iir").exists()) == (2, False)
    assert cli("export", "ann", tmp_path / "ann.zip")[0] == 0
    assert ZipFile(tmp_path / "ann.zip").namelist() == ["person.json", "audit.csv"]


def test_leaving_out_the_default_group_does_not_open_it(device):
    device.enrol("bo")
    device.site.set_rules(rules(staff="always", night="always", Default=[]))
    with pytest.raises(EdgeIrisError, match="open at all hours"):
        device.site.set_rules(rules(staff="always", night="always"))
    assert device.refusal("bo") == "group"


def test_the_case_of_a_groups_name_does_not_matter(device, cli):
    stored = rules(Default="mon 08:00-09:00", Staff="always")
    tuesday = Reading(datetime.fromisoformat("2031-04-01T12:00+00:00").timestamp())
    assert refusal(Access(), stored, False, None, tuesday) == "schedule"
    assert refusal(Access(groups=["staff"]), stored, False, ["STAFF"], tuesday) is None
    assert json.loads(cli("access", "ann", "--groups", "NIGHT", "--json")[1])["groups"] == ["night"]
    with pytest.raises(EdgeIrisError, match="two groups are called 'staff'"):
        device.site.set_rules(rules(staff="always", Staff="always", night="always"))


def test_an_administrator_is_always_left(device, api, monkeypatch):
    monkeypatch.setitem(accounts._SCRYPT, "n", 16)
    staff = Accounts(device.database)
    for name in ("one", "two"):
        staff.add(name, "administrator", "green lamp at noon")
    own = {"Authorization": f"Bearer {staff.add_token('own', 'administrator', 'one')}"}
    assert "your own account" in api.delete("/accounts/one", headers=own).text
    assert api.delete("/accounts/two", headers=own).status_code == 204
    assert "last administrator" in api.delete("/accounts/one").text
    assert [account.name for account in staff.all()] == ["one"]


def test_a_damaged_record_refuses_its_own_person_and_can_be_erased(device, api, cli, home):
    device.enrol("bo")
    key = device.people.named("ann").id
    damage(home, "people", f"id = '{key}'")
    with pytest.raises(DamagedRecord):
        device.people.with_id(key)
    assert [person["status"] for person in api.get("/people").json()["people"]] == ["damaged", "active"]
    assert api.patch(f"/people/{key}", json={"suspended": False}).status_code == 400
    assert cli("remove", key)[0] == 0 and device.names() == ["bo"]


PERIODS = st.lists(
    st.sampled_from(
        ["always", "mon-fri 08:00-18:00", "fri-sun 16:00-02:00", "fri,holiday 17:00-24:00", "sat 22:00-06:00"]
    ),
    max_size=2,
)


@given(PERIODS, PERIODS, st.integers(0, 7 * 24 - 1))
def test_the_stricter_of_two_rules_is_open_only_when_both_are(first, second, hour):
    def is_open(own: Rules):
        return refusal(Access(groups=["staff"]), own, False, None, Reading(1.8e9 + hour * 3600)) is None

    one, other = rules(staff=first), rules(staff=second)
    assert is_open(stricter_rules(one, other)) <= (is_open(one) and is_open(other))
    assert is_open(stricter_rules(one, rules(staff="always"))) == is_open(one)
