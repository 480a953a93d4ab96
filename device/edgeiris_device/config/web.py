"""The `[web]` section."""

import os
import socket
import ssl
from ipaddress import ip_address

from pydantic import Field, IPvAnyAddress, IPvAnyInterface, model_validator

from edgeiris_device.settings import ConfigError, RelativePath, Section

_CONSENT = (
    "I agree that pictures of my eyes are stored, and used to recognise me at this site's doors. "
    "I may ask for a copy of my data, or have it erased, at any time."
)


class WebConfig(Section):
    address: IPvAnyAddress = ip_address("127.0.0.1")
    port: int = Field(default=8080, ge=0, le=65535)  # 0 takes any free one
    clients: tuple[IPvAnyInterface, ...] = ()  # the addresses and networks that the installed service lets in
    certificate: RelativePath | None = None
    key: RelativePath | None = None
    title: str = Field(default="edgeiris", max_length=80)
    consent: str = Field(default=_CONSENT, min_length=1, max_length=2000)

    @model_validator(mode="after")
    def _private(self) -> "WebConfig":
        if bool(self.certificate) != bool(self.key):
            raise ValueError("certificate and key go together; name both")
        if not self.address.is_loopback and not self.certificate:
            raise ValueError(
                f"{self.address} can be reached from the network, so it needs TLS; add certificate and key"
            )
        return self

    def listen(self) -> tuple[socket.socket, str]:
        """The server's socket and its URL. Raises if the port is taken, or the certificate does not load."""
        if self.certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
            except OSError as error:
                raise ConfigError(
                    f"web.certificate: {self.certificate} and {self.key} do not load ({error.strerror}); "
                    "they must be a PEM certificate and its key, without a passphrase, that the service can read"
                ) from None
        address = self.address
        family, host = (socket.AF_INET6, f"[{address}]") if address.version == 6 else (socket.AF_INET, str(address))
        try:
            listener = socket.create_server((str(address), self.port), family=family)
        except OSError as error:
            raise ConfigError(f"cannot serve on {address} port {self.port}: {os.strerror(error.errno or 0)}") from None
        return listener, f"{'https' if self.certificate else 'http'}://{host}:{listener.getsockname()[1]}"
