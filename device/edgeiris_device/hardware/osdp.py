"""An OSDP reader that hands a person's card to an access panel, over the secure channel only."""

import os
import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import serial
from pydantic import Field

from edgeiris.errors import GalleryError
from edgeiris.storage.keys import unsealed, write_new_key
from edgeiris_device.hardware.relays.relay import DELIVERY_SECONDS
from edgeiris_device.hardware.serial_port import LINE_ERRORS, open_port
from edgeiris_device.hardware.wiegand import Card
from edgeiris_device.health import MOST_WAITING, Event, Health, drain
from edgeiris_device.settings import DeviceError, RelativePath, Section

KEY_NAME = "osdp.key"
_STEP_SECONDS = 0.02
_MARGIN_SECONDS = 0.2  # for a last reply to cross the line
_SILENCE_SECONDS = 3.0
_START_OF_MESSAGE = 0x53


class OsdpConfig(Section):
    port: RelativePath
    baud: int = Field(default=9600, ge=9600, le=230400)
    address: int = Field(default=0, ge=0, le=126)
    key_file: RelativePath | None = None  # default: made in the home folder

    def key(self, home: Path) -> bytes:
        """The secure channel's base key, which the panel must be given too."""
        path = self.key_file or home / KEY_NAME
        try:
            if not self.key_file and not path.exists():
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_new_key(path, 16)
            key = bytes.fromhex(unsealed(path).decode("utf-8-sig"))
        except OSError as error:
            raise DeviceError(f"osdp.key_file: {path}: {error.strerror}") from None
        except GalleryError as error:
            raise DeviceError(f"osdp.key_file: {error}") from None
        except ValueError:
            key = b""
        if len(key) != 16 or key == bytes(range(0x30, 0x40)):  # OSDP's published default
            raise DeviceError(f"osdp.key_file: {path} must hold 32 secret hex digits; try openssl rand -hex 16")
        return key

    def check(self, home: Path, running: "OsdpConfig") -> None:
        """Raise if its key or its port cannot be had, without disturbing the reader that is running."""
        self.key(home)
        if os.path.realpath(self.port) != os.path.realpath(running.port):
            open_port("osdp.port", self.port, self.baud, timeout=0).close()


@dataclass
class _Read:
    card: Card
    record: int
    deadline: float
    submitted: bool = False
    sent_as: int | None = None  # the number of the exchange that carried it


class _Channel:
    """libosdp's view of the port. Counts exchanges: a panel that missed a reply asks again under the same sequence."""

    id = 0

    def __init__(self, port: serial.Serial) -> None:
        self.exchanges, self.heard_at = 0, time.monotonic()
        self.error: Exception | None = None  # libosdp would swallow it
        self._port, self._sequence = port, -1

    def read(self, most: int) -> bytes:
        try:
            return self._port.read(most)
        except LINE_ERRORS as error:
            self.error = error
            return b""

    def write(self, reply: bytes) -> int:
        sequence = reply[reply.index(_START_OF_MESSAGE) + 4] & 3
        self.exchanges += sequence != self._sequence
        self._sequence, self.heard_at = sequence, time.monotonic()
        try:
            return self._port.write(reply) or 0
        except LINE_ERRORS as error:
            self.error = error
            return 0

    def flush(self) -> None:
        """Nothing is held back here."""


class OsdpReader:
    def __init__(self, config: OsdpConfig, home: Path) -> None:
        self._config = config
        self._home = home
        self._health = Health()
        self._events: deque[Event] = deque(maxlen=MOST_WAITING)
        self.online = False  # the panel polls over the secure channel
        self._reads: deque[_Read] = deque()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_open, name="edgeiris-osdp", daemon=True)
        self._thread.start()

    def present(self, card: Card, record: int, decided: float) -> None:
        """The panel gets the card within two seconds of `decided`, or never."""
        self._reads.append(_Read(card, record, decided + DELIVERY_SECONDS - _MARGIN_SECONDS))

    def busy(self) -> bool:
        return bool(self._reads) and self._thread.is_alive()

    def health(self) -> Health:
        return self._health

    def take_events(self) -> list[Event]:
        return drain(self._events)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)

    def _keep_open(self) -> None:
        config = self._config
        while not self._closing.is_set():
            try:
                with closing(open_port("osdp.port", config.port, config.baud, timeout=0)) as port:
                    self._session(_Channel(port))
                    port.reset_output_buffer()
            except (*LINE_ERRORS, ImportError) as error:
                self._set_problem(error)
                self._closing.wait(0.25)
            self.online = False
            while self._reads:
                self._give_up()

    def _give_up(self) -> None:
        self._events.append(Event("undelivered", {"record": self._reads[0].record, "to": "panel"}))
        self._reads.popleft()

    def _set_problem(self, problem: object | None) -> None:
        self._health = self._health.then(Health.of("osdp", problem))

    def _session(self, channel: _Channel) -> None:
        """Returns when a read went out but was not acknowledged in time. A panel may ask for a lost reply again, and
        only ending the session makes sure that it gets nothing.
        """
        import osdp

        flags = [osdp.LibFlag.EnforceSecure]
        info = osdp.PDInfo(self._config.address, channel, self._config.key(self._home), "edgeiris", flags)
        abilities = [(osdp.Capability.CardDataFormat, 1, 1), (osdp.Capability.LEDControl, 1, 1)]
        abilities.append((osdp.Capability.AudibleControl, 1, 1))
        # Its own thread is not started: a deadline must be checked before every step.
        device = osdp.PeripheralDevice(info, osdp.PDCapabilities(abilities), osdp.LogLevel.Emergency).ctx
        # Lights and beeps are acknowledged, as panels expect. A change of key or address would not be kept.
        harmless = (osdp.Command.LED, osdp.Command.Buzzer)
        device.set_command_callback(lambda command: (0 if command["command"] in harmless else -1, None))
        device.set_event_completion_callback(lambda event, status: self._sent(channel))
        started = time.monotonic()
        try:
            while not self._closing.wait(_STEP_SECONDS):
                now, secure = time.monotonic(), device.is_sc_active()
                if self._reads and not self._advance(self._reads[0], device, channel, secure):
                    return
                device.refresh()
                self.online = secure and now - channel.heard_at < 1
                if channel.error:
                    raise DeviceError(f"osdp.port: {channel.error}")
                if now - channel.heard_at > _SILENCE_SECONDS:
                    self._set_problem("the panel is not polling; check the line, address and baud")
                elif self.online:
                    self._set_problem(None)
                    started = now
                elif not secure and now - started > _SILENCE_SECONDS:
                    self._set_problem("the panel has no secure channel; give it this reader's key")
        finally:
            device.set_command_callback(_ignore)
            device.set_event_completion_callback(_ignore)

    def _advance(self, read: _Read, device: Any, channel: _Channel, secure: bool) -> bool:
        import osdp

        if read.sent_as is not None and channel.exchanges > read.sent_as and secure:
            self._reads.popleft()
        elif time.monotonic() > read.deadline:
            if read.submitted and not device.flush_events():  # or libosdp delivers it when the panel returns
                return False
            self._give_up()
        elif secure and not read.submitted:
            event = {"event": osdp.Event.CardRead, "reader_no": 0, "direction": 0, "format": osdp.CardFormat.Wiegand}
            read.submitted = bool(device.submit_event(event | {"length": read.card.bits, "data": read.card.encoded()}))
        return True

    def _sent(self, channel: _Channel) -> None:
        if self._reads and self._reads[0].submitted:
            self._reads[0].sent_as = channel.exchanges


def _ignore(*_: object) -> None:
    """Stands in for callbacks that would keep a finished session alive."""
