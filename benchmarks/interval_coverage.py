"""How often do the 95% intervals cover? By simulation, and on held-out rows of real data.

python benchmarks/interval_coverage.py
"""

import warnings

import numpy as np
import pandas as pd
from accuracy_cases import real_data
from scipy import stats

import dmrr_lib as dmrr
from dmrr_lib.model import Array
from dmrr_lib.scenario import true_mean, true_variance

REPLICATES = 300
METHODS = ("dmrr", "dmrr+")
# mean, variance, and whether x is random
DESIGNS = {
    "paper, γ = 0": (lambda x: true_mean(x, 0), true_variance, False),
    "paper, γ = 5": (lambda x: true_mean(x, 5), true_variance, False),
    "paper, γ = 10": (lambda x: true_mean(x, 10), true_variance, False),
    "paper, γ = 5, random x": (lambda x: true_mean(x, 5), true_variance, True),
    "sine, constant sd, random x": (lambda x: 2 * np.sin(x), np.ones_like, True),
    "line, sd ∝ x, random x": (lambda x: x, lambda x: (0.1 + 0.3 * x) ** 2, True),
    "step, rising sd": (
        lambda x: -5 / (1 + np.exp(12 - 2 * x)),
        lambda x: np.exp(x / 2 - 5),
        False,
    ),
}


def simulated(method: str, design: str, n: int) -> dict[str, object]:
    mean, variance, random = DESIGNS[design]
    rng, grid = np.random.default_rng(n), np.linspace(0, 10, 200)
    new_y = stats.norm(mean(grid), np.sqrt(variance(grid)))
    prediction, confidence = np.zeros((2, len(grid)))
    for _ in range(REPLICATES):
        x = rng.uniform(0, 10, n) if random else np.linspace(0, 10, n)
        fit = dmrr.fit(x, rng.normal(mean(x), np.sqrt(variance(x))), method)
        low, high = fit.prediction_interval(grid)
        prediction += (new_y.cdf(high) - new_y.cdf(low)) / REPLICATES
        low, high = fit.confidence_interval(grid)
        confidence += ((low <= mean(grid)) & (mean(grid) <= high)) / REPLICATES
    return {
        "method": method,
        "design": design,
        "n": n,
        "prediction": prediction.mean(),
        "its worst fifth": prediction.reshape(5, -1).mean(axis=1).min(),
        "confidence": confidence.mean(),
    }


def held_out(method: str, x: Array, y: Array) -> float:
    """Ten folds, with row i in fold i mod 10."""
    inside = 0
    for fold in range(10):
        held = np.arange(len(x)) % 10 == fold
        low, high = dmrr.fit(x[~held], y[~held], method).prediction_interval(x[held])
        inside += np.sum((low <= y[held]) & (y[held] <= high))
    return inside / len(x)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    rows = [simulated(m, design, n) for m in METHODS for design in DESIGNS for n in (60, 200)]
    print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=".3f"))
    real = {name: {m: held_out(m, x, y) for m in METHODS} for name, x, y in real_data()}
    print("", pd.DataFrame(real).to_markdown(floatfmt=".3f"), sep="\n")
