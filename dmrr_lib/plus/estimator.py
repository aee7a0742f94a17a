"""The loop of §3.4, with an average over models in place of MMRR and of VMRR."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from dmrr_lib.design import Design
from dmrr_lib.model import Array, Estimate, Regressors, Response
from dmrr_lib.plus.curves import Average, LogAverage
from dmrr_lib.plus.features import END, KINK, PEAK, STEP, WAVE, grid
from dmrr_lib.plus.mean import fit_mean
from dmrr_lib.plus.posterior import Candidates, Posterior
from dmrr_lib.plus.smooth import priors
from dmrr_lib.plus.variance import NORMAL, TAILS, fit_variance
from dmrr_lib.residuals import squared_residuals

MEAN_FEATURES = (PEAK, 28, 4), (STEP, 16, 3), (KINK, 10, 2), (WAVE, 4, 28), (END, 2, 6)
VARIANCE_FEATURES = (PEAK, 12, 3), (STEP, 10, 2)
MOST_TERMS = 320
MOST_NUMBERS = 6_000_000  # in a matrix of rows by terms or by features
ROUNDS = 10
SETTLED = 0.7  # root mean square change in the log variance
STRAIGHT_ODDS = 3
STUDENT_ROWS = 5000
SKEWED = 3


def dmrr_plus(
    design: Design,
    y: Response | ArrayLike,
    lambda_mean: float | None = None,
    lambda_variance: float | None = None,
) -> Estimate[Average, LogAverage]:
    """Fit y of shape (..., n). A given λ fixes that curve's probability of lack of fit."""
    y, counts = Response.of(y), design.counts
    n, batch = counts.sum(), y.value.shape[:-1]
    b_mean, b_variance = design.bandwidth_mean, design.bandwidth_variance

    @cache
    def for_mean(doublings: int) -> Candidates:
        size = min(5 * n**0.4, 64) * 2**doublings
        return _candidates(design.mean, size, MOST_TERMS, 2, b_mean, MEAN_FEATURES)

    size = min(6 + 2 * n**0.3, 48)
    for_variance = _candidates(design.variance, size, 64, 1, b_variance, VARIANCE_FEATURES)
    fits = [
        _fit(design, y[replicate], for_mean, for_variance, lambda_mean, lambda_variance)
        for replicate in np.ndindex(batch)
    ]
    means, variances, *numbers = zip(*fits)
    mean_df, variance_df, settled, rounds = (np.reshape(number, batch) for number in numbers)
    variance = LogAverage([*variances], counts, np.ones(len(counts)), variance_df, b_variance)
    mean = Average([*means], counts, variance.fitted, mean_df, b_mean)
    return Estimate(mean, variance, settled, rounds)


def _fit(
    design: Design,
    y: Response,
    for_mean: Callable[[int], Candidates],
    for_variance: Candidates,
    lambda_mean: float | None,
    lambda_variance: float | None,
) -> tuple[Posterior, Posterior, float, float, bool, int]:
    counts = design.counts
    target, log_variance, doublings = y, np.zeros(len(counts)), 0
    student = counts.max() == 1 and len(counts) <= STUDENT_ROWS
    levels = np.unique(y.value)
    discrete = 1 < len(levels) <= len(counts) / 2
    rounding = (
        np.diff(levels).min() ** 2 / 12 / counts if discrete else 0
    )  # no less noise than this

    for rounds in range(1, ROUNDS + 1):
        # Until the variance is roughly known, noise could pass for a feature.
        among = for_mean(doublings) if rounds > 1 else for_mean(doublings).featureless()
        mean, leverage = fit_mean(among, target, counts, np.exp(log_variance), lambda_mean)

        # The mean's fit absorbs part of each square, as in restricted maximum likelihood.
        squares = squared_residuals(design, y, mean.fitted)
        dof = counts - np.where(design.remote, 0, np.minimum(leverage, 0.9))
        unbiased = np.maximum(squares.value * counts / dof, rounding)
        start = log_variance if rounds > 1 else np.log(unbiased + 0.05 * unbiased.mean()) + 0.8
        if rounds > 1 and not student:  # quasi-likelihood: heavy tails make squares worth less
            excess = (squares.scatter + (squares.value - np.exp(start)) ** 2) * np.exp(-2 * start)
            dof /= max(np.average(excess, weights=counts) / 2, 1)
        variance, nu = fit_variance(
            for_variance if rounds > 1 else for_variance.featureless(),
            unbiased,
            dof,
            start,
            TAILS if student else {NORMAL: 1},
            lambda_variance,
        )
        change = np.sqrt(np.average((variance.fitted - log_variance) ** 2, weights=counts))
        log_variance = variance.fitted if rounds < 6 else (variance.fitted + log_variance) / 2

        sd = np.exp(log_variance / 2)
        z = (y.value - mean.fitted) / sd * np.sqrt(counts)
        outlying, skewness = _outlying_part(z, nu, among) if nu < NORMAL else (0 * z, 0)
        target = y - sd * outlying / max(skewness, 1) ** 2
        skewed = skewness > SKEWED
        student = student and not skewed
        grow = lambda_mean != 0 and _needs_more_terms(among, z, leverage.sum())
        grow = grow and len(for_mean(doublings + 1).orders) > len(among.orders)
        doublings += grow
        if settled := bool(rounds > 1 and change < SETTLED and not grow and not skewed):
            break

    mean, leverage = fit_mean(for_mean(doublings), target, counts, sd**2, lambda_mean)
    if lambda_mean is None:
        mean = _straighten(mean)
    variance_df = float(variance.uncertainty @ dof) / 2 * nu / (nu + 3)
    return mean, variance, leverage.sum(), variance_df, settled, rounds


def _candidates(
    rows: Regressors,
    size: float,
    most: int,
    usual_degree: int,
    bandwidth: float | None,
    shapes: tuple[tuple[int, int, int], ...],
) -> Candidates:
    n, d = rows.points.shape
    size = max(size * d**0.75, 4 / (bandwidth or np.inf))
    size = min(size, most, 2 * MOST_NUMBERS / n)
    orders, roots = priors(4 * round(size / 4), d, usual_degree, bandwidth)
    cells = grid(d, *shapes)
    if bandwidth or n * len(cells) > MOST_NUMBERS:
        cells = cells[:0]
    return Candidates.of(rows, orders, roots, cells)


def _needs_more_terms(among: Candidates, z: Array, df: float) -> bool:
    """Whether the fit uses up its terms, or leaves neighbouring residuals alike."""
    if df - among.rows.matrix.shape[1] > 0.5 * len(among.orders):
        return len(among.orders) < len(z)
    if among.u.shape[1] > 1:
        return False
    _, level, ties = np.unique(among.u[:, 0], return_inverse=True, return_counts=True)
    z = np.bincount(level, z) / np.sqrt(ties)
    products = z[1:] * z[:-1]
    return bool(products.sum() > 3 * np.linalg.norm(products))


def _outlying_part(z: Array, nu: float, among: Candidates) -> tuple[Array, float]:
    """What to take off each standardised residual for one scoring step under Student's t.

    That would bias the mean if the errors were skewed. Skewness shows as a trend in the part
    taken off, so this also returns the trend's size, which is near or below 1 under symmetry.
    """
    u = z**2 * nu / (nu - 2)
    part = z - z / (nu + u) / max(np.mean((nu - u) / (nu + u) ** 2), 0.5 / nu)
    low = among.smooth[:, among.orders.sum(axis=1) <= 2]
    trend = low @ np.linalg.lstsq(low, part)[0]
    return part, float(trend @ trend) / (1.5 * low.shape[1] * float(np.mean(part**2)))


def _straighten(mean: Posterior) -> Posterior:
    """Shrink the parametric part towards a straight line, if the data cannot tell it from one."""
    X, points = mean.rows.matrix, mean.rows.points
    p, line = X.shape[1], np.column_stack([np.ones(len(X)), points])
    Q, R = np.linalg.qr(X)
    _, sizes, directions = np.linalg.svd(
        Q - line @ np.linalg.lstsq(line, Q)[0], full_matrices=False
    )
    bends = directions[sizes > 1e-6] @ R
    z = np.linalg.pinv(bends @ mean.root[:p, :p]) @ bends @ mean.centre[:p]
    odds = STRAIGHT_ODDS * np.exp(-0.425 * z @ z)
    mean = replace(mean, centre=mean.centre - odds / (1 + odds) * mean.root[:, :p] @ z)
    return replace(mean, fitted=mean(mean.rows))
