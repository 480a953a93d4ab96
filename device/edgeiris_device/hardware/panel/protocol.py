"""libosdp, given one whole command at a time. It has no thread and no queue of its own here."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import edgeiris
from edgeiris_device.hardware.panel.frames import Frame
from edgeiris_device.hardware.wiegand import Card

_VENDOR = 0x494502  # sent as 02 45 49, a locally administered code, as the project has none from the IEEE

News = Card | bool  # a card, or whether the terminal is tampered with


@dataclass(frozen=True)
class Answer:
    reply: bytes
    carries_news: bool
    confirms_last: bool  # the command proves that the panel had the reply before this one


class _Channel:
    """libosdp's view of the port."""

    id = 0

    def __init__(self) -> None:
        self.command = b""
        self.reply = b""

    def read(self, most: int) -> bytes:
        taken, self.command = self.command[:most], self.command[most:]
        return taken

    def write(self, reply: bytes) -> int:
        self.reply += reply
        return len(reply)

    def flush(self) -> None:
        """Nothing is held back here."""


class Protocol:
    """With `take_key`, which says whether it has stored a key, the default key is accepted until one is set."""

    def __init__(self, address: int, key: bytes, serial: int, take_key: Callable[[bytes], bool] | None) -> None:
        import osdp

        self._channel = _Channel()
        self._take_key = take_key
        self._tampered = False
        self._has_mac = False
        self._last: Frame | None = None
        self._last_reply = b""
        flags = [osdp.LibFlag.EnforceSecure] + [osdp.LibFlag.InstallMode] * bool(take_key)
        release = bytes(min(int(part), 255) for part in str(edgeiris.__version__).split(".")[:3] if part.isdecimal())
        identity = osdp.PdId(1, 1, _VENDOR, serial, int.from_bytes(release.ljust(3, b"\0"), "big"))
        info = osdp.PDInfo(address, self._channel, key, "edgeiris", flags, identity)
        kinds = (osdp.Capability.CardDataFormat, osdp.Capability.LEDControl, osdp.Capability.AudibleControl)
        abilities = osdp.PDCapabilities([(kind, 1, 1) for kind in kinds])
        self._device = osdp.PeripheralDevice(info, abilities, osdp.LogLevel.Emergency).ctx
        self._device.set_command_callback(self._obey)
        self._device.set_event_completion_callback(_ignore)

    @property
    def secure(self) -> bool:
        return bool(self._device.is_sc_active())

    def repeat(self, frame: Frame) -> bytes:
        """The same reply, if the panel missed it and asks again. libosdp would end the secure channel."""
        return self._last_reply if frame.sequence and frame == self._last else b""

    def withdraw(self) -> None:
        """The last reply is never sent again."""
        self._last_reply = b""

    def answer(self, frame: Frame, news: News | None, tampered: bool) -> Answer:
        """`news` goes with the reply if the command is a poll over the secure channel, and is not kept otherwise."""
        was_secure, channel = self.secure, self._channel
        self._tampered, self._has_mac = tampered, frame.has_mac
        offered = news is not None and was_secure and frame.has_mac and self._device.submit_event(_event(news))
        channel.command, channel.reply = frame.as_sent(), b""
        self._device.refresh()
        left = self._device.flush_events()
        # A command's MAC is chained to the reply before it, and libosdp ends the secure channel at a wrong one.
        follows = self._last is not None and frame.sequence == self._last.sequence % 3 + 1
        self._last, self._last_reply = frame, channel.reply
        confirms = follows and frame.has_mac and was_secure and self.secure
        return Answer(channel.reply, bool(offered and not left), confirms)

    def close(self) -> None:
        self._device.set_command_callback(_ignore)  # or the callback would keep this alive

    def _obey(self, command: dict[str, Any]) -> tuple[int, object]:
        import osdp

        kind, tampered = command["command"], None
        if kind == osdp.Command.Status:
            taken, tampered = True, self._tampered and command["type"] == osdp.StatusReportType.Local
        elif kind == osdp.Command.Keyset:
            taken = self._has_mac and self._take_key is not None and self._take_key(command["data"])
        else:  # lights and beeps are acknowledged, as panels expect; a change of address would not be kept
            taken = kind in (osdp.Command.LED, osdp.Command.Buzzer)
        # libosdp never frees the result, and drops a reference to its second part that it does not own.
        result = _result(taken, tampered)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(result[1]))
        return result


def _event(news: News) -> dict[str, object]:
    import osdp

    if isinstance(news, bool):
        return {"event": osdp.Event.Status, "type": osdp.StatusReportType.Local, "report": bytes([news, 0])}
    event = {"event": osdp.Event.CardRead, "reader_no": 0, "direction": 0, "format": osdp.CardFormat.Wiegand}
    return event | {"length": news.bits, "data": news.encoded()}


@cache
def _result(taken: bool, tampered: bool | None) -> tuple[int, object]:
    return 0 if taken else -1, None if tampered is None else _status(tampered)


def _status(tampered: bool) -> dict[str, object]:
    """The binding drops the report from a status command, so a panel that asked would always hear of no tamper.

    All commands share one C union, in which a key's seventh byte lies where the report begins.
    """
    import osdp

    return {"command": osdp.Command.Keyset, "type": 0, "data": bytes(6) + bytes([tampered, 0])}


def _ignore(*_: object) -> None:
    pass
