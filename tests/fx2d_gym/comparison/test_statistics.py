import numpy as np
import pytest
from scipy import stats

from fx2d_gym.comparison import statistics
from fx2d_gym.comparison.statistics import contest, estimate, interquartile_mean, worst_tenth


def test_trimmed_means():
    scores = np.random.default_rng(0).standard_cauchy((4, 50))
    assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25, axis=None))
    assert worst_tenth(np.arange(100.0)) == pytest.approx(4.5)
    assert interquartile_mean(np.array([0.0, 6.0, 12.0])) == pytest.approx(6)
    assert worst_tenth(np.array([5.0, 7.0])) == pytest.approx(5)


def test_probability_of_improvement_pairs_episodes_and_halves_ties():
    first, second = np.array([[1.0, 10, 100, 7]]), np.array([[0.0, 9, 101, 7]])
    assert statistics.probability_of_improvement(first, second) == pytest.approx(2.5 / 4)


@pytest.mark.parametrize("shape", [(1, 40), (4, 1)], ids=["episodes", "seeds"])
def test_the_interval_of_a_mean_is_students(shape):
    scores = np.random.default_rng(1).normal(size=shape)
    expected = stats.ttest_1samp(scores.ravel(), 0).confidence_interval()
    found = estimate(np.mean, scores)
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.1)


def test_equal_methods_rarely_get_a_winner_even_with_three_seeds(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 30)
    rng = np.random.default_rng(2)

    def has_a_winner():
        episodes = rng.normal(size=16)
        scores = {name: episodes + rng.normal(size=(3, 1)) + 0.1 * rng.normal(size=(3, 16)) for name in "ab"}
        return contest("a", "b", scores).winner is not None

    assert np.mean([has_a_winner() for _ in range(150)]) < 0.08


def test_pairing_finds_a_small_steady_gap_among_very_different_episodes():
    rng = np.random.default_rng(3)
    episodes = 100 * rng.normal(size=64)
    scores = {name: episodes + gap + 0.1 * rng.normal(size=(3, 64)) for name, gap in {"a": 0, "b": 1}.items()}
    result = contest("a", "b", scores)
    assert result.winner == "b"
    assert result.difference.low < -1 < result.difference.high
    assert result.probability.value == 0
    assert result.probability.high == pytest.approx(stats.binomtest(0, 64).proportion_ci().high)


def test_a_controller_does_not_beat_itself():
    scores = np.random.default_rng(4).normal(size=(1, 32))
    result = contest("a", "b", {"a": scores, "b": scores})
    assert (result.winner, result.probability.value) == (None, 0.5)
