"""An `[mcp.NAME]` table."""

import math
from collections.abc import Mapping, Sequence

import attrs
from attrs.validators import gt, lt

from markscheme.messages import _


@attrs.frozen(kw_only=True)
class Settings:
    command: Sequence[str] = ()
    args: Sequence[str] = ()
    env: Mapping[str, str] = attrs.field(factory=dict)
    pass_env: Sequence[str] = ()
    url: str = ""
    headers: Mapping[str, str] = attrs.field(factory=dict)
    timeout_seconds: float = attrs.field(default=60.0, validator=[gt(0), lt(math.inf)])

    def __attrs_post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError(_("give either a command or a url"))
        if self.url and (self.args or self.env or self.pass_env):
            raise ValueError(_("args, env and pass_env go with a command, not with a url"))
        if self.command and self.headers:
            raise ValueError(_("headers go with a url, not with a command"))
        if any("${" in text for text in (*self.command, *self.args, *self.env.values())):
            raise ValueError(_("${...} is not read here. Name the variable in pass_env"))
