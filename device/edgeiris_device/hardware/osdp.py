"""An OSDP reader that hands a person's card to an access panel, over the secure channel only."""

import math
import os
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from pydantic import Field

from edgeiris.errors import GalleryError
from edgeiris.storage.keys import unsealed, write_key, write_new_key
from edgeiris.system.files import folder_lock, replacing
from edgeiris_device.hardware.errors import LINE_ERRORS, DeviceError
from edgeiris_device.hardware.panel.delivery import Delivery, Read
from edgeiris_device.hardware.panel.frames import Bus, Frame
from edgeiris_device.hardware.panel.protocol import Protocol
from edgeiris_device.hardware.relays.relay import DELIVERY_SECONDS
from edgeiris_device.hardware.serial_port import open_port
from edgeiris_device.hardware.wiegand import Card
from edgeiris_device.health import MOST_WAITING, Event, Health, drain
from edgeiris_device.settings import RelativePath, Section

KEY_NAME = "osdp.key"
SERIAL_NAME = "osdp.serial"
LONGEST_INSTALL_SECONDS = 600
_DEFAULT_KEY = bytes(range(0x30, 0x40))  # published with the standard
_MARGIN_SECONDS = 0.2  # for a last reply to cross the line
_SILENCE_SECONDS = 3.0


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
        if len(key) != 16 or key == _DEFAULT_KEY:
            raise DeviceError(f"osdp.key_file: {path} must hold 32 secret hex digits; try openssl rand -hex 16")
        return key

    def check(self, home: Path, running: "OsdpConfig") -> None:
        """Raise if its key or its port cannot be had, without disturbing the reader that is running."""
        self.key(home)
        if os.path.realpath(self.port) != os.path.realpath(running.port):
            open_port("osdp.port", self.port, self.baud, timeout=0).close()


def serial_number(home: Path) -> int:
    """Drawn once for each device. Panels tell readers apart by it, and some derive the key from it."""
    path = home / SERIAL_NAME
    with suppress(OSError, ValueError):
        if 0 < (number := int(path.read_text(), 16)) < 2**31:
            return number
    number = 1 + secrets.randbelow(2**31 - 1)
    with suppress(OSError), replacing(path, 0o600) as file:
        file.write(b"%08x\n" % number)
    return number


class OsdpReader:
    def __init__(self, config: OsdpConfig, home: Path, tampered: Callable[[], bool] = lambda: False) -> None:
        self.online = False  # the panel polls over the secure channel
        self.install_outcome: str | None = None  # of the last install mode, once it has ended
        self._config = config
        self._home = home
        self._tampered = tampered
        self._health = Health()
        self._events: deque[Event] = deque(maxlen=MOST_WAITING)
        self._delivery = Delivery(self._events)
        self._install_until: float | None = None
        self._key_was_lost = False
        self._heard_at = self._confirmed_at = -math.inf
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_open, name="edgeiris-osdp", daemon=True)
        self._thread.start()

    def present(self, card: Card, record: int, decided: float) -> None:
        """The panel gets the card within two seconds of `decided`, or never."""
        self._delivery.reads.append(Read(card, record, decided + DELIVERY_SECONDS - _MARGIN_SECONDS))

    def install(self, seconds: float, record: Callable[[], object]) -> None:
        """For so long, or until the panel has set a key, accept the default key. `record` is called first."""
        if self._config.key_file:
            raise DeviceError("osdp.key_file: the panel's key could not be kept there; remove that line and reload")
        if not 0 < seconds <= LONGEST_INSTALL_SECONDS:
            raise DeviceError(f"install mode lasts {LONGEST_INSTALL_SECONDS} seconds at most; ask for less")
        if self.installing:
            raise DeviceError("install mode is on already; wait for it to end")
        record()
        self.install_outcome = None
        self._key_was_lost = False
        self._install_until = time.monotonic() + seconds

    @property
    def installing(self) -> bool:
        return self._install_until is not None

    def busy(self) -> bool:
        return bool(self._delivery.reads) and self._thread.is_alive()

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
                    self._session(Bus(port, config.address))
                    port.reset_output_buffer()
            except (*LINE_ERRORS, ImportError) as error:
                self._set_problem(f"osdp.port: {error}" if isinstance(error, OSError) else error)
                self._closing.wait(0.25)
            self.online = False
            self._delivery.lose_track()
            self._delivery.expire(math.inf)
            self._pass_time()
        self._end_install("stopped")

    def _set_problem(self, problem: object | None) -> None:
        self._health = self._health.then(Health.of("osdp", problem))

    def _session(self, bus: Bus) -> None:
        """Returns when install mode begins, or ends without a key, as libosdp takes that setting only at its start."""
        config = self._config
        installing = self.installing
        key, take_key = config.key(self._home), self._take_key if installing else None
        with closing(Protocol(config.address, key, serial_number(self._home), take_key)) as protocol:
            started = time.monotonic()
            while not self._closing.is_set():
                frame = bus.listen()
                if self._pass_time():
                    protocol.withdraw()
                if installing != self.installing:
                    return
                if frame:
                    bus.send(protocol.repeat(frame) or self._answer(protocol, frame))
                    self._heard_at = time.monotonic()
                    installing = installing and self.installing  # libosdp leaves install mode once it has a key
                self._judge_line(protocol.secure, started)

    def _pass_time(self) -> bool:
        """True if the last reply holds a card that is now overdue."""
        now = time.monotonic()
        if self._install_until is not None and now > self._install_until:
            self._end_install("not_stored" if self._key_was_lost else "timed_out")
        self._delivery.see_tamper(self._tampered())
        return self._delivery.expire(now)

    def _answer(self, protocol: Protocol, frame: Frame) -> bytes:
        news = None if self.installing else self._delivery.news()  # anybody can read what the default key hides
        answer = protocol.answer(frame, news, self._tampered())
        self._delivery.settle(answer, news)
        if answer.confirms_last and not self.installing:
            self._confirmed_at = time.monotonic()
        return answer.reply

    def _judge_line(self, secure: bool, started: float) -> None:
        now = time.monotonic()
        self.online = secure and now - self._confirmed_at < 1 and self._confirmed_at > started
        if now - max(self._heard_at, started) > _SILENCE_SECONDS:
            self._set_problem("the panel is not polling; check the line, address and baud")
        elif self.online:
            self._set_problem(None)
        elif self.installing:
            self._set_problem("install mode is on, so no card is sent; have the panel set its key")
        elif now - max(self._confirmed_at, started) > _SILENCE_SECONDS:
            no_key = "the panel has no secure channel; give it this reader's key, or run edgeiris pair-panel"
            self._set_problem("the panel does not hear this reader; check the line" if secure else no_key)

    def _take_key(self, key: bytes) -> bool:
        """The key is on the disk before the panel hears that it was taken."""
        if not self.installing or len(key) != 16 or key == _DEFAULT_KEY:
            return False
        try:
            with folder_lock(self._home):  # or sealing the old key could put it back
                write_key(self._home / KEY_NAME, key.hex().encode() + b"\n")
        except OSError:
            self._install_until = -math.inf
            self._key_was_lost = True
            return False
        self._end_install("key_set")
        return True

    def _end_install(self, outcome: str) -> None:
        if self.installing:
            self._events.append(Event("panel_pairing_ended", {"outcome": outcome}))
            self.install_outcome, self._install_until = outcome, None
