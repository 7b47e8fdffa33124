"""Reading a reply's JSON, where any field may be missing or of another type."""

from typing import Any


def token_count(table: dict[str, Any], key: str) -> int:
    value = table.get(key)
    return int(value) if isinstance(value, int | float) and 0 < value < 2**53 else 0


def as_table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
