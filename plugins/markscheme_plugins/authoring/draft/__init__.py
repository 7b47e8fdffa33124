"""Cases for an agent, proposed by a model and repaired by code."""

from ._drafting import adraft, draft, save_draft
from ._values import Draft, Dropped

__all__ = ["Draft", "Dropped", "adraft", "draft", "save_draft"]
