"""`[otel]`."""

from urllib.parse import urlsplit

import attrs

from markscheme.messages import _

_PATH = "/v1/traces"


@attrs.frozen(kw_only=True)
class Settings:
    endpoint: str | None = attrs.field(default=None)
    text: bool = False

    @endpoint.validator
    def _is_http(self, _field: object, endpoint: str | None) -> None:
        if endpoint is None:
            return
        parts = urlsplit(endpoint)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query:
            raise ValueError(_("The endpoint must be a URL such as http://localhost:4318."))

    @property
    def url(self) -> str | None:
        """Where spans are posted, or None to leave that to the standard variables."""
        return self.endpoint and self.endpoint.rstrip("/").removesuffix(_PATH) + _PATH
