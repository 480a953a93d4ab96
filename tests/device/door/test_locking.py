"""`edgeiris lock`: after a kill, a clean stop and an edit, and beside a daemon."""

import json
import threading
import time
from contextlib import closing

import pytest

from edgeiris_device.cli import quick_lock
from edgeiris_device.cli.arguments.shared import DEFAULT_CONFIG
from edgeiris_device.config.terminal import read_config
from edgeiris_device.door.outputs import DoorOutputs
from edgeiris_device.simulation.soak.rig import wait_until
from edgeiris_device.simulation.virtual_modbus import VirtualModbusBoard

LOCK = """
import sys
before = set(sys.modules)
from edgeiris_device.cli import main
code = main(sys.argv[1:])
print(code, *set(sys.modules) - before)
"""
SLOW = {"numpy", "cv2", "pydantic", "cryptography", "argparse", "logging", "typing", "dataclasses"}


@pytest.fixture
def config(tmp_path, home):
    """config(**keys): the file, with these in its relay's section."""
    (home / "run").mkdir(parents=True)

    def write(**keys):
        lines = [f"{key} = {json.dumps(value, default=str)}" for key, value in keys.items()]
        (tmp_path / "door.toml").write_text("\n".join(["[camera]", 'type = "v4l2"', "[relay]", *lines]))
        return tmp_path / "door.toml"

    return write


def told(relay, count):
    assert wait_until(lambda: len(relay.commands) >= count, 5)
    return [on for _, on in relay.commands]


@pytest.mark.parametrize("kind", ["lcus", "modbus"])
def test_nothing_slow_is_imported_after_a_kill_or_after_that(config, relay, home, cli, python, tmp_path, kind):
    with closing(VirtualModbusBoard(tmp_path / "board")) as board:
        relay = board if kind == "modbus" else relay
        file = config(type=kind, port=relay.port)
        assert cli("lock", "--config", file)[:2] == (0, "locked\n")
        (home / "relay.json").write_text(read_config(file).relay.model_dump_json())
        for _ in range(2):
            said, code, *loaded = python(LOCK, "lock", "--config", file).stdout.split()
            assert (said, code, SLOW.intersection(loaded)) == ("locked", "0", set())
        assert (told(relay, 3), (home / "relay.json").exists()) == ([False] * 3, False)


def test_nothing_slow_is_imported_for_a_gpio_line(config, home, python, tmp_path):
    (tmp_path / "chip").touch()
    relay = read_config(config(type="gpio", chip=tmp_path / "chip", line=1)).relay
    (home / "relay.json").write_text(relay.model_dump_json())
    said, code, *loaded = python("import fcntl; fcntl.ioctl = lambda *given: given[2]" + LOCK, "lock").stdout.split()
    assert (said, code, SLOW.intersection(loaded)) == ("locked", "0", set())


@pytest.mark.parametrize(("unlocks_when", "level"), [("on", True), ("off", False)])
def test_a_gpio_line_never_leaves_the_locked_level(config, chip, cli, unlocks_when, level):
    file = config(type="gpio", chip=chip.path, line=4, active="low", unlocks_when=unlocks_when)
    assert [cli("lock", "--config", file)[0] for _ in range(2)] == [0, 0]
    assert (set(chip.history), chip.claimed) == ({(4, level)}, set())


def test_a_released_note_serves_with_a_broken_config(config, relay, home, cli):
    note = f'{{"open_seconds":3.0,"unlocks_when":"off","type":"lcus","port":"{relay.port}","channel":1}}'
    (home / "relay.json").write_text(note)
    assert cli("lock", f"--config={config(type='broken')}", "--json")[0] == 0
    assert told(relay, 1) == [True]


@pytest.mark.parametrize("damage", ["", "[]", '{"type": "lcus", "unlocks_when": "on"}', '{"type": []}', "\xff"])
def test_a_damaged_note_gives_way_to_the_config(config, relay, home, cli, damage):
    for note in ("relay.json", "run/configured-relay.json"):
        (home / note).write_text(damage)
    assert cli("lock", "--config", config(type="lcus", port=relay.port))[0] == 0
    assert told(relay, 1) == [False]


def test_an_edit_after_a_clean_stop_is_followed(config, relay, cli):
    for unlocks_when in ("on", "off"):
        assert cli("lock", "--config", config(type="lcus", port=relay.port, unlocks_when=unlocks_when))[0] == 0
    code, _, err = cli("lock", "--config", config(type="lcus", port=relay.port, unlock_when="off"))
    assert (code, "did you mean unlocks_when" in err, told(relay, 2)) == (2, True, [False, True])


def test_an_absent_relay_is_named_and_locked_when_it_comes(config, relay, home, cli):
    file = config(type="lcus", port=relay.port)
    (home / "relay.json").write_text(read_config(file).relay.model_dump_json())
    relay.close()
    code, _, err = cli("lock", "--config", config(type="broken"))
    assert (code, err.count("\n"), f"{relay.port} does not exist" in err) == (2, 1, True)
    relay.plug()
    assert (cli("lock", "--config", file)[0], told(relay, 1)) == (0, [False])


def test_a_running_daemon_keeps_its_pulse_and_its_note(config, relay, home, cli):
    file = config(type="lcus", port=relay.port, open_seconds=60)
    with closing(DoorOutputs(read_config(file), home)) as outputs:
        outputs.unlock(1, time.monotonic())
        assert cli("lock", "--config", file, "--json")[:2] == (0, '{"locked": false, "daemon": true}\n')
        assert wait_until(lambda: relay.on, 5)
        assert (len(relay.switchings), (home / "relay.json").exists(), outputs.health().faults) == (1, True, {})
    assert cli("lock", "--config", file)[:2] == (0, "locked\n")


def test_a_daemon_that_starts_meanwhile_waits_for_the_port(config, home, tmp_path):
    with closing(VirtualModbusBoard(tmp_path / "board")) as board:
        board.turnaround_seconds = 0.1
        file = config(type="modbus", port=board.port)
        (command := threading.Thread(target=quick_lock.run, args=(["lock", "--config", str(file)],))).start()
        told(board, 1)
        board.turnaround_seconds = 0
        with closing(DoorOutputs(read_config(file), home)) as outputs:
            command.join()
            assert (outputs.health().history, (home / "relay.json").exists()) == ((), True)


def test_the_default_config_is_the_parsers():
    assert str(DEFAULT_CONFIG) == quick_lock.CONFIG
