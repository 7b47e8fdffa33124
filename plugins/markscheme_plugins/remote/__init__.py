"""The Python client of `markscheme serve`. It needs only the base install."""

from ._client import Remote

__all__ = ["Remote"]
