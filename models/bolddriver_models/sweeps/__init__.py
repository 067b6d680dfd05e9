"""Sweeps: many trials of one job. What this module offers only plans; `groups.py` trains."""

from .planner import Conclusion, Planner
from .request import SweepRequest
from .trials import Best, Group, GroupResult, Score, Trial

__all__ = ["Best", "Conclusion", "Group", "GroupResult", "Planner", "Score", "SweepRequest", "Trial"]
