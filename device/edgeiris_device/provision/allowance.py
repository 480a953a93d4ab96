"""The addresses that the service may exchange packets with, beside loopback."""

import socket
from ipaddress import ip_address, ip_network
from pathlib import Path

from edgeiris_device.config.terminal import Config
from edgeiris_device.provision.files import put

_DROP_IN = "etc/systemd/system/edgeiris.service.d/allowance.conf"
_BROKER = "# The broker, {}\n"


def allow(root: Path, config: Config) -> bool:
    """True if systemd has something new to read."""
    clients = [str(client.network) for client in config.web.clients] if config.web else []
    text = _lines(clients)
    if broker := config.fleet.broker:
        heading = _BROKER.format(ascii(broker))
        try:
            text += heading + _lines(_addresses_for(root, broker))
        except (OSError, UnicodeError):  # while its name cannot be looked up, it is most likely where it was
            before = (root / _DROP_IN).read_text() if (root / _DROP_IN).exists() else ""
            text += heading + before.partition(heading)[2]
    return put(root / _DROP_IN, text and f"# Made from door.toml, and made again when that changes.\n[Service]\n{text}")


def _addresses_for(root: Path, broker: str) -> list[str]:
    try:
        return [str(ip_address(broker))]
    except ValueError:
        found = [str(address[0]) for *_, address in socket.getaddrinfo(broker, None)]
    settings = map(str.split, (root / "etc/resolv.conf").read_text().splitlines())
    return found + [words[1] for words in settings if len(words) > 1 and words[0] == "nameserver"]


def _lines(addresses: list[str]) -> str:
    networks = {str(ip_network(address.partition("%")[0])) for address in addresses}  # systemd takes no IPv6 zone
    return "".join(f"IPAddressAllow={network}\n" for network in sorted(networks))
