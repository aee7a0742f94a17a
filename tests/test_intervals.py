"""Coverage by simulation. `benchmarks/coverage.py` measures it on more designs and on real data."""

import numpy as np
import pytest
from scipy import stats

import dmrr_lib as dmrr
from dmrr_lib.scenario import simulate, true_mean, true_variance


@pytest.mark.parametrize("n", [60, 200])
@pytest.mark.parametrize(("method", "gamma"), [("dmrr", 0), ("dmrr", 5), ("dmrr+", 5), ("par", 0)])
def test_prediction_intervals_cover(method, gamma, n):
    x, replicates = simulate(n, gamma, np.random.default_rng(0), 100)
    grid = np.linspace(0, 10, 100)
    new_y = stats.norm(true_mean(grid, gamma), np.sqrt(true_variance(grid)))
    bounds = [dmrr.fit(x, y, method, 2, 2).prediction_interval(grid) for y in replicates]
    coverage = np.diff(new_y.cdf(bounds), axis=1).mean(axis=(0, 1))
    assert 0.93 <= coverage.mean() <= 0.97
    assert coverage.reshape(5, -1).mean(axis=1).min() >= 0.90


@pytest.mark.parametrize("level", [0.5, 0.99])
def test_a_line_with_constant_variance_gets_the_textbook_interval(level):
    x = np.linspace(0, 1, 100)
    y = x + np.random.default_rng(0).standard_normal(100)
    sd = np.sqrt(np.sum((y - np.polyval(np.polyfit(x, y, 1), x)) ** 2) / 98)
    half = stats.t(98).ppf((1 + level) / 2) * sd * np.sqrt(1 + 1 / 100)
    low, high = dmrr.fit(x, y, "par", 1, 0).prediction_interval(0.5, level)
    assert (high - low) / 2 == pytest.approx(half, rel=2e-3)


def test_level_is_a_probability():
    with pytest.raises(ValueError, match="between 0 and 1"):
        dmrr.fit(*simulate(30, 0, np.random.default_rng(0))).prediction_interval(level=95)
