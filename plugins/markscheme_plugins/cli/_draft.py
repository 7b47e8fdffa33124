def draft() -> None:
    raise NotImplementedError
