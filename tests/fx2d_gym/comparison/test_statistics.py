import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fx2d_gym.comparison.statistics import contest, contests, estimate, fewest_runs, worst_tenth

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "intervals.py"))


def sides(seeds=10, episodes=64, spread=0.1, **means):
    rng = np.random.default_rng(0)
    luck = 20 * rng.normal(size=episodes)
    tables = {name: luck + rng.normal(mean, spread, (seeds, 1)) for name, mean in means.items()}
    return {name: table + 0.1 * rng.normal(size=table.shape) for name, table in tables.items()}


def test_the_worst_tenth():
    assert worst_tenth(np.arange(100.0)) == pytest.approx(4.5)
    assert worst_tenth(np.array([5.0, 7.0])) == pytest.approx(5)


@pytest.mark.parametrize("seeds", [3, 7, 10])
@pytest.mark.parametrize("kind", SIMULATION["RUNS"])
def test_intervals_cover_the_truth(kind, seeds):
    assert min(SIMULATION["coverage"](kind, seeds, 400)) >= 0.93


@pytest.mark.parametrize("kind", ["Normal", "All alike", "30% fail"])
def test_many_contests_among_equals_rarely_name_any_winner(kind):
    assert SIMULATION["false_wins"](kind, 200) <= 0.05


@pytest.mark.parametrize(("gap", "spread"), [(0, 0.5), (1, 0.5), (2, 1), (5, 2)])
def test_ten_seeds_reach_a_verdict(gap, spread):
    assert SIMULATION["power"](gap, spread, 100) >= 0.85


def test_the_interval_over_runs_is_the_sign_tests():
    runs = np.random.default_rng(1).normal(size=20)
    found = estimate("a", {"a": np.repeat(runs[:, None], 8, axis=1)})
    assert (found.low, found.high) == pytest.approx(tuple(stats.quantile_test(runs).confidence_interval()))


def test_the_interval_over_episodes_is_about_students():
    scores = np.random.default_rng(1).normal(size=(1, 1000))
    found, expected = estimate("a", {"a": scores}), stats.ttest_1samp(scores[0], 0).confidence_interval()
    assert found.low <= expected.low < expected.high <= found.high
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.1)


def test_three_lucky_seeds_are_no_certainty():
    result = contest("a", "b", sides(3, 256, a=100, b=50))
    assert (result.winner, result.equivalent, result.probability.value) == (None, False, 1)
    assert result.probability.low == pytest.approx(stats.binomtest(3, 3).proportion_ci().low, abs=0.01)


def test_a_verdict_comes_with_the_fewest_runs_and_not_before():
    assert fewest_runs(0.025) == 7
    assert [contest("a", "b", sides(n, a=100, b=50), risk=0.025).winner for n in (6, 7)] == [None, "a"]
    assert contest("a", "b", sides(1, a=100, b=50), trained="ab").winner is None


def test_one_failed_seed_in_ten_does_not_undo_a_verdict():
    tables = sides(a=100, b=90)
    tables["a"][0] = 0.0
    assert contest("a", "b", tables, risk=0.025).winner == "a"


@pytest.mark.parametrize(
    ("gap", "spread", "expected"),
    [(5, 0.1, ("a", False)), (-5, 0.1, ("b", False)), (1, 0.1, (None, True)), (0, 9, (None, False))],
)
def test_the_four_verdicts(gap, spread, expected):
    tables = sides(spread=spread, a=100 + gap, b=100) | {"zero": np.zeros((1, 64))}
    first = contests(tables, "ab", 0.0)[0]
    assert (first.winner, first.equivalent) == expected
    assert first.margin == pytest.approx(0.02 * max(np.median(tables[name].mean(axis=1)) for name in "ab"))


def test_the_contests_risks_add_up_to_five_percent():
    found = contests(sides(a=1, b=2, c=3, d=4), "ab", 0.0)
    assert sum(1 - each.confidence for each in found) == pytest.approx(0.05)


@pytest.mark.parametrize("seeds", [1, 2, 3, 10])
def test_intervals_stay_within_what_is_possible(seeds):
    rng = np.random.default_rng(seeds)
    for _ in range(50):
        tables = {name: 100.0 * (rng.random((seeds, 4)) < rng.random((seeds, 1))) for name in "ab"}
        found, result = estimate("a", tables), contest("a", "b", tables)
        assert 0 <= found.low <= found.value <= found.high <= 100
        assert -100 <= result.difference.low <= result.difference.value <= result.difference.high <= 100
        assert 0 <= result.probability.low <= result.probability.value <= result.probability.high <= 1


def test_the_probability_pairs_episodes_and_halves_ties():
    tables = {"a": np.array([[1.0, 10, 100, 7]]), "b": np.array([[0.0, 9, 101, 7]])}
    assert contest("a", "b", tables).probability.value == pytest.approx(2.5 / 4)


def test_a_controller_does_not_beat_itself():
    scores = np.random.default_rng(4).normal(size=(1, 32))
    result = contest("a", "b", {"a": scores, "b": scores})
    assert (result.winner, result.equivalent, result.probability.value) == (None, True, 0.5)
