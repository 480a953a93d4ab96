"""The `[webhook]` section."""

from pydantic import Field, HttpUrl, field_validator

from edgeiris_device.settings import RelativePath, Section


class WebhookConfig(Section):
    url: str = Field(repr=False)
    secret: str | None = Field(default=None, min_length=16, repr=False)  # signs each message
    authority: RelativePath | None = None  # the certificate that signed the server's, if no public authority did

    @property
    def host(self) -> str:
        return str(HttpUrl(self.url).host).strip("[]")

    @field_validator("url")
    @classmethod
    def _reachable(cls, given: str) -> str:
        """The address is often a secret itself, so no message repeats it."""
        try:
            url = HttpUrl(given)
        except ValueError:
            raise ValueError("write a whole address, which begins with https:// or http://") from None
        if url.username or url.password:
            raise ValueError("it cannot hold a login; put a token in its path, or set secret")
        return str(url)
