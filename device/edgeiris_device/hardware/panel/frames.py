"""Whole OSDP frames, from bytes that arrive one by one on a bus that other readers share."""

import time
from binascii import crc_hqx
from dataclasses import dataclass

import serial

_MARK, _START = b"\xff", b"\x53"
_BROADCAST = 0x7F
_HEADER = 5  # start, address, length (2), control
_HAS_CRC, _HAS_SECURITY = 0x04, 0x08
_WITH_MAC = range(0x15, 0x19)  # kinds of security block; the lower ones are the handshake's
_LONGEST = 1440  # for any reader
_LONGEST_FOR_US = 255  # libosdp's buffer, less the mark
_SILENCE_SECONDS = 0.1  # after which a fragment is dropped; a USB adapter may hold bytes for 16 ms
_GATHER_SECONDS = 0.003  # so that the thread does not wake for every byte


@dataclass(frozen=True)
class Frame:
    content: bytes  # from the start byte to the check
    marked: bool  # the reply has a mark in front only if the command had one

    @property
    def sequence(self) -> int:
        return self.content[4] & 3

    @property
    def has_mac(self) -> bool:
        return bool(self.content[4] & _HAS_SECURITY) and self.content[_HEADER + 1] in _WITH_MAC

    def as_sent(self) -> bytes:
        return _MARK * self.marked + self.content


class Bus:
    def __init__(self, port: serial.Serial, address: int) -> None:
        port.timeout = _SILENCE_SECONDS
        self._port = port
        self._addresses = (address, _BROADCAST)
        self._heard = b""

    def listen(self) -> Frame | None:
        """A command for this reader, if one is now whole. One that the panel has already moved on from is left out,
        as the reply would collide.
        """
        if not (first := self._port.read(1)):
            self._heard = b""
            return None
        time.sleep(_GATHER_SECONDS)
        frames, self._heard = split(self._heard + first + self._port.read(self._port.in_waiting))
        if frames and frames[-1].content[1] in self._addresses and _is_sound(frames[-1]):
            return frames[-1]
        return None

    def send(self, reply: bytes) -> None:
        time.sleep(20 / self._port.baudrate)  # the panel has two characters' time to let go of the line
        self._port.write(reply)


def split(heard: bytes) -> tuple[list[Frame], bytes]:
    """The frames whose check holds, and the bytes after the last. A fragment hides no frame that follows it."""
    frames, used, start = [], 0, -1
    while (start := heard.find(_START, max(start + 1, used))) >= 0:
        size = int.from_bytes(heard[start + 2 : start + 4], "little")
        content = heard[start : start + size]
        if _HEADER + 2 <= size == len(content) and _check_holds(content):
            frames.append(Frame(content, start > used and heard[start - 1 : start] == _MARK))
            used = start + size
    return frames, heard[used:][-_LONGEST - 1 :]


def _check_holds(content: bytes) -> bool:
    if content[4] & _HAS_CRC:
        return crc_hqx(content[:-2], 0x1D0F) == int.from_bytes(content[-2:], "little")
    return sum(content) % 256 == 0


def _is_sound(frame: Frame) -> bool:
    """libosdp takes the length of a security block on trust."""
    content = frame.content
    block = max(content[_HEADER], 2) if content[4] & _HAS_SECURITY else 0
    check = 2 if content[4] & _HAS_CRC else 1
    return _HEADER + block + 1 + check <= len(content) <= _LONGEST_FOR_US
