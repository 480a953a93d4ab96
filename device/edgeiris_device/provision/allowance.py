"""The addresses that the service may exchange packets with, beside loopback."""

import re
import socket
from ipaddress import ip_address, ip_network
from pathlib import Path

from edgeiris_device.config.terminal import Config
from edgeiris_device.provision.files import put

_DROP_IN = "etc/systemd/system/edgeiris.service.d/allowance.conf"
_WEBHOOK_ADDRESSES = 200  # a large service answers each look-up with a few others of its addresses


def allow(root: Path, config: Config) -> bool:
    """True if systemd has something new to read."""
    clients = [str(client.network) for client in config.web.clients] if config.web else []
    text = _lines(clients)
    if config.fleet.broker:
        text += _section(root, "broker", config.fleet.broker, 0)
    if config.webhook:
        text += _section(root, "webhook", config.webhook.host, _WEBHOOK_ADDRESSES)
    return put(root / _DROP_IN, text and f"# Made from door.toml, and made again when that changes.\n[Service]\n{text}")


def _section(root: Path, part: str, host: str, remembered: int) -> str:
    """The host's addresses, and its earlier ones while there are no more than `remembered` in all."""
    heading = f"# The {part}, {host!a}\n"
    written = (root / _DROP_IN).read_text() if (root / _DROP_IN).exists() else ""
    before = re.findall("IPAddressAllow=(.*)", written.partition(heading)[2].partition("#")[0])
    try:
        found = _addresses_for(root, host)
    except (OSError, UnicodeError):  # while its name cannot be looked up, it is most likely where it was
        return heading + _lines(before)
    both = _lines(found + before)
    return heading + (both if both.count("\n") <= remembered else _lines(found))


def _addresses_for(root: Path, host: str) -> list[str]:
    try:
        return [str(ip_address(host))]
    except ValueError:
        found = [str(address[0]) for *_, address in socket.getaddrinfo(host, None)]
    settings = map(str.split, (root / "etc/resolv.conf").read_text().splitlines())
    return found + [words[1] for words in settings if len(words) > 1 and words[0] == "nameserver"]


def _lines(addresses: list[str]) -> str:
    networks = {str(ip_network(address.partition("%")[0])) for address in addresses}  # systemd takes no IPv6 zone
    return "".join(f"IPAddressAllow={network}\n" for network in sorted(networks))
