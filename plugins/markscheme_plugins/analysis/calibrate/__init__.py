"""How well scorers agree with labelled answers, and a run's answers in a form to label."""

from ._agreement import Agreement, Calibration, Disagreement
from ._calibrate import calibrate
from ._export import export_answers
from ._threshold import TunedThreshold

__all__ = [
    "Agreement",
    "Calibration",
    "Disagreement",
    "TunedThreshold",
    "calibrate",
    "export_answers",
]
