"""Inputs that float, stick and chatter."""

import random
import time
from contextlib import closing

import pytest

from edgeiris_device.config.terminal import Config
from edgeiris_device.door import noise
from edgeiris_device.door.outputs import DoorOutputs
from edgeiris_device.door.state import Door, Timing, step
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.simulation.soak.rig import wait_until


def play(level, seconds, name="exit"):
    """Gives the times at which the door was unlocked, and the alarms of each moment."""
    signal, door, unlocked, alarms = None, Door(), [], []
    for now in (tick / 40 for tick in range(40 * seconds)):
        signal = noise.followed(signal, now, level(now), False, name == "exit")
        door = step(door, now, noise.sifted({name: signal}, []), False, Timing(3, 30))
        unlocked += [now] * door.unlocked(now)
        alarms.append(door.alarms | noise.alarms({name: signal}, now))
    return unlocked, alarms


def test_a_stuck_button_is_an_alarm_and_never_blocks_the_way_out():
    unlocked, alarms = play(lambda now: 1 < now < 100, 110)
    assert {2, 33, 99} <= set(unlocked) and unlocked[-1] < 103.1
    assert (alarms[40 * 29], alarms[40 * 99], alarms[-1]) == (set(), {"exit_stuck"}, set())


def test_one_that_is_active_from_the_start_is_an_alarm_at_once():
    unlocked, alarms = play(lambda now: True, 60)
    assert (len(unlocked), alarms[40 * 2]) == (40 * 60, {"exit_stuck"})


def test_a_stuck_button_with_dropouts_is_an_alarm_too():
    draw = random.Random(1)
    assert play(lambda now: now > 0 and draw.random() < 0.98, 120)[1][-1] == {"exit_stuck"}


@pytest.mark.parametrize("active_share", [0.1, 0.5, 0.7, 0.8, 0.9])
def test_noise_does_not_keep_the_door_unlocked(active_share):
    draw = random.Random(1)
    unlocked, alarms = play(lambda now: now > 0 and draw.random() < active_share, 120)
    assert alarms[-1] and sum(now > 40 for now in unlocked) < 40 * 80 * 0.1


def test_a_button_that_chatters_still_lets_out_whoever_holds_it():
    draw = random.Random(1)
    unlocked, alarms = play(lambda now: 60 < now < 61 or (0 < now < 70 and draw.random() < 0.5), 100)
    assert (59 in unlocked, 61 in unlocked, alarms[40 * 59], alarms[-1]) == (False, True, {"exit_chatters"}, set())


def test_a_crowd_that_presses_every_second_is_never_doubted():
    unlocked, alarms = play(lambda now: now % 1 > 0.8, 120)
    assert (len(unlocked) > 40 * 119, any(alarms)) == (True, False)


@pytest.mark.parametrize("name", ["contact", "tamper"])
def test_chatter_elsewhere_is_one_alarm_and_does_not_flood_the_log(name):
    draw = random.Random(1)
    alarms = play(lambda now: draw.random() < 0.5, 25, name)[1][40 * 10 :]
    assert len(set(alarms)) == 1 and f"{name}_chatters" in alarms[0]


def door(relay, chip, **inputs):
    wires = {name: {"type": "gpio", "chip": chip.path} | keys for name, keys in inputs.items()}
    return Config(camera={"type": "v4l2"}, relay={"type": "lcus", "port": relay.port}, inputs=wires)


def test_spikes_on_a_line_are_no_press(relay, chip, tmp_path):
    class Spiky(dict):
        reads = 0

        def get(self, line, default):
            self.reads += 1
            return self.reads % 3 != 1

    chip.levels = Spiky()
    with closing(DoorOutputs(door(relay, chip, exit={"line": 2}), tmp_path)) as outputs:
        assert wait_until(lambda: outputs.health().alarms == {"exit_chatters"}, 20)
        assert relay.openings == 0
        chip.levels = {2: True}
        assert wait_until(lambda: relay.on, 5)


@pytest.mark.parametrize(("pull", "rail"), [({"pull": "up"}, "3.3 V"), ({"pull": "down"}, "ground"), ({}, "3.3 V")])
def test_a_jetsons_exit_is_not_read_until_it_has_a_resistor_and_the_rest_works(relay, chip, tmp_path, pull, rail):
    chip.label, chip.levels[3] = b"tegra234-gpio", True
    floating = door(relay, chip, exit={"line": 2, "active": "low", **pull}, tamper={"line": 3})
    with closing(DoorOutputs(floating, tmp_path)) as outputs:
        assert wait_until(lambda: outputs.health().alarms == {"tamper"}, 5)
        health = outputs.health()
        assert f"resistor from the pin to {rail}" in health.faults["inputs.exit"]
        assert (relay.openings, health.barring) == (0, set())
        outputs.unlock(1, time.monotonic())
        outputs.reconfigure(door(relay, chip, exit={"line": 2, "active": "low", "pull": "none"}))
        assert not outputs.health().faults
        with pytest.raises(DeviceError, match="resistor"):
            outputs.reconfigure(floating)


def test_another_boards_pull_is_set(relay, chip, tmp_path):
    with closing(DoorOutputs(door(relay, chip, exit={"line": 2, "pull": "down"}), tmp_path)) as outputs:
        assert (chip.flags[2], outputs.health().faults) == (0x204, {})
