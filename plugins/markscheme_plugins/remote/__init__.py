"""The Python client of `markscheme serve`. It needs only the base install."""

from typing import TYPE_CHECKING

from ._client import Remote

if TYPE_CHECKING:  # for annotations only: `Remote.releases` makes one
    from ._releases import RemoteReleases as RemoteReleases

__all__ = ["Remote"]
