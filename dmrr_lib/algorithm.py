"""The ten steps of dual model robust regression (§3.4)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dmrr_lib.design import Design
from dmrr_lib.mixing import Rule
from dmrr_lib.model import Array, Estimate, Response
from dmrr_lib.residuals import squared_residuals
from dmrr_lib.robust import Blend, Repair, mmrr, vmrr

TOLERANCE = 1e-3  # of the noise's standard deviation
SEARCHES = 3
UNDAMPED = 8


def dmrr(
    design: Design,
    y: Response | ArrayLike,
    lambda_mean: Rule = "printed",
    lambda_variance: Rule = "leave-one-out",
    max_iterations: int = 200,
    searches: int = SEARCHES,
) -> Estimate[Repair, Blend]:
    """Fit the mean and the variance in turn, until the mean's parameters settle.

    Bandwidths are searched for in the first `searches` iterations and then kept, because a
    search can hop between two candidates for ever. Each replicate stops on its own, so its
    result does not depend on the others.
    """
    y = Response.of(y)
    batch = y.value.shape[:-1]
    V = np.ones_like(y.value)  # step 1
    b_mean, b_variance = np.zeros(batch, dtype=np.intp), np.zeros(batch, dtype=np.intp)
    theta = np.zeros((*batch, design.variance.matrix.shape[1]))

    def cycle(these: Any, search: bool = False, first: bool = False) -> tuple[Repair, Blend]:
        choices = (None, None) if search else (b_mean[these], b_variance[these])
        mean = mmrr(design, y[these], V[these], lambda_mean, choices[0])  # steps 2 to 4
        squares = squared_residuals(design, y[these], mean.fitted, mean.local.isolated)  # step 5
        start = None if first else theta[these]
        return mean, vmrr(design, squares, lambda_variance, choices[1], start)  # steps 6 to 8

    moving, iterations = np.ones(batch, dtype=bool), np.zeros(batch, dtype=int)
    previous = np.full_like(V, np.inf)
    for iteration in range(1, max_iterations + 1):
        these = moving.copy()
        mean, variance = cycle(these, search=iteration <= max(searches, 1), first=iteration == 1)
        b_mean[these], b_variance[these] = mean.local.choice, variance.local.choice
        theta[these], iterations[these] = variance.coefficients, iteration

        line, new_V = mean.parametric.fitted, variance.fitted
        moving[these] = still = has_moved(line, previous[these], new_V, TOLERANCE)  # step 10
        if not still.any() or iteration == max_iterations:
            break
        previous[these] = line
        if iteration > UNDAMPED:  # going half way calms a loop that overshoots
            new_V = np.sqrt(new_V * V[these])
        V[moving] = new_V[still]  # step 9
    return Estimate(*cycle(...), converged=~moving, iterations=iterations)


def has_moved(fitted: Array, previous: Array, variances: Array, tolerance: float) -> Any:
    """Whether Xβ moved by more than `tolerance` standard deviations: a test free of units."""
    return np.mean((fitted - previous) ** 2 / variances, axis=-1) > tolerance**2
