import os
import select
import shutil
import struct
import threading
import time
import tty
import types
from contextlib import ExitStack, closing, suppress

import pytest

from edgeiris_device.access import accounts
from edgeiris_device.hardware.drivers import gpio
from edgeiris_device.simulation.virtual_relay import VirtualRelay


@pytest.fixture
def relay(tmp_path):
    with closing(VirtualRelay(tmp_path / "relay")) as board:
        yield board


@pytest.fixture(scope="session")
def browser():
    from tests.device.web.browsing import playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def browse(browser, monkeypatch):
    """browse(device, status): a `Visit` to the pages of a device's home, which gets an administrator.

    `status` is as for `pages_of`. In place of the device, the address of a server that runs already will do.
    The browser's zone is none that a test gives its site.
    """
    from tests.device.web.browsing import SIZES, Visit
    from tests.device.web.serving import ACCOUNT, PASSWORD, pages_of

    monkeypatch.setitem(accounts._SCRYPT, "n", 16)
    trouble = []

    def visit(device, status=None, size="kiosk"):
        if not isinstance(url := device, str):
            accounts.Accounts(device.database).add(ACCOUNT, "administrator", PASSWORD)
            url = stack.enter_context(pages_of(device.folder, status))
        settings = {"viewport": SIZES[size], "has_touch": size == "kiosk", "timezone_id": "Pacific/Honolulu"}
        context = stack.enter_context(closing(browser.new_context(**settings, locale="en-GB")))
        return Visit(context.new_page(), url, trouble, size)

    with ExitStack() as stack:
        yield visit
    assert not trouble


class Cable:
    """A bus of pseudo-terminals. What one end sends reaches the others byte by byte, unless it is lost."""

    def __init__(self, baud=9600, ends=2):
        pairs = [os.openpty() for _ in range(ends)]
        self._handles = [handle for pair in pairs for handle in pair]
        for ours, end in pairs:
            tty.setraw(end)
            os.set_blocking(ours, False)
        self.ends = [os.ttyname(end) for _, end in pairs]
        self.baud = baud
        self.lost_from = set()
        self.loses = lambda side, data: side in self.lost_from
        self.heard = [b""] * ends
        self._done = False
        self._thread = threading.Thread(target=self._carry, args=([ours for ours, _ in pairs],), daemon=True)
        self._thread.start()

    def _carry(self, sides):
        while not self._done:
            for side in select.select(sides, [], [], 0.05)[0]:
                data = os.read(side, 1024)
                self.heard[sides.index(side)] += data
                if not self.loses(sides.index(side), data):
                    self._pace(data, [other for other in sides if other != side])

    def _pace(self, data, others):
        """Bytes that fell due during one sleep go together, so a busy machine does not slow the line."""
        began, sent = time.monotonic(), 0
        while sent < len(data):
            time.sleep(max(10 / self.baud, 0.0005))
            due = int((time.monotonic() - began) * self.baud / 10)
            for other in others:
                with suppress(BlockingIOError):  # nobody is reading that end
                    os.write(other, data[sent:due])
            sent = due

    def close(self):
        self._done = True
        self._thread.join()
        for handle in self._handles:
            os.close(handle)


@pytest.fixture
def bus():
    """bus(baud, ends): a cable."""
    with ExitStack() as stack:
        yield lambda baud, ends=2: stack.enter_context(closing(Cable(baud, ends)))


@pytest.fixture
def cable(bus):
    return bus(9600)


@pytest.fixture
def chip(monkeypatch, tmp_path):
    """A GPIO chip behind the kernel's calls, read at the offsets of linux/gpio.h. `levels` are electrical, by line."""
    board = types.SimpleNamespace(
        path=tmp_path / "gpiochip", label=b"pinctrl-bcm2711", levels={}, history=[], claimed=set(), flags={}
    )
    board.path.touch()
    lines = {}  # by handle

    def drive(line, active):
        assert board.flags[line] & 0xC == 0x8, "not an output"
        board.levels[line] = bool(active) != bool(board.flags[line] & 0x2)
        board.history.append((line, board.levels[line]))

    def request(given):
        line, flags, attributes, kind, bits, mask, count = (
            struct.unpack_from(form, given, at)[0]
            for form, at in zip("IQIIQQI", (0, 288, 296, 320, 328, 336, 560), strict=True)
        )
        if not attributes and any(given[320:560]):  # as recent kernels do
            raise OSError(22, "Invalid argument")
        assert count == 1 and given[256:265] == b"edgeiris\0"
        if line in board.claimed:
            raise OSError(16, "Device or resource busy")
        board.claimed.add(line)
        board.flags[line] = flags
        if flags & 0x8:
            drive(line, (attributes, kind) == (1, 2) and bits & mask & 1)
        lines[handle := max(lines, default=0) + 1] = line
        return given[:588] + struct.pack("i", handle)

    def ioctl(handle, call, given):
        assert call >> 8 & 0xFF == 0xB4 and call >> 16 & 0x3FFF == len(given)
        if call & 0xFF == 0x01:
            return struct.pack("32s32sI", b"gpiochip0", board.label, 64)
        if call & 0xFF == 0x07:
            return request(given)
        line, (bits, mask) = lines[handle], struct.unpack("QQ", given)
        assert mask == 1
        if call & 0xFF == 0x0F:
            drive(line, bits)
        else:
            assert call & 0xFF == 0x0E
        return struct.pack("QQ", board.levels.get(line, False) != bool(board.flags[line] & 0x2), mask)

    monkeypatch.setattr(gpio, "ioctl", ioctl)
    monkeypatch.setattr(gpio, "os", types.SimpleNamespace(close=lambda handle: board.claimed.remove(lines[handle])))
    return board
