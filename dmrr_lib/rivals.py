"""The four methods that §6 compares DMRR with."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from dmrr_lib.algorithm import has_moved
from dmrr_lib.design import Design
from dmrr_lib.model import Array, Curve, Estimate, Regressors, Response
from dmrr_lib.parametric import Linear, LogLinear, ewls, gamma_regression
from dmrr_lib.press import local_fit, local_variance_fit
from dmrr_lib.residuals import keep_positive, squared_pseudo_residuals, squared_residuals
from dmrr_lib.smoother import Smooth

C = TypeVar("C", bound=Curve)


def par(
    design: Design, y: Response | ArrayLike, max_iterations: int = 500, tolerance: float = 1e-7
) -> Estimate[Linear, LogLinear]:
    """PAR: Aitkin's (1987) maximum likelihood, by EWLS and gamma regression in turn."""
    y = Response.of(y)
    X, Z, counts = design.mean.matrix, design.variance.matrix, design.counts
    batch = y.value.shape[:-1]
    V, previous = np.ones_like(y.value), np.full_like(y.value, np.inf)
    theta = np.zeros((*batch, Z.shape[1]))

    def cycle(these: Any, first: bool = False) -> tuple[Linear, LogLinear]:
        mean = ewls(X, y.value[these], V[these], counts)
        squares = squared_residuals(design, y[these], mean.fitted)
        return mean, gamma_regression(Z, squares.value, counts, None if first else theta[these])

    moving, iterations = np.ones(batch, dtype=bool), np.zeros(batch, dtype=int)
    for iteration in range(1, max_iterations + 1):
        these = moving.copy()
        mean, variance = cycle(these, first=iteration == 1)
        theta[these], iterations[these] = variance.coefficients, iteration
        line, new_V = mean.fitted, variance.fitted
        moving[these] = still = has_moved(line, previous[these], new_V, tolerance)
        if not still.any() or iteration == max_iterations:
            break
        previous[these], V[moving] = line, new_V[still]
    return Estimate(*cycle(...), converged=~moving, iterations=iterations)


def npar1(
    design: Design,
    y: Response | ArrayLike,
    mean: Smooth | None = None,
    differences: Response | None = None,
) -> Estimate[Smooth, Smooth]:
    """NPAR1: smooth squared pseudo-residuals, which owe nothing to the fitted mean.

    `mean` reuses the local fit that all three NPAR methods share. Pooled rows have lost their
    neighbours, so they come with their squared `differences` taken beforehand.
    """
    y = Response.of(y)
    if design.mean.points.shape[1] > 1:
        raise ValueError("npar1 differences neighbours along one regressor; the mean has several")
    if differences is None:
        differences = Response(squared_pseudo_residuals(design.mean.points[:, 0], y.value))
    differences = Response(keep_positive(differences.value), differences.scatter)
    # Neighbouring pseudo-residuals share observations, which lures cross-validation to the
    # narrowest candidate. So beyond the paper's sizes that candidate shrinks only like n^(−1/5).
    points, counts = design.variance.points, design.counts
    low, high = np.quantile(points, [0.25, 0.75], axis=0, weights=counts, method="inverted_cdf")
    narrowest = 0.15 * np.min(high - low) * counts.sum() ** -0.2
    variance = local_variance_fit(design, differences, narrowest=narrowest)
    return _in_one_pass(mean or local_fit(design.mean_smoother, y), variance)


def npar2(design: Design, y: Response | ArrayLike) -> Estimate[Smooth, Smooth]:
    """NPAR2: smooth the data, then smooth the squared residuals."""
    y = Response.of(y)
    mean = local_fit(design.mean_smoother, y)
    squares = squared_residuals(design, y, mean.fitted, mean.isolated)
    return _in_one_pass(mean, local_variance_fit(design, squares))


def npar3(
    design: Design, y: Response | ArrayLike, uncorrected: Estimate[Smooth, Smooth] | None = None
) -> Estimate[Smooth, "Corrected"]:
    """NPAR3: NPAR2 with the bias correction of Ruppert, Wand, Holst and Hössjer (1997).

    With constant variance E eᵢ² = σ²(1 + Δᵢ), where Δ = diag(S₁S₁' − 2S₁).
    """
    uncorrected = uncorrected or npar2(design, y)
    mean, variance = uncorrected.mean, uncorrected.variance
    kept = 1 + mean.variance(mean.smoother.points) - 2 * mean.leverage
    kept = np.maximum(kept, (1 - mean.leverage) ** 2)  # true exactly; binning can undercut it
    kept = np.where(mean.isolated | design.remote, 1, kept)  # those squares were replaced
    divisor = variance.smoother.smooth(kept, variance.choice, positive=True)
    return _in_one_pass(
        mean, Corrected(variance.smoother, variance.y, variance.choice, True, divisor=divisor)
    )


@dataclass(frozen=True, kw_only=True)
class Corrected(Smooth):
    """S₂e² / (1 + S₂Δ)."""

    divisor: Smooth

    def __call__(self, at: Regressors | ArrayLike) -> Array:
        return super().__call__(at) / self.divisor(at)


def _in_one_pass(mean: Smooth, variance: C) -> Estimate[Smooth, C]:
    batch = mean.choice.shape
    return Estimate(mean, variance, np.ones(batch, dtype=bool), np.ones(batch, dtype=int))
