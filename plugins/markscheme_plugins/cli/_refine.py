def refine() -> None:
    raise NotImplementedError
