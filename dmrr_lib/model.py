"""The dual model of §2: what every estimator is given, and what it returns.

    y = h(x) + g(z)^½ ε,    h(x) = x'β + f(x),    g(z) = exp(z'θ) + l(z)

Responses have shape (..., n). Leading axes are replicates that share one design.
"""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Regressors:
    """Some rows as one curve sees them."""

    matrix: Array  # (n, p): X or Z, for the parametric model
    points: Array  # (n, d): each column scaled to [0, 1], for the smoother

    @classmethod
    def polynomial(cls, t: ArrayLike, degree: int) -> "Regressors":
        """Rows (1, t, t², ...) for a single regressor t that is already scaled to [0, 1]."""
        t = np.asarray(t, dtype=float)
        return cls(np.vander(t, degree + 1, increasing=True).astype(float), t[:, None])


@dataclass(frozen=True)
class Response:
    """The responses at each row of a design.

    A row is usually one observation, and then `value` says it all. In a large data set a row
    pools its near neighbours: `value` is their average, and the central moments keep what the
    average loses.
    """

    value: Array  # (..., n)
    scatter: Array | float = 0.0  # second central moment within each row
    third: Array | float = 0.0
    fourth: Array | float = 0.0

    @classmethod
    def of(cls, y: "Response | ArrayLike") -> "Response":
        return y if isinstance(y, Response) else cls(np.asarray(y, dtype=float))

    def __getitem__(self, replicates: Any) -> "Response":
        moments = (self.scatter, self.third, self.fourth)
        return Response(
            self.value[replicates],
            *(m[replicates] if isinstance(m, np.ndarray) else m for m in moments),
        )

    def __sub__(self, fitted: Array) -> "Response":
        return Response(self.value - fitted, self.scatter, self.third, self.fourth)

    def squared(self) -> "Response":
        """The average of the squares in each row, and their scatter."""
        e, scatter = self.value, self.scatter
        if not np.any(scatter):
            return Response(e**2)
        return Response(
            e**2 + scatter, 4 * e**2 * scatter + 4 * e * self.third + self.fourth - scatter**2
        )


class Curve(Protocol):
    """An estimate of the mean or of the variance. Numbers have one entry per replicate."""

    @property
    def fitted(self) -> Array:
        """Values at the design's rows, (..., n)."""

    @property
    def coefficients(self) -> Array | None:
        """β or θ, (..., p); None without a parametric part."""

    @property
    def mixing(self) -> Array:
        """λ: 0 for a purely parametric curve, 1 for a purely local one."""

    @property
    def bandwidth(self) -> Array | None:
        """b, as a share of each regressor's range; None without a smoother."""

    @property
    def degrees_of_freedom(self) -> Array:
        """The trace of the hat matrix."""

    def __call__(self, at: Regressors) -> Array:
        """Values at m new rows, (..., m)."""


Mean = TypeVar("Mean", bound=Curve, covariant=True)
Variance = TypeVar("Variance", bound=Curve, covariant=True)


@dataclass(frozen=True)
class Estimate(Generic[Mean, Variance]):
    """A mean and a variance, fitted together."""

    mean: Mean
    variance: Variance
    converged: NDArray[np.bool_]
    iterations: NDArray[np.int_]
