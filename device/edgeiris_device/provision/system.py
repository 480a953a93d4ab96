"""Apply `[system]` on the Debian image."""

from pathlib import Path

from edgeiris_device.config.system import SystemConfig
from edgeiris_device.provision.files import put
from edgeiris_device.settings import ConfigError

_WIRED = "etc/systemd/network/wired.network.d"  # only the image has this folder
_SSH_KEYS = "etc/ssh/root-keys"


def apply(root: Path, wanted: SystemConfig | None) -> list[str]:
    """Returns the units that must be restarted."""
    if not (root / _WIRED).is_dir():
        if wanted:
            raise ConfigError("[system] has no effect here; set the network and SSH up with this system's own tools")
        return []
    wanted = wanted or SystemConfig()
    network = [f"DHCP=no\nAddress={wanted.address}"] if wanted.address else []
    network += [f"Gateway={wanted.gateway}"] if wanted.gateway else []
    network += [f"DNS={server}" for server in wanted.name_servers]
    network += [f"NTP={server}" for server in wanted.time_servers]
    changed = {
        "systemd-networkd": put(root / _WIRED / "door.conf", _text(["[Network]", *network] if network else [])),
        "ssh": put(root / _SSH_KEYS, _text(list(wanted.ssh_keys))),
    }
    return [unit for unit, is_new in changed.items() if is_new]


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
