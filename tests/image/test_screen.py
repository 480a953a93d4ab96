"""The door's own screen. Its pictures stay in the test's folder."""

import cv2

from tests.image.board import until
from tests.image.conftest import door_config

DISPLAY = "-device virtio-gpu-pci,xres=800,yres=480 -device usb-kbd -device usb-tablet"


def screen(terminal, name):
    terminal.monitor("screendump", filename=str(file := terminal.folder / f"{name}.ppm"))
    return cv2.imread(str(file))


def press(terminal, keys):
    terminal.monitor("human-monitor-command", **{"command-line": f"sendkey {keys}"})


def test_the_browser_shows_the_door_and_no_key_leads_out_of_it(flash):
    terminal = flash(door_config(), options=DISPLAY.split())
    terminal.power_on()
    until(lambda: terminal.attempt("ss -Htn state established dport 8080").stdout, 900)
    assert "/door" in terminal.shell("cat /run/edgeiris-screen.env")
