"""An agent against a tuned classical controller: metrics, statistics and the report."""

from fx2d_gym.extras import require

require("train", "Comparing controllers")

from fx2d_gym.comparison.plan import Plan, carry_out, compare  # noqa: E402
from fx2d_gym.comparison.result import Comparison  # noqa: E402

__all__ = ["Comparison", "Plan", "carry_out", "compare"]
