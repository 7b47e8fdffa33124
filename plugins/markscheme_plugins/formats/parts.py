"""What the plugins that write or read cases share with the formats, so that all agree."""

from ._columns import (
    NEAR_THRESHOLD,
    Header,
    fold_title,
    read_header,
    read_threshold,
    scorer_named,
    scorers_for_users,
)
from ._front_matter import FrontMatter, read_front_matter, split_lines
from ._ids import content_id
from ._suite_keys import near_scorers

__all__ = [
    "NEAR_THRESHOLD",
    "FrontMatter",
    "Header",
    "content_id",
    "fold_title",
    "near_scorers",
    "read_front_matter",
    "read_header",
    "read_threshold",
    "scorer_named",
    "scorers_for_users",
    "split_lines",
]
