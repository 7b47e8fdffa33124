"""The `[web]` table."""

import math
import re
from collections.abc import Sequence

import attrs
from attrs.validators import ge, gt, lt

from markscheme.messages import _

_HOST = re.compile(r"(?P<name>[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(?P<port>[0-9]{1,5}))?")


def _require_hosts(settings: object, field: object, hosts: Sequence[str]) -> None:
    for host in hosts:
        if not _HOST.fullmatch(host):
            message = _(
                "'{host}' in allow_hosts is not a host. Write a name or an address, with or "
                "without a port, such as wiki.internal, 127.0.0.1:8000 or [::1]"
            )
            raise ValueError(message.format(host=host))


@attrs.frozen(kw_only=True)
class Settings:
    allow_hosts: Sequence[str] = attrs.field(default=(), validator=_require_hosts)
    max_bytes: int = attrs.field(default=2_000_000, validator=gt(0))
    max_redirects: int = attrs.field(default=5, validator=ge(0))
    timeout_seconds: float = attrs.field(default=30.0, validator=[gt(0), lt(math.inf)])

    def lists(self, host: str, port: int) -> bool:
        """Whether `allow_hosts` has this host as it is spelt, and not just its address."""
        return any(
            _plain(listed["name"]) == _plain(host) and int(listed["port"] or port) == port
            for listed in filter(None, map(_HOST.fullmatch, self.allow_hosts))
        )


def _plain(host: str) -> str:
    return host.strip("[]").removesuffix(".").lower()
