import numpy as np
import pytest
from scipy import stats

from fx2d_gym.sweeps.aggregates import AGGREGATES, improvement, profile, with_interval

SCORES = np.random.default_rng(1).normal(np.arange(3)[:, None] / 2, 0.3, (3, 7))


def test_the_statistics_are_the_textbook_ones():
    assert AGGREGATES["iqm"](SCORES) == pytest.approx(stats.trim_mean(SCORES, 0.25, axis=None))
    small = np.array([[0.0, 0.2], [0.4, 0.6], [1.0, 3.0]])
    found = [AGGREGATES[name](small) for name in ("median", "mean", "optimality_gap")]
    assert found == pytest.approx([0.5, 5.2 / 6, 2.8 / 6])
    assert profile(small, np.array([-1, 0.5, 3])).tolist() == [1, 0.5, 0]


def test_improvement_is_mann_and_whitneys_and_a_clean_sweep_is_not_certain():
    other = SCORES[:, ::-1] * 0.8
    assert improvement(SCORES, other).value == pytest.approx(stats.mannwhitneyu(SCORES, other, axis=1)[0].mean() / 49)
    assert improvement(np.ones((1, 3)), np.zeros((1, 3))).low == pytest.approx(0.025 ** (1 / 3))


def test_the_bootstrap_redraws_seeds_and_never_tasks():
    value, low, high = with_interval(AGGREGATES["mean"], SCORES)
    error = np.sqrt(SCORES.var(axis=1).sum() / 7) / 3
    assert [value - low, high - value] == pytest.approx([1.96 * error] * 2, rel=0.1)
    assert with_interval(AGGREGATES["mean"], np.repeat([[0.0], [1.0]], 5, axis=1)) == (0.5, 0.5, 0.5)
    assert np.isnan(with_interval(AGGREGATES["mean"], SCORES[:, :2])[1:]).all()
