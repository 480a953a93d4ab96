"""USB devices for QEMU's `usb-redir` port, which the image's own uvcvideo and ch341 drivers then drive."""

import os
import select
import socket
import struct
import threading
import time
from collections import deque
from contextlib import suppress

# Message types and statuses of the usbredir protocol.
HELLO, CONNECT, INTERFACES, ENDPOINTS = 0, 1, 4, 5
SET_CONFIGURATION, GET_CONFIGURATION, CONFIGURATION, SET_ALTERNATE, GET_ALTERNATE, ALTERNATE = range(6, 12)
START_INTERRUPTS, STOP_INTERRUPTS, INTERRUPTS, CANCEL, CONTROL, BULK = 15, 16, 17, 21, 100, 101
DONE, CANCELLED, STALLED = 0, 1, 4
CAPABILITIES = 0b1110010  # the device's version, packet sizes, 64-bit ids and 32-bit lengths
HEADER, CONTROL_HEADER, BULK_HEADER = (struct.Struct(own) for own in ("<IIQ", "<BBBBHHH", "<BBHIH"))


def descriptor(kind, layout, *fields):
    body = struct.pack(f"<{layout}", *fields)
    return bytes([len(body) + 2, kind]) + body


def interface(number, endpoints, *classes):
    return descriptor(4, "7B", number, 0, endpoints, *classes, 0)


def endpoint(address, kind, size):
    return descriptor(5, "BBHB", address, kind, size, kind == 3)


class Device:
    """A subclass gives `speed`, `classes`, `ids` and `descriptors`, and answers what is particular to it."""

    def __init__(self):
        self._thread = None

    def plug(self, port):
        self._link = socket.socket(socket.AF_UNIX)
        self._link.connect(str(port))
        self._reads = deque()  # the id and the endpoint of each bulk read that waits for data
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if self._thread:
            with suppress(OSError):
                self._link.shutdown(socket.SHUT_RDWR)
            self._thread.join()
            self._thread = None

    def control(self, kind, request, value, data):
        """The reply to a class or vendor request, or None to stall."""

    def written(self, data):
        pass

    def readable(self):
        """The data for the next bulk read, if there is some."""

    def _serve(self):
        with self._link, suppress(OSError):
            self._link.sendall(struct.pack("<III64sI", HELLO, 68, 0, b"edgeiris", CAPABILITIES))
            self._receive(struct.unpack("<III", self._receive(12))[1])
            self._describe()
            self._send(CONNECT, 0, struct.pack("<4B3H", self.speed, *self.classes, *self.ids))
            while True:
                while self._reads and (data := self.readable()):
                    self._end_bulk(*self._reads.popleft(), DONE, len(data), data)
                if select.select([self._link], [], [], 0.02)[0]:
                    kind, length, number = HEADER.unpack(self._receive(HEADER.size))
                    self._answer(kind, number, self._receive(length))

    def _receive(self, size):
        if len(data := self._link.recv(size, socket.MSG_WAITALL) if size else b"") < size:
            raise ConnectionError
        return data

    def _send(self, kind, number, body):
        self._link.sendall(HEADER.pack(kind, len(body), number) + body)

    def _describe(self):
        interfaces = [own for own in self.descriptors if own[1] == 4]
        columns = (bytes(own[field] for own in interfaces) for field in (2, 5, 6, 7))
        self._send(INTERFACES, 0, struct.pack("<I32s32s32s32s", len(interfaces), *columns))
        kinds, owners, sizes = bytearray([255] * 32), bytearray(32), [0] * 32
        kinds[0] = kinds[16] = 0
        for own in self.descriptors:
            if own[1] == 4:
                owner = own[2]
            elif own[1] == 5:
                at = own[2] >> 3 & 16 | own[2] & 15
                kinds[at], owners[at], sizes[at] = own[3], owner, int.from_bytes(own[4:6], "little")
        self._send(ENDPOINTS, 0, struct.pack("<32s32s32s32H", kinds, b"\1" * 32, owners, *sizes))

    def _answer(self, kind, number, body):
        if kind in (SET_CONFIGURATION, GET_CONFIGURATION):
            self._send(CONFIGURATION, number, bytes([DONE, 1]))
        elif kind in (SET_ALTERNATE, GET_ALTERNATE):
            self._send(ALTERNATE, number, bytes([DONE, body[0], 0]))
        elif kind in (START_INTERRUPTS, STOP_INTERRUPTS):
            self._send(INTERRUPTS, number, bytes([DONE, body[0]]))
        elif kind == CANCEL:
            for read in [read for read in self._reads if read[0] == number]:
                self._reads.remove(read)
                self._end_bulk(*read, CANCELLED, 0)
        elif kind == CONTROL:
            self._control(number, body)
        elif kind == BULK and body[0] & 0x80:
            self._reads.append((number, body[0]))
        elif kind == BULK:
            self.written(body[BULK_HEADER.size :])
            self._end_bulk(number, body[0], DONE, len(body) - BULK_HEADER.size)

    def _end_bulk(self, number, address, status, length, data=b""):
        self._send(BULK, number, BULK_HEADER.pack(address, status, length & 0xFFFF, 0, length >> 16) + data)

    def _control(self, number, body):
        address, request, kind, _, value, index, length = CONTROL_HEADER.unpack_from(body)
        data = body[CONTROL_HEADER.size :]
        reply = self.control(kind, request, value, data) if kind & 0x60 else self._standard(request, value >> 8)
        status = STALLED if reply is None else DONE
        reply = (reply or b"")[:length] if kind & 0x80 else b""
        length = len(reply) if kind & 0x80 else length
        self._send(CONTROL, number, CONTROL_HEADER.pack(address, request, kind, status, value, index, length) + reply)

    def _standard(self, request, which):
        if request != 6:  # all but GET_DESCRIPTOR
            return bytes(2)
        rest = b"".join(self.descriptors)
        count = sum(own[1] == 4 for own in self.descriptors)
        return {
            1: descriptor(1, "H4B3H4B", 0x200, *self.classes, 64, *self.ids, 0, 0, 0, 1),
            2: descriptor(2, "H5B", 9 + len(rest), count, 1, 0, 0x80, 50) + rest,
        }.get(which)


class Ch340(Device):
    """The serial chip of an LCUS board. `board` is a `VirtualRelay`, whose coil keeps its state with no host."""

    speed = 1
    classes = (0xFF, 0, 0)
    ids = (0x1A86, 0x7523, 0x0264)
    descriptors = (interface(0, 3, 0xFF, 1, 2), endpoint(0x82, 2, 32), endpoint(0x02, 2, 32), endpoint(0x81, 3, 8))

    def __init__(self, board):
        super().__init__()
        self.board = board

    def control(self, kind, request, value, data):
        return b"\x31\0" if request == 0x5F else b"\xff\xee"  # the chip's version, or a register

    def written(self, data):
        line = os.open(self.board.port, os.O_WRONLY | os.O_NOCTTY)
        os.write(line, data)
        os.close(line)


WIDTH, HEIGHT, FPS = 640, 480, 3
INTERVAL = 10_000_000 // FPS  # in 100 ns
PAYLOAD = 16384  # bytes, which is one of uvcvideo's bulk reads
GREY = b"Y800" + bytes.fromhex("00001000800000aa00389b71")


class Webcam(Device):
    """A grey UVC camera with no controls. `scene()` gives each frame."""

    speed = 2
    classes = (0xEF, 2, 1)
    ids = (0x1D6B, 0x0102, 0x0100)
    descriptors = (
        descriptor(11, "6B", 0, 2, 14, 3, 0, 0),
        interface(0, 0, 14, 1, 0),
        descriptor(0x24, "BHHIBB", 1, 0x100, 13 + 17 + 9, 48_000_000, 1, 1),
        descriptor(0x24, "BBHBBHHHBH", 2, 1, 0x201, 0, 0, 0, 0, 0, 2, 0),  # the sensor
        descriptor(0x24, "BBHBBB", 3, 2, 0x101, 0, 1, 0),  # its output
        interface(1, 1, 14, 2, 0),
        descriptor(0x24, "BBH8B", 1, 1, 14 + 27 + 30, 0x81, 0, 2, 0, 0, 0, 1, 0),
        descriptor(0x24, "3B16s6B", 4, 1, 1, GREY, 8, 1, 0, 0, 0, 0),
        descriptor(0x24, "3B2H4IBI", 5, 1, 0, WIDTH, HEIGHT, 1 << 24, 1 << 24, WIDTH * HEIGHT, INTERVAL, 1, INTERVAL),
        endpoint(0x81, 2, 512),
    )

    def __init__(self, scene):
        super().__init__()
        self.scene = scene
        self._unsent = b""
        self._frames = 0
        self._next_at = 0.0

    def control(self, kind, request, value, data):
        self._unsent = b""
        return struct.pack("<HBBI5H2I", 0, 1, 1, INTERVAL, 0, 0, 0, 0, 0, WIDTH * HEIGHT, PAYLOAD)

    def readable(self):
        if not self._unsent:
            if time.monotonic() < self._next_at:
                return None
            self._next_at = time.monotonic() + 1 / FPS
            self._unsent = self.scene().tobytes()
            self._frames += 1
        part, self._unsent = self._unsent[: PAYLOAD - 2], self._unsent[PAYLOAD - 2 :]
        is_last = not self._unsent
        return bytes([2, 0x80 | is_last << 1 | self._frames & 1]) + part
