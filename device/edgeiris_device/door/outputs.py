"""Where a grant goes: the relay, the panel, or both."""

import os
from collections import deque
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty

from edgeiris_device.config.terminal import Config
from edgeiris_device.door import last_relay, locking
from edgeiris_device.door.controller import DoorController
from edgeiris_device.door.state import Timing
from edgeiris_device.door.wiring import Wiring
from edgeiris_device.hardware.errors import DeviceError
from edgeiris_device.hardware.gpio import GpioInput
from edgeiris_device.hardware.inputs import InputsConfig
from edgeiris_device.hardware.osdp import OsdpReader
from edgeiris_device.hardware.relays.modbus import ModbusConfig
from edgeiris_device.hardware.relays.relay import DELIVERY_SECONDS
from edgeiris_device.hardware.wiegand import Card
from edgeiris_device.health import Event, Health, drain

_RECEIPT_SECONDS = DELIVERY_SECONDS + 1
_LOANS = 5


class DoorOutputs:
    def __init__(self, config: Config, home: Path) -> None:
        """A relay that is missing is a fault, and is waited for."""
        self._config = config
        self._home = home
        self._claim = locking.claim(home)
        wiring = Wiring(config.relay, config.inputs)
        self._relay_was_found = wiring.drive(None)
        self._controller = DoorController(wiring, _timing(config))
        self._panel = self._reader(config)
        self._left_over: deque[Event] = deque()  # from a panel's reader that was replaced
        last_relay.remember(home, config.relay)

    def reconfigure(self, config: Config) -> None:
        """Reopen only what changed. If any of that does not work, this raises, and everything stays as it was."""
        old = self._config
        if config.osdp and old.osdp and config.osdp != old.osdp and "osdp" not in self.health().faults:
            config.osdp.check(self._home, old.osdp)
        if changed := _changed(old, config):
            self._rewire(config, changed)
        self._controller.timing = _timing(config)
        if config.osdp != old.osdp:
            if self._panel:
                self._panel.close()
                self._left_over += self._panel.take_events()
            self._panel = self._reader(config)
        self._config = config

    def grant(self, record: int, card: Card | None, decided: float) -> None:
        if self._config.relay:
            self._controller.grant(record, decided)
        if self._panel and card:
            self._panel.present(card, record, decided)

    def unlock(self, record: int, asked: float) -> None:
        """Pulse the relay, and raise unless it takes the command."""
        with suppress(Empty):
            if self._controller.grant(record, asked).get(timeout=_RECEIPT_SECONDS):
                return
        cause = self.health().faults.get("relay", "it did not answer in time")
        raise DeviceError(f"the relay does not work, so the door was not unlocked: {cause}")

    def panel(self) -> OsdpReader:
        if not self._panel:
            raise DeviceError("this device has no panel; add an [osdp] section to its config")
        return self._panel

    def awaits_relay(self) -> bool:
        """It was missing at the start, and has not come yet."""
        self._relay_was_found = self._relay_was_found or "relay" not in self.health().faults
        return not self._relay_was_found

    def busy(self) -> bool:
        return self._controller.busy() or bool(self._panel and self._panel.busy())

    @property
    def stuck(self) -> bool:
        return self._controller.stuck

    def state(self) -> str:
        lock = self._controller.state() if self._config.relay else None
        panel = f"panel {'online' if self._panel.online else 'offline'}" if self._panel else None
        return ", ".join(filter(None, [lock, panel])) or "none"

    def health(self) -> Health:
        """Everybody is kept out when every way to the lock has failed."""
        health = self._controller.health() | (self._panel.health() if self._panel else Health())
        ways = [{"relay", "door"}] * bool(self._config.relay) + [{"osdp"}] * bool(self._panel)
        broken = [way & health.faults.keys() for way in ways]
        return replace(health, barring=frozenset().union(*broken)) if all(broken) else health

    def take_events(self) -> list[Event]:
        from_panel = self._panel.take_events() if self._panel else []
        return self._controller.take_events() + drain(self._left_over) + from_panel

    def close(self) -> None:
        self._controller.close()
        if self._panel:
            self._panel.close()
        if not self._controller.health().faults.keys() & {"relay", "door"}:  # or `edgeiris lock` must try again
            locking.forget(self._home)
        if self._claim is not None:
            os.close(self._claim)
            self._claim = None

    def _reader(self, config: Config) -> OsdpReader | None:
        def tampered() -> bool:
            return not self._controller.health().alarms.isdisjoint({"tamper", "tamper_chatters"})

        return OsdpReader(config.osdp, self._home, tampered) if config.osdp else None

    def _rewire(self, config: Config, changed: set[str]) -> None:
        """A port or a line cannot be shared, so what the door has open is tried last, with its thread stopped."""
        old = self._config
        with closing(_beside(old, config)) as trial:
            _try_out(trial, changed)
        self._try_other_board(config)
        self._controller.close()
        wiring = Wiring(config.relay, config.inputs)
        try:
            _try_out(wiring, changed)
        except BaseException:
            wiring.close()
            self._controller.start(Wiring(old.relay, old.inputs))
            raise
        self._controller.start(wiring)
        last_relay.remember(self._home, config.relay)

    def _try_other_board(self, config: Config) -> None:
        """A wrong address or baud is met with silence, which the exit button must not wait out."""
        old, new = self._config.relay, config.relay
        if not isinstance(old, ModbusConfig) or not isinstance(new, ModbusConfig) or new.place != old.place:
            return
        answers = (self._controller.lend_port(new.answers_at_once) for _ in range(_LOANS))
        if not new.reaches_same_board(old) and not any(answers):
            raise DeviceError(f"relay: no prompt reply from board {new.address}; check the address and baud")


def _changed(old: Config, new: Config) -> set[str]:
    """The parts whose ports and lines are to be opened with other settings, named as their faults are."""

    def parts(config: Config) -> dict[str, object]:
        relay = config.relay and config.relay.model_dump(exclude={"open_seconds"})
        return {"relay": relay, **{f"inputs.{name}": wire for name, wire in config.inputs}}

    before = parts(old)
    return {part for part, settings in parts(new).items() if settings != before[part]}


def _beside(old: Config, new: Config) -> Wiring:
    """As much of the new wiring as can be opened while the old is in use."""
    taken = {wire.place for _, wire in old.inputs if isinstance(wire, GpioInput)} | {old.relay and old.relay.place}
    relay = new.relay if new.relay and new.relay.place not in taken else None
    lines = {name: wire for name, wire in new.inputs if isinstance(wire, GpioInput) and wire.place not in taken}
    return Wiring(relay, InputsConfig(**lines))


def _try_out(wiring: Wiring, parts: set[str]) -> None:
    wiring.drive(None)
    wiring.read()
    for part, problem in wiring.health().faults.items():
        if part in parts:
            raise DeviceError(problem if problem.startswith(part) else f"{part}: {problem}")


def _timing(config: Config) -> Timing:
    return Timing(config.relay.open_seconds if config.relay else 0, config.door.held_open_seconds)
