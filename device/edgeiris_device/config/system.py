"""The `[system]` section, for the Debian image. Any other system has its own settings for these."""

from typing import Annotated

from pydantic import AfterValidator, IPvAnyAddress, IPvAnyInterface, model_validator

from edgeiris_device.settings import Section, WrongKey


def _public_key(line: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    try:
        load_ssh_public_key(line.strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("not a public key; paste the one line of a file such as id_ed25519.pub") from None
    return " ".join(line.split()[:2])  # its comment may hold anything, even a second line


class SystemConfig(Section):
    ssh_keys: tuple[Annotated[str, AfterValidator(_public_key)], ...] = ()  # who may log in as root
    address: IPvAnyInterface | None = None  # default: by DHCP
    gateway: IPvAnyAddress | None = None
    name_servers: tuple[IPvAnyAddress, ...] = ()
    time_servers: tuple[IPvAnyAddress, ...] = ()

    @model_validator(mode="after")
    def _reaches_somebody(self) -> "SystemConfig":
        if self.address and self.address.network.num_addresses == 1:
            raise WrongKey("address", f"add the length of the network's prefix, as in {self.address.ip}/24")
        if self.gateway and not self.address:
            raise WrongKey("gateway", "needs an address; with none, DHCP gives both")
        return self
