"""Approval in Chromium, through a real Mosquitto. EDGEIRIS_SCREENSHOTS=DIR saves each step."""

import json
import shutil

import pytest

from edgeiris_device.fleet import approval
from tests.device.fleet.paired import Device
from tests.device.fleet.rig import eventually
from tests.device.web.browsing import MARKUP, expect


@pytest.mark.slow
def test_an_administrator_approves_by_touch_with_a_stick_and_at_a_desk_with_an_upload(
    fleet, browse, tmp_path, monkeypatch
):
    monkeypatch.setattr(approval, "MEDIA", tmp_path / "media")
    (kiosk,), invited = fleet.site.kiosks, fleet.invite()
    north, south, stranger = (Device(tmp_path / name) for name in ("north", "south", "stranger"))
    fleet.start_broker()
    fleet.start_thread(kiosk)
    for device, name in ((north, None), (south, "South door"), (stranger, MARKUP)):
        fleet.start_thread(device, invited.model_copy(update={"name": name}))

    def row(visit, device):
        return visit.page.get_by_role("row").filter(has_text=fleet.status(device).joining)

    screen, touch = browse(north, lambda: fleet.status(north)), browse(kiosk, lambda: fleet.status(kiosk))
    desk = browse(touch.url, size="desktop")
    screen.page.goto(f"{screen.url}/door")
    screen.see("Approve this code at the kiosk")
    expect(screen.page.locator("h1")).to_have_text(fleet.status(north).joining)
    screen.looks_right("joining-door")
    for each in (touch, desk):
        each.go("device")
        each.press("New terminals (3)")
        each.see(MARKUP)
        each.looks_right("joining")
    touch.press("Refuse", within=row(touch, stranger))
    touch.press("Refuse", within=touch.page.get_by_role("dialog"))
    touch.see("Refused")

    touch.press("Approve…", within=row(touch, north))
    touch.fill(name="North door")
    touch.press("Approve")
    touch.see("authority is on no stick here")
    (stick := tmp_path / "media/sda1").mkdir(parents=True)
    (stick / "a note").write_text('{"secret": 1}')
    shutil.copy(fleet.site.authority, stick / "site key")
    touch.see("Take it out when you have finished")
    touch.looks_right("joining-approve")
    touch.press("Approve")
    screen.see("Look at the camera")
    shutil.rmtree(stick)

    desk.see("Plug in the stick")
    desk.press("Approve…", within=row(desk, south))
    expect(desk.page.locator("[name=name]")).to_have_value("South door")
    desk.page.locator("[name=authority]").set_input_files(tmp_path / "edgeiris.toml")
    desk.press("Approve")
    desk.see("not a site's authority file")
    desk.page.locator("[name=authority]").set_input_files(fleet.site.authority)
    desk.looks_right("joining-approve")
    desk.press("Approve")
    assert eventually(lambda: fleet.synced(north, south))
    expect(desk.page.get_by_role("row")).to_have_count(2)
    desk.looks_right("joining-refused")

    names = {device.name for device in kiosk.ledger.member.roster.devices.values()}
    assert names == {"kiosk0", "North door", "South door"} and not stranger.site.fleet_role()
    secret = json.loads(fleet.site.authority.read_text())["secret"].encode()
    assert not any(secret in file.read_bytes() for file in kiosk.folder.rglob("*") if file.is_file())
