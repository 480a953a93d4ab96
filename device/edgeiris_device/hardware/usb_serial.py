"""USB serial adapters that are plugged in and yet have no port."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

DEVICES = Path("/sys/bus/usb/devices")
_ADAPTERS = {  # the chip, and its kernel module
    "1a86:7523": ("CH340", "ch341"),
    "1a86:7522": ("CH340K", "ch341"),
    "1a86:5523": ("CH341", "ch341"),
    "1a86:55d3": ("CH343", "cdc_acm"),
    "0403:6001": ("FT232", "ftdi_sio"),
    "0403:6015": ("FT231X", "ftdi_sio"),
    "10c4:ea60": ("CP210x", "cp210x"),
    "067b:2303": ("PL2303", "pl2303"),
}
_CLAIMED_BY_BRLTTY = ("1a86:7523", "0403:6001", "10c4:ea60")  # Braille displays use these chips too


def without_port() -> Iterator[str]:
    """Each one, with its fix."""
    for device in sorted(DEVICES.glob("*")):
        with suppress(OSError):  # an interface has no ids, and a device may be unplugged meanwhile
            usb_id = ":".join((device / name).read_text().strip() for name in ("idVendor", "idProduct"))
            if usb_id in _ADAPTERS and not any(device.glob("*:*/tty*")):
                chip, module = _ADAPTERS[usb_id]
                fix = f"run sudo modprobe {module}; if the kernel lacks that module, build it or use another adapter"
                if usb_id in _CLAIMED_BY_BRLTTY:
                    fix = f"if brltty has claimed it, run sudo apt remove brltty and replug it. Otherwise {fix}"
                yield f"the {chip} {usb_id} in USB socket {device.name} has no tty; {fix}"
