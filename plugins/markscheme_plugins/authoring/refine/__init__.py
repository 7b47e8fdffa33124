"""Improving an agent's instructions from the cases that it missed."""

from ._candidates import refinable_agents
from ._proposal import Proposal, apropose, propose
from ._target import apply_instructions
from ._verification import Verification, averify, verify

__all__ = [
    "Proposal",
    "Verification",
    "apply_instructions",
    "apropose",
    "averify",
    "propose",
    "refinable_agents",
    "verify",
]
