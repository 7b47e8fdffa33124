"""A service's workspace, used as a kernel is."""

from ._connection import Connection


class Remote:
    """Runs a service's suites and reads its runs. `token` is `MARKSCHEME_TOKEN` by default."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self._connection = Connection(url, token)
        self.url = self._connection.url
