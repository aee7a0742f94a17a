"""Binning and pooling switch on by themselves, and must not show in the results."""

import numpy as np
import pytest

import dmrr_lib as dmrr
from dmrr_lib import kernel
from dmrr_lib.fitting import fit as fitting
from dmrr_lib.methods import METHODS

SHAPES = {
    "even": (lambda rng, n: np.linspace(0, 1, n), lambda x: np.sin(9 * x), lambda x: 0.2 + x),
    "tied": (
        lambda rng, n: rng.integers(0, 50, n) / 49,
        lambda x: np.sin(9 * x),
        lambda x: 0.2 + x,
    ),
    "clustered": (
        lambda rng, n: rng.choice([0, 0.4, 1], n) + 0.02 * rng.standard_normal(n),
        lambda x: np.sin(20 * x),
        lambda x: 0.3 + 0 * x,
    ),
    "skewed with far outliers": (
        lambda rng, n: np.append(rng.lognormal(0, 0.8, n - 2), [300, 1000]),
        lambda x: np.sin(np.minimum(x, 8)),
        lambda x: 0.3 + 0 * x,
    ),
    "steep with little noise": (
        lambda rng, n: rng.uniform(size=n),
        lambda x: 1000 * x + np.exp(3 * x),
        lambda x: 1e-3 + 0 * x,
    ),
}


def draw(shape, n):
    layout, mean, sd = SHAPES[shape]
    rng = np.random.default_rng(0)
    x = layout(rng, n)
    return x, mean(x) + sd(x) * rng.standard_normal(n), mean(x), sd(x)


def curves(x, y, method="dmrr", **settings):
    fit = dmrr.fit(x, y, method, **settings)
    return fit, fit.mean(), fit.sd()


def rms(values):
    return np.sqrt(np.mean(values**2))


def assert_indistinguishable(fast, slow, truth, sd):
    for quick, careful in zip(fast[1:], slow[1:]):
        assert rms((quick - careful) / sd) < 0.01
    fast_error, slow_error = (np.mean(((mean - truth) / sd) ** 2) for mean in (fast[1], slow[1]))
    assert fast_error < 1.05 * slow_error


@pytest.mark.parametrize("shape", SHAPES)
def test_binned_against_exact(shape, monkeypatch):
    x, y, truth, sd = draw(shape, 800)
    binned = curves(x, y)
    monkeypatch.setattr(kernel, "EXACT_ROWS", np.inf)
    exact = curves(x, y)
    assert_indistinguishable(binned, exact, truth, sd)
    assert 0 < np.abs((binned[1] - exact[1]) / sd).max() < 0.01


@pytest.mark.parametrize(
    ("shape", "method"),
    [(shape, "dmrr") for shape in SHAPES] + [("even", m) for m in METHODS if m != "dmrr"],
)
def test_pooled_against_every_row(shape, method, monkeypatch):
    x, y, truth, sd = draw(shape, 32_000)
    with monkeypatch.context() as unpooled:
        unpooled.setattr(fitting, "POOL_ABOVE", np.inf)
        careful = curves(x, y, method)
    pooled = curves(x, y, method)
    assert pooled[0].problem.design.counts.max() > 1

    # PRESS** can have two near-equal minima. Whichever is taken, the curves must be as good,
    for ours, theirs, true in zip(pooled[1:], careful[1:], (truth, sd)):
        assert rms((ours - true) / sd) < rms((theirs - true) / sd) + 0.01
    # and at the same bandwidths they must be the same curves.
    if method not in ("par", "dmrr+"):
        names = "bandwidth_mean", "bandwidth_variance"
        pooled = curves(x, y, method, **{name: getattr(careful[0], name) for name in names})
    assert_indistinguishable(pooled, careful, truth, sd)


def test_crowded_x_is_pooled_as_finely_as_dmrr_plus_can_resolve(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 2, 6000)
    y = np.log1p(x) + 0.3 * rng.standard_normal(len(x))
    pooled = dmrr.fit(x, y, "dmrr+")
    monkeypatch.setattr(fitting, "POOL_ABOVE", np.inf)
    assert 1 < pooled.problem.design.counts.max() < 30
    assert np.std(pooled.mean() - dmrr.fit(x, y, "dmrr+").mean()) < 0.01 * 0.3


def test_a_jump_in_a_formula_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=50_000)
    data = {"x": x, "y": 1000 * (x > 0.3337) + rng.standard_normal(len(x))}
    fit = dmrr.fit(data=data, mean="y ~ I(x > 0.3337)", variance="~ x")
    assert np.abs(fit.sd() - 1).max() < 0.1


def test_half_a_million_rows():
    x, y, truth, sd = draw("even", 500_000)
    fit, mean, fitted_sd = curves(x, y)
    assert len(fit.problem.design.counts) < 5000
    assert np.abs((mean - truth) / sd).max() < 0.1
    assert np.abs(fitted_sd / sd - 1).max() < 0.05
