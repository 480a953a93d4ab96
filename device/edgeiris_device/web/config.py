"""The `[web]` section."""

import ssl
from ipaddress import ip_address

from pydantic import Field, IPvAnyAddress, model_validator

from edgeiris_device.settings import ConfigError, RelativePath, Section

_CONSENT = (
    "I agree that pictures of my eyes are stored, and used to recognise me at this site's doors. "
    "I may ask for a copy of my data, or have it erased, at any time."
)


class WebConfig(Section):
    address: IPvAnyAddress = ip_address("127.0.0.1")
    port: int = Field(default=8080, ge=0, le=65535)  # 0 takes any free one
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

    def tls(self) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise ConfigError(
                f"web.certificate: {self.certificate} and {self.key} do not load ({error.strerror}); "
                "they must be a PEM certificate and its key, without a passphrase, that the service can read"
            ) from None
        return context
