"""What `doctor` says of the relay, the inputs and the panel's line. Nothing here unlocks the door."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from edgeiris_device.cli.credentials import is_credential
from edgeiris_device.cli.finding import Finding, checked
from edgeiris_device.config.terminal import Config
from edgeiris_device.door.wiring import Wiring
from edgeiris_device.hardware import usb_serial
from edgeiris_device.hardware.drivers.gpio import is_on_tegra
from edgeiris_device.hardware.errors import LINE_ERRORS, DeviceError
from edgeiris_device.hardware.gpio import GpioInput, GpioPin
from edgeiris_device.hardware.inputs import InputsConfig
from edgeiris_device.hardware.osdp import OsdpConfig
from edgeiris_device.hardware.serial_port import open_port

_WATCH_SECONDS = 0.5  # for each input
_MOST_CHANGES = 2  # in that time, which is one use of it
_UNSTEADY = "it keeps changing, as a line that floats does; check its cable and fit its resistor"
_IF_NOT = "check its wiring, its resistor and whether active should be the other level"
_ACTIVE = {
    "exit": f"it is active, which unlocks the door; if nobody is pressing it, {_IF_NOT}",
    "contact": f"it is active; if the door is shut, {_IF_NOT}",
    "tamper": f"it is active; if the case is closed, {_IF_NOT}",
}
_PINMUX = "a Jetson's pin drives nothing until its pinmux makes it an output; set that, and check it with a meter"


def examine_door(config: Config) -> Iterator[Finding]:
    """While no daemon holds the hardware."""
    if config.relay:
        yield checked("relay", partial(_relay, config))
    for name in config.inputs.wired():
        yield _input(config, name)
    if config.osdp:
        yield checked("osdp", partial(_osdp, config.osdp))


def examine_alarms(alarms: Iterable[str]) -> Iterator[Finding]:
    """What a running daemon has found of its inputs."""
    for alarm in alarms:
        name, _, trouble = alarm.partition("_")
        if trouble == "chatters":
            yield Finding(f"inputs.{name}", "fail", _UNSTEADY)
        elif trouble == "stuck":
            yield Finding(f"inputs.{name}", "fail", f"it has stayed active; if nobody is holding it, {_IF_NOT}")
        elif alarm in ("tamper", "held_open"):
            name = "tamper" if alarm == "tamper" else "contact"
            yield Finding(f"inputs.{name}", "note", _ACTIVE[name])


def examine_board(config: Config) -> Iterator[Finding]:
    """With or without a daemon."""
    ports = [port for part in (config.relay, config.osdp) if (port := getattr(part, "port", None))]
    for problem in usb_serial.without_port():
        yield Finding("usb", "note" if all(map(os.path.exists, ports)) else "fail", problem)
    for part, pin in {"relay": config.relay, "illuminator": getattr(config.camera, "illuminator", None)}.items():
        with suppress(*LINE_ERRORS):  # that part's own check reports it
            if isinstance(pin, GpioPin) and is_on_tegra(pin):
                yield Finding(part, "note", _PINMUX)


def _relay(config: Config) -> str:
    with closing(Wiring(config.relay, InputsConfig())) as wiring:
        wiring.lock_or_raise()
    if problem := wiring.health().faults.get("relay"):
        raise DeviceError(problem)
    return "told to lock"


def _input(config: Config, name: str) -> Finding:
    part, wire = f"inputs.{name}", config.inputs.wired()[name]
    changes, until = 0, time.monotonic() + _WATCH_SECONDS
    with closing(Wiring(None if isinstance(wire, GpioInput) else config.relay, InputsConfig(**{name: wire}))) as wiring:
        active = getattr(wiring.read(), name)
        while time.monotonic() < until and not wiring.unread:
            time.sleep(0.003)  # out of step with mains hum
            before, active = active, getattr(wiring.read(), name)
            changes += before != active or name in wiring.flickered
    if problem := wiring.health().faults.get(part):
        return Finding(part, "fail", problem)
    if changes > _MOST_CHANGES:
        return Finding(part, "fail", _UNSTEADY)
    if active:
        return Finding(part, "fail" if name == "exit" else "note", _ACTIVE[name])
    return Finding(part, "ok", "at rest")


def _osdp(config: OsdpConfig) -> str:
    if config.key_file and not is_credential(config.key_file):
        config.key(Path())
    open_port("osdp.port", config.port, config.baud, timeout=0).close()
    return "the port opens; edgeiris status shows whether the panel polls"
