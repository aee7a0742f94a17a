"""The parametric fits: weighted least squares for the mean, gamma regression for the variance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dmrr_lib.model import Array, Regressors

NEWTON_STEPS = 200
CEILING = 100  # a fitted variance is at most this many times the largest squared residual


@dataclass(frozen=True)
class Linear:
    """A least-squares fit, x'β."""

    coefficients: Array
    matrix: Array
    counts: Array
    variances: Array  # (..., n) or (n,): the diagonal of V
    bandwidth = None

    def __call__(self, at: Regressors) -> Array:
        return self.coefficients @ at.matrix.T

    @property
    def fitted(self) -> Array:
        return self.coefficients @ self.matrix.T

    @property
    def mixing(self) -> Array:
        return np.zeros(self.coefficients.shape[:-1])

    @property
    def degrees_of_freedom(self) -> Array:
        return self.mixing + self.matrix.shape[1]

    @property
    def covariance(self) -> Array:
        """(X'V⁻¹X)⁻¹."""
        return np.asarray(np.linalg.inv(_gram(self.matrix, self.counts / self.variances)))

    @property
    def leverage(self) -> Array:
        """The diagonal of X (X'V⁻¹X)⁻¹ X'V⁻¹."""
        spread: Array = np.sum((self.matrix @ self.covariance) * self.matrix, axis=-1)
        return spread / self.variances


@dataclass(frozen=True)
class LogLinear(Linear):
    """A gamma regression, exp(z'θ). With the log link its working weights are all equal."""

    log_ceiling: Array

    def __call__(self, at: Regressors) -> Array:
        return np.exp(np.minimum(super().__call__(at), self.log_ceiling))

    @property
    def fitted(self) -> Array:
        return np.exp(np.minimum(super().fitted, self.log_ceiling))


def ewls(
    X: Array, y: ArrayLike, variances: Array | None = None, counts: Array | None = None
) -> Linear:
    """β = (X'V⁻¹X)⁻¹ X'V⁻¹ y for y of shape (..., n). Without `variances` this is OLS.

    >>> X = np.array([[1.0, 0], [1, 1], [1, 2]])
    >>> ewls(X, [1, 3, 5]).coefficients.round(6)
    array([1., 2.])
    """
    counts = np.ones(len(X)) if counts is None else counts
    variances = np.ones(len(X)) if variances is None else variances
    weights = counts / variances
    return Linear(_solve(X, weights, (weights * np.asarray(y)) @ X), X, counts, variances)


def gamma_regression(
    Z: Array, squares: ArrayLike, counts: Array | None = None, start: Array | None = None
) -> LogLinear:
    """The θ at which iteration (3.3) comes to rest, for squared residuals of shape (..., n).

    (3.3) steps with the expected information, Z'Z. The observed information leads to the same
    θ in far fewer steps.
    """
    squares = np.asarray(squares, dtype=float)
    counts = np.ones(len(Z)) if counts is None else counts
    if start is None:
        level = np.log(squares @ counts / counts.sum())
        start = np.multiply.outer(level, ewls(Z, np.ones(len(Z))).coefficients)
    theta = start.reshape(-1, Z.shape[1]).copy()
    weighted = (counts * squares).reshape(-1, len(Z))

    moving = np.arange(len(theta))
    for _ in range(NEWTON_STEPS):
        ratio = weighted[moving] * np.exp(-theta[moving] @ Z.T)
        step = _solve(Z, ratio, (ratio - counts) @ Z)
        # Long steps are shortened just enough to guarantee that the likelihood rises.
        length = np.abs(step @ Z.T).max(axis=1, keepdims=True)
        theta[moving] += step * np.where(length > 1, np.log1p(length) / np.maximum(length, 1), 1)
        moving = moving[length[:, 0] > 1e-4]  # the next step would be about 1e-8
        if not moving.size:
            break
    log_ceiling = np.log(CEILING * squares.max(axis=-1, keepdims=True))
    return LogLinear(theta.reshape(start.shape), Z, counts, np.ones(len(Z)), log_ceiling)


def _gram(X: Array, weights: Array) -> Array:
    """X'WX for weights of shape (..., n), as one matrix product."""
    if weights.size == len(X):
        return (X.T * weights[..., None, :]) @ X
    products = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    return (weights @ products).reshape(*weights.shape[:-1], X.shape[1], X.shape[1])


def _solve(X: Array, weights: Array, right: Array) -> Array:
    """(X'WX)⁻¹ right. The diagonal is raised in its last digit so that the solve cannot fail."""
    gram = _gram(X, weights) * (1 + 1e-15 * np.eye(X.shape[1]))
    return np.asarray(np.linalg.solve(gram, right[..., None])[..., 0])
