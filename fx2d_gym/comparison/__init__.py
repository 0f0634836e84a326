"""An agent against a tuned classical controller: metrics, statistics and the report."""

from fx2d_gym.comparison.plan import Plan, carry_out, compare
from fx2d_gym.comparison.result import Comparison, load_summary

__all__ = ["Comparison", "Plan", "carry_out", "compare", "load_summary"]
