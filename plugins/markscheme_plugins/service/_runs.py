from typing import Any

handlers: list[Any] = []
