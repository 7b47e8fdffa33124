"""`markscheme rubric`."""


def rubric() -> None:
    """Record the outcome of a review in a story."""
