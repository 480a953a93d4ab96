"""The door's own screen. Its pictures stay in the test's folder."""

import cv2
import numpy as np

from tests.image.board import until
from tests.image.conftest import door_config

DISPLAY = "-device virtio-gpu-pci,xres=800,yres=480 -device usb-kbd -device usb-tablet"


def screen(terminal, name):
    terminal.monitor("screendump", filename=str(file := terminal.folder / f"{name}.ppm"))
    return cv2.imread(str(file))


def press(terminal, keys):
    terminal.monitor("human-monitor-command", **{"command-line": f"sendkey {keys}"})


def shows_the_page(picture):
    """A console is black, and a browser's own pages are white."""
    background = np.median(picture, axis=(0, 1))
    return background.max() > 0 and background.min() < 250 and picture.std(axis=(0, 1)).max() > 5


def test_the_browser_shows_the_door_and_no_key_leads_out_of_it(flash):
    terminal = flash(door_config(), options=DISPLAY.split())
    terminal.power_on()
    until(lambda: terminal.attempt("ss -Htn state established dport 8080").stdout, 1800, 10)
    until(lambda: shows_the_page(screen(terminal, "door")), pause=5)
    terminal.shell("sleep 5")
    page, boot = screen(terminal, "door"), terminal.boot_id()
    for keys in ("ctrl-alt-f2", "ctrl-alt-delete", "alt-sysrq-o", "ctrl-o", "ctrl-t", "ctrl-n", "f11"):
        press(terminal, keys)
        terminal.shell("sleep 2")
        assert (screen(terminal, keys) != page).mean() < 0.02, keys
    for keys in ("ctrl-shift-i", "esc"):  # Chromium says in a dialog that its tools are not allowed
        press(terminal, keys)
        terminal.shell("sleep 2")
    assert (screen(terminal, "tools") != page).mean() < 0.02
    assert terminal.boot_id() == boot
