"""What the status, the display and Unlock say while people are kept out."""

import socket

import pytest

from edgeiris_device.access.rules import Rules
from edgeiris_device.access.site import RESTORED, Site
from edgeiris_device.daemon.control import ask
from edgeiris_device.fleet import approval
from edgeiris_device.simulation.soak.rig import wait_until
from tests.device.daemon.rig import CONFIG, visit
from tests.device.fleet.paired import make_site


def test_a_relay_that_is_missing_at_the_start_is_waited_for(running, relay, home, cli):
    relay.close()
    with running() as door:
        code, out, _ = cli("status")
        assert (code, "nobody can enter: relay.port" in out) == (1, True)
        assert (ask(home, "display"), door.daemon.status().frames) == ({"state": "out_of_service"}, 0)
        relay.plug()
        assert visit(door, 100) == "ann"
        assert wait_until(lambda: relay.openings == 1, 5) and cli("status")[0] == 0


def test_unlock_fails_with_a_relay_that_has_only_just_died(running, relay, gallery, cli):
    with running():
        assert (cli("unlock")[:2], wait_until(lambda: relay.openings == 1, 5)) == ((0, "unlocked\n"), True)
        relay.close()
        code, out, err = cli("unlock")
        assert (code, out, "was not unlocked" in err) == (2, "", True)
    [undelivered] = gallery.audit.records(event="undelivered")
    assert undelivered["record"] == list(gallery.audit.records(event="unlocked"))[-1]["number"]


def test_the_status_is_not_well_in_lockdown_or_with_nobody_enrolled(running, cli):
    with running() as door:
        for command, cause in (
            ("lockdown on", "lockdown"),
            ("lockdown off", None),
            ("remove ann", "nobody is enrolled"),
        ):
            cli(*command.split())
            assert wait_until(lambda cause=cause: (cause or "None") in str(door.daemon.status().nobody_enters), 10)
            assert (cli("status")[0], door.faults()) == (int(bool(cause)), {})


@pytest.mark.parametrize(("groups", "state"), [('["stafff"]', "out_of_service"), ('["staff", "nigth"]', "ready")])
def test_a_door_group_that_the_rules_lack_is_a_fault(running, config, gallery, home, groups, state):
    def set_groups(*names):
        Site(gallery.database).set_rules(Rules(timezone="UTC", groups={name: {"hours": "always"} for name in names}))

    set_groups("staff")
    config.write_text(f"{CONFIG}[door]\ngroups = {groups}")
    with running() as door:
        assert groups.split('"')[-2] in door.faults()["groups"]
        assert ask(home, "display") == {"state": state}
        set_groups("staff", "stafff", "nigth")
        assert wait_until(lambda: not door.faults(), 10)


def test_a_restored_fleet_door_is_out_of_service_until_somebody_vouches(running, gallery, home):
    gallery.database.set_setting(RESTORED, 1.8e9)
    with running() as door:
        assert "fleet vouch" in door.daemon.status().nobody_enters
        assert (visit(door, 100), ask(home, "display")) == ("restored", {"state": "out_of_service"})
        Site(gallery.database).vouch()
        assert wait_until(lambda: not door.daemon.status().nobody_enters, 10)


def test_a_door_that_asks_to_join_shows_its_code_and_lets_people_out_but_not_in(
    running, config, chip, relay, home, cli, tmp_path
):
    site = make_site(tmp_path, doors=0)
    exit_button = f'[inputs.exit]\ntype = "gpio"\nchip = "{chip.path}"\nline = 2'
    (given := tmp_path / "given.toml").write_text(f'{CONFIG}[door]\ngroups = ["default"]\n{exit_button}')
    config.unlink()
    with socket.socket() as no_broker:
        no_broker.bind(("127.0.0.1", 0))
        approval.invite(site.kiosks[0].ledger, site.authority, config, *no_broker.getsockname(), given)
        with running() as door:
            assert (visit(door, 100), relay.openings) == ("unpaired", 0)
            code = wait_until(lambda: door.daemon.status().joining, 10) and door.daemon.status().joining
            assert code in cli("status")[1] and ask(home, "display")["code"] == code
            chip.levels[2] = True
            assert wait_until(lambda: relay.on, 5)
