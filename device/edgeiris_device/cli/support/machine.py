"""Versions, and the board. The machine's own name, addresses and serial numbers are left out."""

import os
import platform
import re
import shutil
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

import edgeiris
from edgeiris.bundle.home import Home
from edgeiris.errors import BundleError
from edgeiris_device.cli.support.redaction import redacted

_RELEASES = Path("/opt/edgeiris")
_FIRST_LINES = {
    "board": "/sys/firmware/devicetree/base/model",
    "product": "/sys/class/dmi/id/product_name",
    "jetson_linux": "/etc/nv_tegra_release",
    "cores_online": "/sys/devices/system/cpu/online",
    "cores_offline": "/sys/devices/system/cpu/offline",
    "memory": "/proc/meminfo",
    "uptime": "/proc/uptime",
    "load": "/proc/loadavg",
}
_NODES = ("video*", "ttyUSB*", "ttyACM*", "gpiochip*", "tpmrm*", "watchdog*")


def describe_machine(home: Home) -> dict[str, object]:
    about: dict[str, object] = {
        "edgeiris": edgeiris.__version__,
        "python": platform.python_version(),
        "kernel": f"{platform.system()} {platform.release()} {platform.machine()}",
    }
    with suppress(OSError):
        about["os"] = platform.freedesktop_os_release()["PRETTY_NAME"]
    about |= {name: line for name, path in _FIRST_LINES.items() if (line := _first_line(Path(path)))}
    with suppress(OSError):
        about["free_mb"] = shutil.disk_usage(home.folder).free >> 20
    with suppress(OSError, BundleError):
        about["bundles"] = [name or "packaged" for name in home.history()]
    with suppress(OSError):
        about["links"] = {redacted(path.name): _release(path) for path in _RELEASES.iterdir() if path.is_symlink()}
    usb = Path("/sys/bus/usb/devices").glob("*/idVendor")
    about["usb"] = sorted(f"{_first_line(path)}:{_first_line(path.with_name('idProduct'))}" for path in usb)
    about["devices"] = sorted(path.name for pattern in _NODES for path in Path("/dev").glob(pattern))
    # Of two with one name, the first on the path is the one in use.
    about["libraries"] = dict(sorted({str(own.name): own.version for own in reversed([*distributions()])}.items()))
    return about


def _first_line(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").partition("\n")[0].strip("\0 ")
    return ""


def _release(link: Path) -> str:
    """The installer names a release by its version and hashes. Any other folder was named by somebody."""
    target = os.readlink(link)
    return (
        target
        if re.fullmatch(r"(/opt/edgeiris/)?(releases/)?([0-9a-f.+_-]|rc|dev|post)+", target)
        else redacted(target)
    )
