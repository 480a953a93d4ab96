"""The lock and the exit, with boards that come and go and configs that are mistyped."""

import time
from contextlib import closing

import pytest

from edgeiris_device.config.terminal import Config
from edgeiris_device.door.outputs import DoorOutputs
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.relays.modbus import ModbusConfig
from edgeiris_device.simulation.soak.rig import wait_until
from edgeiris_device.simulation.virtual_modbus import VirtualModbusBoard


@pytest.fixture
def board(tmp_path):
    with closing(VirtualModbusBoard(tmp_path / "board")) as opened:
        yield opened


def wired(relay, osdp=None, **inputs):
    kind = "modbus" if isinstance(relay, VirtualModbusBoard) else "lcus"
    lock = {"type": kind, "port": relay.port, "open_seconds": 60}
    return Config(camera={"type": "replay", "path": "."}, relay=lock, osdp=osdp, inputs=inputs)


def on_board(number):
    return {"type": "modbus", "input": number}


@pytest.mark.parametrize("kind", ["relay", "board"])
def test_a_relay_that_dies_in_mid_pulse_does_not_show_as_unlocked(request, tmp_path, kind):
    relay = request.getfixturevalue(kind)
    with closing(DoorOutputs(wired(relay), tmp_path)) as outputs:
        outputs.unlock(1, time.monotonic())
        assert outputs.state() == "unlocked"
        relay.close()
        assert wait_until(lambda: outputs.state() == "unknown", 10)
        assert wait_until(lambda: outputs.health().barring == {"relay"}, 10)


def test_a_board_that_drops_out_answers_its_exit_and_finishes_that_pulse(board, tmp_path):
    with closing(DoorOutputs(wired(board, exit=on_board(1)), tmp_path)) as outputs:
        for pressed in (True, False):
            board.silent = True
            assert wait_until(lambda: "relay" in outputs.health().faults, 10)
            board.on = False  # it has lost its supply
            board.inputs[0], board.silent = pressed, False
            assert wait_until(lambda: board.on and not outputs.health().faults, 10)


def test_a_board_with_two_inputs_is_not_asked_for_more(board, tmp_path):
    board.inputs = [False, True]
    with closing(DoorOutputs(wired(board, tamper=on_board(2)), tmp_path)) as outputs:
        assert wait_until(lambda: outputs.health().alarms == {"tamper"} and not outputs.health().faults, 10)
        with pytest.raises(DeviceError, match="check that it has that input"):
            outputs.reconfigure(wired(board, tamper=on_board(3)))


def test_a_request_is_repeated_until_a_board_answers_however_slowly(board):
    with closing(ModbusConfig(type="modbus", port=board.port).open()) as relay:
        take, board.turnaround_seconds = board._take, 0.1
        lost = [b"\x00\xff"]  # noise, as the line is plugged in
        board._take = lambda message: lost.pop() if lost else take(message)
        relay.switch(True)
        board.turnaround_seconds, board.inputs[2] = 0, True
        assert (board.on, relay.inputs(3)) == (True, [False, False, True])


def test_a_door_that_stands_open_when_its_board_first_answers_was_not_forced(board, tmp_path):
    board.inputs[1] = True
    board.close()
    with closing(DoorOutputs(wired(board, contact=on_board(2)), tmp_path)) as outputs:
        board.plug()
        assert wait_until(lambda: outputs.state() == "locked, open", 10)
        assert not outputs.health().alarms


@pytest.mark.parametrize("part", ["relay.port", "inputs.exit", "osdp.port"])
def test_working_hardware_is_not_disturbed_for_a_mistyped_part(relay, chip, cable, tmp_path, part):
    button = {"type": "gpio", "chip": chip.path, "line": 2}
    config = wired(relay, {"port": cable.ends[0]}, exit=button)
    mistyped = {
        "relay.port": config.model_copy(update={"relay": config.relay.model_copy(update={"port": tmp_path / "no"})}),
        "inputs.exit": wired(relay, {"port": cable.ends[0]}, exit=button | {"chip": tmp_path / "no"}),
        "osdp.port": wired(relay, {"port": tmp_path / "no"}, exit=button),
    }
    with closing(DoorOutputs(config, tmp_path)) as outputs:
        chip.levels[2] = True
        assert wait_until(lambda: relay.on, 10)
        with pytest.raises(DeviceError, match=part):
            outputs.reconfigure(mistyped[part])
        assert ([on for _, on in relay.switchings], outputs.health().faults) == ([True], {})


def test_a_wrong_setting_for_the_port_in_use_is_refused_and_the_exit_goes_on(board, tmp_path):
    config = wired(board, exit=on_board(1))
    with closing(DoorOutputs(config, tmp_path)) as outputs:
        board.inputs[0] = True
        assert wait_until(lambda: board.on, 10)
        with pytest.raises(DeviceError, match="board 2"):
            outputs.reconfigure(config.model_copy(update={"relay": config.relay.model_copy(update={"address": 2})}))
        assert ([on for _, on in board.switchings], outputs.health().faults) == ([True], {})
