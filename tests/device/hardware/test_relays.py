import asyncio
import os
import threading
import time
from contextlib import closing, contextmanager

import pytest
from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edgeiris import EdgeIrisError
from edgeiris_device.door.controller import DoorController
from edgeiris_device.door.state import Timing
from edgeiris_device.door.wiring import Wiring
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.gpio import GpioRelayConfig
from edgeiris_device.hardware.inputs import InputsConfig
from edgeiris_device.hardware.relays.lcus import LcusConfig
from edgeiris_device.hardware.relays.modbus import ModbusConfig
from edgeiris_device.hardware.wiegand import Card
from edgeiris_device.health import Health, changes
from edgeiris_device.simulation.soak.rig import wait_until


@contextmanager
def keeping(relay, **inputs):
    wiring = Wiring(relay, InputsConfig(**inputs))
    wiring.lock_or_raise()
    with closing(DoorController(wiring, Timing(relay.open_seconds, 0.3))) as controller:
        taken = []

        def events():
            """The names of the alarms raised so far, and of the other events."""
            taken.extend(controller.take_events())
            return [event.fields.get("alarm", event.name) for event in changes(Health(), controller.health()) + taken]

        yield controller, events


@pytest.mark.parametrize(
    ("unlocks_when", "expected"), [("on", [False, True, False, False]), ("off", [True, False, True, True])]
)
def test_lcus_is_locked_at_start_pulsed_and_locked_at_exit(relay, unlocks_when, expected):
    with keeping(LcusConfig(type="lcus", port=relay.port, open_seconds=0.1, unlocks_when=unlocks_when)) as (
        controller,
        _,
    ):
        controller.grant(1, time.monotonic())
        assert wait_until(lambda: not controller.busy() and len(relay.commands) == 3, 5)
    relay.close()
    assert ([on for _, on in relay.commands], relay.garbage) == (expected, 0)


def test_a_relay_that_returns_is_locked_and_gets_no_late_pulse(relay):
    with keeping(LcusConfig(type="lcus", port=relay.port, open_seconds=60)) as (controller, events):
        relay.close()
        controller.grant(1, time.monotonic())
        assert wait_until(lambda: "undelivered" in events(), 5)
        assert controller.state() == "unknown"
        relay.plug()
        assert wait_until(lambda: not controller.health().faults, 5)
        controller.grant(2, time.monotonic() - 3)
        assert wait_until(lambda: events().count("undelivered") == 2, 5)
    assert relay.openings == 0


def test_gpio_relay_button_contact_and_tamper(chip):
    def pin(line, **more):
        return {"type": "gpio", "chip": chip.path, "line": line, **more}

    chip.levels[2] = True
    lock = GpioRelayConfig(**pin(1, active="low", open_seconds=0.1))
    with keeping(lock, exit=pin(2, active="low", pull="up"), contact=pin(3), tamper=pin(4)) as (_, events):
        chip.levels |= {3: True, 4: True}
        assert wait_until(lambda: set(events()) == {"forced", "tamper", "held_open"}, 5)
        assert all(level for _, level in chip.history)
        chip.levels[2] = False
        assert wait_until(lambda: chip.levels[1] is False, 5)
        time.sleep(0.3)
        assert chip.levels[1] is False
        chip.levels[2] = True
        assert wait_until(lambda: chip.levels[1], 5)
    assert events().count("exit") == 1
    assert not chip.claimed


def test_a_broken_input_does_not_stop_the_exit_button(chip, relay):
    inputs = {
        "exit": {"type": "gpio", "chip": chip.path, "line": 2},
        "tamper": {"type": "gpio", "chip": "/none", "line": 1},
    }
    with keeping(LcusConfig(type="lcus", port=relay.port), **inputs) as (controller, _):
        chip.levels[2] = True
        assert wait_until(lambda: relay.on, 5)
        assert "does not exist" in controller.health().faults["inputs.tamper"]


@pytest.fixture
def modbus_board(cable):
    """A pymodbus server with input 3 high. Gives a function that reads its coils."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    async def start():
        coils, inputs = (
            [SimData(0, values=[n in high for n in range(16)], datatype=DataType.BITS)] for high in ([], [2])
        )
        registers = ([SimData(0, values=0, datatype=DataType.REGISTERS)] for _ in range(2))
        server = ModbusSerialServer(SimDevice(1, (coils, inputs, *registers)), port=cable.ends[1], baudrate=9600)
        await server.serve_forever(background=True)
        return server

    def call(job):
        return asyncio.run_coroutine_threadsafe(job, loop).result(10)

    server = call(start())
    yield lambda: call(server.async_getValues(1, 1, 0, 2))[:2]
    call(server.shutdown())
    loop.call_soon_threadsafe(loop.stop)


def test_modbus_against_pymodbus_through_a_cut_line(cable, modbus_board):
    board = ModbusConfig(type="modbus", port=cable.ends[0], channel=2, open_seconds=60)
    with keeping(board, tamper={"type": "modbus", "input": 3}, exit={"type": "modbus", "input": 1}) as (
        controller,
        events,
    ):
        assert wait_until(lambda: events() == ["tamper"], 5)
        cable.lost_from = {0, 1}
        controller.grant(1, time.monotonic())
        assert wait_until(lambda: "relay" in controller.health().faults, 5)
        cable.lost_from = set()
        assert wait_until(lambda: not controller.health().faults, 5)
        assert modbus_board() == [False, False]
        controller.grant(2, time.monotonic())
        assert wait_until(lambda: modbus_board() == [False, True], 5)
    assert modbus_board() == [False, False]


def test_modbus_bytes_are_the_makers(cable):
    far = os.open(cable.ends[1], os.O_RDWR | os.O_NOCTTY)
    requests = (b"".join(os.read(far, 1) for _ in range(8)) for _ in range(3))
    echo = threading.Thread(target=lambda: [os.write(far, request) for request in requests], daemon=True)
    echo.start()
    with closing(ModbusConfig(type="modbus", port=cable.ends[0], board="waveshare").open()) as board:
        board.switch(True)
        board.switch(False)
        board.switch(True, 0.7)
        with pytest.raises(DeviceError, match="no sound reply"):
            board.inputs(8)
    os.close(far)
    assert cable.heard[0].hex() == "01050000ff008c3a010500000000cdca0105020000078db0" + "01020000000879cc" * 5


@pytest.mark.parametrize(("bits", "expected"), [(26, "bdd93740"), (34, "003dd93700"), (37, "003d8b26e0")])
def test_wiegand(bits, expected):
    assert Card.parse(f"{bits}:123:45678").encoded().hex() == expected


@pytest.mark.parametrize("text", ["26:256:1", "26:1:65536", "37:1:524288", "32:1:1", "45678", "26:-1:1"])
def test_a_card_that_does_not_fit_is_refused(text):
    with pytest.raises(EdgeIrisError):
        Card.parse(text)


def test_a_door_that_stands_open_at_the_start_was_not_forced(chip, relay):
    chip.levels[3] = True
    contact = {"type": "gpio", "chip": chip.path, "line": 3}
    with keeping(LcusConfig(type="lcus", port=relay.port), contact=contact) as (_, events):
        assert wait_until(events, 5)
        assert events() == ["held_open"]


def test_a_replugged_boards_inputs_are_read_again_at_once(cable, modbus_board, tmp_path):
    ours, theirs = os.openpty()
    (port := tmp_path / "board").symlink_to(os.ttyname(theirs))
    inputs = InputsConfig(exit={"type": "modbus", "input": 3})
    with closing(Wiring(ModbusConfig(type="modbus", port=port), inputs)) as wiring:
        assert not wiring.read().exit
        for handle in (ours, theirs):
            os.close(handle)
        port.unlink()
        assert not wiring.read().exit and "inputs.exit" in wiring.health().faults
        port.symlink_to(cable.ends[0])
        assert wait_until(lambda: wiring.read().exit, 5) and not wiring.health().faults
