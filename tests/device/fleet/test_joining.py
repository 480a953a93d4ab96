"""Terminals that join from one file, through a real Mosquitto."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from edgeiris_device.config.fleet import invitation_bytes
from edgeiris_device.config.terminal import read_config
from edgeiris_device.daemon.control import ask
from edgeiris_device.decision.groups import DESK_GROUPS
from edgeiris_device.fleet import approval
from edgeiris_device.fleet.replication.ledger import Ledger
from edgeiris_device.fleet.transport import newcomer, reception
from edgeiris_device.fleet.transport.broker import CHANGES, ECHO, HEALTH, JOIN, ROSTER, WELCOME
from edgeiris_device.fleet.trust.authority import Authority
from edgeiris_device.fleet.trust.identity import Identity
from edgeiris_device.fleet.trust.invitation import Invitation
from edgeiris_device.fleet.trust.roster import JoinRequest
from edgeiris_device.settings import ConfigError
from tests.device.fleet.paired import Device, rules, small_eye
from tests.device.fleet.rig import eventually


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(newcomer, "_PAUSE_SECONDS", (0.2, 0.6))
    monkeypatch.setattr(reception, "_RETRY_SECONDS", 0.3)


def waiting(fleet):
    return fleet.status(fleet.site.kiosks[0]).fleet.waiting or ()


def approve(fleet, device, name):
    ledger = Ledger(fleet.site.kiosks[0].database)
    approval.approve(ledger, Authority.load(fleet.site.authority, ledger.member), device, name, "door")


def request(**given):
    return JoinRequest(public=Identity().public).model_dump(mode="json") | given


def test_a_daemon_asks_through_an_outage_and_starts_work_once_approved(fleet, run, tmp_path):
    (kiosk,), door = fleet.site.kiosks, Device(tmp_path / "door")
    kiosk.enrol("ann", image=small_eye(1))
    signed = ["--authority", fleet.site.authority]
    (given := tmp_path / "door.toml").write_text(fleet.config())
    file = tmp_path / "edgeiris.toml"
    run(kiosk, "fleet", "invite", file, "--host", "127.0.0.1", "--port", fleet.port, "--config", given, *signed)
    fleet.start(door, config=file.read_text())
    fleet.start(kiosk)
    assert eventually(lambda: (status := fleet.status(door)).joining and "refused" in status.fleet.problem)
    (status,) = run(door, "status", code=1)
    code = status["joining"]
    assert "pairing" in status["barring"] and code in (door.folder / "log").read_text()
    assert ask(door.folder, "display")["code"] == code

    fleet.start_broker()
    assert eventually(lambda: (sync := fleet.status(kiosk).fleet) and sync.waiting)
    assert [own["code"] for own in run(kiosk, "fleet", "waiting")] == [code.replace("-", "")]
    assert "no terminal with code" in run(kiosk, "fleet", "approve", "0" * 20, "--name", "x", *signed, code=2)
    assert "add --name" in run(kiosk, "fleet", "approve", code, *signed, code=2)
    assert not door.names()
    run(kiosk, "fleet", "approve", code.upper(), "--name", "North door", *signed)
    assert eventually(lambda: (status := fleet.status(door)).templates == 1 and not status.joining)
    assert eventually(lambda: "pairing" not in fleet.status(door).faults) and door.refusal("ann") is None
    assert not run(kiosk, "fleet", "waiting")
    assert run(kiosk, "doors", "groups", "North door")[0]["desk_groups"] is None  # its file names them

    (done,) = run(door, "fleet", "reset")
    assert eventually(lambda: (fleet.status(door).joining or "").replace("-", "") == done["code"])
    assert eventually(lambda: fleet.status(door).templates == 0 and fleet.status(kiosk).fleet.waiting)
    run(kiosk, "fleet", "distrust", done["former_name"], "--since", "now", *signed)
    again = "fleet", "approve", done["code"], "--name", "North door", *signed, "--groups"
    assert "no group 'staff'" in run(kiosk, *again, "staff", code=2)
    kiosk.site.set_rules(rules(staff="always"))
    run(kiosk, *again, "staff,default")
    assert eventually(lambda: (door.database.setting(DESK_GROUPS) or {}).get("groups") == ["default", "staff"])
    assert eventually(lambda: fleet.status(door).templates == 1 and fleet.synced(door))
    assert eventually(lambda: set(fleet.status(door).faults) <= {"camera"}, 5)


def test_ten_terminals_join_from_one_file_at_once(fleet, tmp_path):
    (kiosk,), invited = fleet.site.kiosks, fleet.invite()
    kiosk.site.set_lockdown(True, whole_site=True)
    doors = [Device(tmp_path / f"door{number}") for number in range(10)]
    fleet.start_broker()
    fleet.start_thread(kiosk)
    for door in doors:
        fleet.start_thread(door, invited)
    assert eventually(lambda: len(waiting(fleet)) == 10)
    codes = {fleet.status(door).joining for door in doors}
    fleet.start_thread(doors[0], invited)
    assert eventually(lambda: {fleet.status(door).joining for door in doors} == codes)  # a restart keeps the code
    assert {code.replace("-", "") for code in codes} == {own.code for own in waiting(fleet)}
    assert not any(door.site.fleet_role() for door in doors)

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda own: approve(fleet, own, own.code), waiting(fleet)))
    assert eventually(lambda: fleet.synced(*doors) and all(door.site.lockdown() for door in doors))
    assert not waiting(fleet) and len(kiosk.ledger.member.roster.devices) == 11
    given = {"groups": ["default"], "trusted": True}
    assert eventually(lambda: all(door.database.setting(DESK_GROUPS) == given for door in doors))
    assert not any(fleet.status(each).faults for each in (kiosk, *doors))


def test_the_finder_of_the_file_reads_nothing_and_disturbs_no_device(fleet, hurried, tmp_path):
    (kiosk,), invited = fleet.site.kiosks, fleet.invite()
    login = Invitation.unpack(invitation_bytes(invited.invitation)).login
    kiosk.enrol("ann")
    fleet.start_broker()
    sync = fleet.start_thread(kiosk)
    assert eventually(lambda: fleet.synced(kiosk) and not sync.status().reception_problem)
    own = kiosk.ledger.member.id
    finder = fleet.client(login=login, topic="#", client_id=own)
    monitor = fleet.client(topic="#")
    for topic in (f"{CHANGES}/{'0' * 32}", *(f"{kind}/{own}" for kind in (ROSTER, HEALTH, ECHO, WELCOME))):
        finder.publish(topic, b"forged", 1, True)
    zero_key = JoinRequest.model_construct(public=bytes(96)).model_dump(mode="json")
    for bad in (
        request(name="a\nb"),
        request(name="n" * 61),
        request(hardware="<b>"),
        request(x="x" * 10**6),
        zero_key,
        [],
    ):
        finder.publish(f"{JOIN}/1", json.dumps(bad), 1)
    finder.publish(f"{JOIN}/1", b"\xff" + b"[" * 900, 1)
    finder.publish(f"{JOIN}/1", json.dumps(request(name="<b>good</b>")), 1)
    assert eventually(lambda: waiting(fleet)) and [own.name for own in waiting(fleet)] == ["<b>good</b>"]
    assert not finder.heard and not any(said in (b"forged", b'{"online": false}') for _, said in monitor.heard)

    for _ in range(1000):
        finder.publish(f"{JOIN}/1", json.dumps(request(public=os.urandom(96).hex()[:128])))
    assert eventually(lambda: "flooded" in sync.status().reception_problem)
    assert len(waiting(fleet)) <= reception.MOST_WAITING and sync.status().connected

    approval.withdraw(kiosk.ledger, fleet.site.authority)
    assert eventually(lambda: not sync.status().reception_problem and not waiting(fleet), 20)
    fleet.stop_broker()
    fleet.configure_broker()
    fleet.start_broker()
    late = fleet.start_thread(door := Device(tmp_path / "door"), invited)
    assert eventually(lambda: "withdrawn" in late.status().problem) and not waiting(fleet)
    fleet.start_thread(door, fleet.invite())
    assert eventually(lambda: len(waiting(fleet)) == 1)


def test_a_broker_from_before_invitations_serves_its_devices_and_gives_an_invitation_nothing(fleet, hurried):
    (kiosk,), invited = fleet.site.kiosks, fleet.invite()
    acl = fleet.folder / "access.acl"
    acl.write_text("\n\n".join(part for part in acl.read_text().split("\n\n") if not re.match(r"user \w+\+", part)))
    kiosk.enrol("ann")
    fleet.start_broker()
    sync = fleet.start_thread(kiosk)
    assert eventually(lambda: fleet.synced(kiosk) and "run edgeiris fleet broker" in sync.status().reception_problem)
    assert not sync.health().faults
    assert not fleet.client(login=Invitation.unpack(invitation_bytes(invited.invitation)).login, topic="#").heard


def test_a_newcomer_believes_only_the_site_in_its_file(fleet, hurried, tmp_path):
    invited = fleet.invite().model_copy(update={"site": "ab" * 10})
    fleet.start_broker()
    fleet.start_thread(fleet.site.kiosks[0])
    sync = fleet.start_thread(door := Device(tmp_path / "door"), invited)
    assert eventually(lambda: waiting(fleet))
    approve(fleet, waiting(fleet)[0], "door")
    assert eventually(lambda: "no roster that is signed by site abab" in sync.status().problem)
    assert not door.site.fleet_role()


def test_the_file_is_a_doors_config_and_damage_to_it_is_named(fleet, run, tmp_path):
    file, given = tmp_path / "new.toml", tmp_path / "door.toml"

    def invite(text, code=0):
        given.write_bytes(text.encode())
        arguments = ["--host", "mqtt.example.org", "--config", given, "--authority", fleet.site.authority]
        return run(fleet.site.kiosks[0], "fleet", "invite", file, *arguments, code=code)

    invite("\ufeff" + fleet.config().replace("\n", "\r\n") + 'name = "Tür \\"1\\""\n[web] # the screen\n')
    config = read_config(file)
    assert (config.fleet.broker, config.fleet.port, config.fleet.name) == ("mqtt.example.org", 8883, 'Tür "1"')
    assert config.fleet.site == fleet.site.code and config.web and file.stat().st_size < 2048
    assert json.loads(fleet.site.authority.read_text())["secret"] not in file.read_text()
    invite(file.read_text())
    assert read_config(file).door == config.door
    assert "groups" in invite(fleet.config(groups=[]), code=2)

    text = file.read_text()
    for damaged, message in (
        (text[:-40] + '"\n', "fleet.invitation: cut short or altered"),
        (re.sub("site = .*", "", text), "fleet.site: an invitation needs it"),
        (re.sub('site = ".', 'site = "', text), "fleet.site: not a site's code"),
    ):
        file.write_text(damaged)
        with pytest.raises(ConfigError, match=message):
            read_config(file)
