"""Model robust regression: MRR1 (3.1), MRR2 (3.2), MMRR (§3.2) and VMRR (3.5)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dmrr_lib.design import Design
from dmrr_lib.mixing import Oracle, Rule, leave_one_out_projection, odds, projection
from dmrr_lib.model import Array, Regressors, Response
from dmrr_lib.parametric import Linear, ewls, gamma_regression
from dmrr_lib.press import local_fit, local_variance_fit
from dmrr_lib.smoother import Choice, Smooth


@dataclass(frozen=True)
class Mixture(ABC):
    """A parametric fit and a local one, joined by λ."""

    parametric: Linear
    local: Smooth
    unclipped_mixing: Array

    @abstractmethod
    def join(self, parametric: Array, local: Array) -> Array: ...

    def __call__(self, at: Regressors) -> Array:
        return self.join(self.parametric(at), self.local(at))

    @property
    def fitted(self) -> Array:
        return self.join(self.parametric.fitted, self.local.fitted)

    @property
    def mixing(self) -> Array:
        return np.clip(self.unclipped_mixing, 0, 1)

    @property
    def coefficients(self) -> Array:
        return self.parametric.coefficients

    @property
    def bandwidth(self) -> Array:
        return self.local.bandwidth


class Blend(Mixture):
    """MRR1: (1 − λ) parametric + λ local, both fitted to the data."""

    def join(self, parametric: Array, local: Array) -> Array:
        share = self.mixing[..., None]
        return (1 - share) * parametric + share * local

    @property
    def degrees_of_freedom(self) -> Array:
        parts = self.parametric.degrees_of_freedom, self.local.degrees_of_freedom
        return self.join(parts[0][..., None], parts[1][..., None])[..., 0]


class Repair(Mixture):
    """MRR2: parametric + λ local, the local fit being to the parametric fit's residuals."""

    def join(self, parametric: Array, local: Array) -> Array:
        return parametric + self.mixing[..., None] * local

    def smoothed_columns(self, at: Regressors | Array) -> Array:
        """H^(LLR) X, (..., m, p): the part of the parametric model that the smoother repeats."""
        local, X = self.local, self.parametric.matrix
        columns = np.broadcast_to(X.T, (*local.choice.shape, *X.T.shape))
        return local.smoother.smooth(columns, local.choice[..., None])(at).swapaxes(-1, -2)

    @property
    def leverage(self) -> Array:
        """The diagonal of H^(EWLS) + λ H^(LLR) (I − H^(EWLS))."""
        fit = self.parametric
        smoothed = self.smoothed_columns(self.local.smoother.points)
        overlap = np.sum((smoothed @ fit.covariance) * fit.matrix, axis=-1) / fit.variances
        return self.join(fit.leverage, self.local.leverage - overlap)

    @property
    def degrees_of_freedom(self) -> Array:
        return self.leverage @ self.parametric.counts


def mrr1(design: Design, y: Response | ArrayLike, mixing: Rule = "printed") -> Blend:
    """(3.1): mix the OLS fit with a local linear fit to the same data."""
    y = Response.of(y)
    parametric = ewls(design.mean.matrix, y.value, counts=design.counts)
    local = local_fit(design.mean_smoother, y)
    return Blend(parametric, local, _mixing(mixing, y, parametric, local, replaces=True))


def mrr2(design: Design, y: Response | ArrayLike, mixing: Rule = "printed") -> Repair:
    """(3.2): add a share of the smoothed residuals to the OLS fit. It is MMRR with V = I."""
    return mmrr(design, y, None, mixing)


def mmrr(
    design: Design,
    y: Response | ArrayLike,
    variances: Array | None,
    mixing: Rule = "printed",
    choice: Choice | None = None,
) -> Repair:
    """The robust mean, given the variances. `choice` reuses an earlier bandwidth."""
    y = Response.of(y)
    parametric = ewls(design.mean.matrix, y.value, variances, design.counts)  # step 2
    local = local_fit(design.mean_smoother, y - parametric.fitted, choice)  # step 3
    share = _mixing(mixing, y, parametric, local, replaces=False)
    return Repair(parametric, local, share)  # step 4


def vmrr(
    design: Design,
    squares: Response | ArrayLike,
    mixing: Rule = "leave-one-out",
    choice: Choice | None = None,
    start: Array | None = None,
) -> Blend:
    """The robust variance, given squared residuals. `start` is a guess at θ, to save time."""
    squares = Response.of(squares)
    Z = design.variance.matrix
    parametric = gamma_regression(Z, squares.value, design.counts, start)  # step 6
    local = local_variance_fit(design, squares, choice)  # step 7
    share = _mixing(mixing, squares, parametric, local, replaces=True)
    return Blend(parametric, local, share)  # step 8


def _mixing(rule: Rule, y: Response, parametric: Linear, local: Smooth, replaces: bool) -> Array:
    """λ before clipping. The local fit `replaces` the parametric one in MRR1, and adds in MRR2."""
    if not isinstance(rule, str | Oracle):
        return np.full(y.value.shape[:-1], float(rule))
    base, counts = parametric.fitted, parametric.counts
    repair, shortfall = local.fitted - replaces * base, y - base
    if isinstance(rule, Oracle):
        return projection(repair, rule.truth - base, counts)
    if rule == "printed":
        return projection(repair, shortfall.value, counts)
    if rule != "leave-one-out":
        raise ValueError(f"λ must be a number, 'printed' or 'leave-one-out', not {rule!r}")

    # For the gamma regression this shortcut is the first-order approximation to a refit.
    local_odds = odds(local.leverage)
    base_odds = odds(parametric.leverage) if replaces else np.zeros(1)
    left_out = repair - local_odds * (local.y - local.fitted) + base_odds * shortfall.value
    judged = ~local.isolated
    return leave_one_out_projection(
        judged * repair, judged * left_out, shortfall, judged * (local_odds - base_odds), counts
    )
