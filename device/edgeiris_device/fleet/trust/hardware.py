"""What tells this board from another, so that a copied disk shows. Whatever can change on one board is left out."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SYS = Path("/sys")
_ASSIGNED_LOCALLY = 2  # in an address's first byte; a boot loader or a hypervisor makes such ones up


@dataclass(frozen=True)
class Hardware:
    serial: str = ""  # the board's
    addresses: frozenset[str] = frozenset()  # of the network ports that are built in

    @property
    def hint(self) -> str:
        """What may be on the board's label."""
        return " ".join(filter(None, [*sorted(self.addresses)[:2], self.serial]))

    def differs(self, other: Hardware) -> bool:
        """False wherever there is nothing to compare."""
        if self.serial and other.serial:
            return self.serial != other.serial
        return bool(self.addresses and other.addresses and self.addresses.isdisjoint(other.addresses))


def read() -> Hardware:
    serial = re.sub("[^0-9A-Za-z]", "", _text(SYS / "firmware/devicetree/base/serial-number"))[:40]
    ports = [port for port in SYS.glob("class/net/*") if _is_built_in(port)]
    addresses = {_text(port / "address") for port in ports}
    return Hardware(serial if serial.strip("0") else "", frozenset(filter(_is_from_a_maker, addresses)))


def _is_built_in(port: Path) -> bool:
    """A container's port, a bridge and a tunnel have no device. Type 0 is an address that the kernel did not choose."""
    on_usb = any(re.fullmatch(r"usb\d+", part) for part in port.resolve().parts)
    return (port / "device").exists() and not on_usb and _text(port / "addr_assign_type") == "0"


def _is_from_a_maker(address: str) -> bool:
    whole = re.fullmatch("[0-9a-f]{2}(:[0-9a-f]{2}){5}", address) and address.strip("0:")
    return bool(whole and not int(address[:2], 16) & _ASSIGNED_LOCALLY)


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""
