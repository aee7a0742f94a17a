"""Local linear smoothing (§3.2) over a grid of candidate bandwidths."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmrr_lib.local_linear import LocalLinear
from dmrr_lib.model import Array, Regressors

Choice: TypeAlias = NDArray[np.intp]  # for each replicate, an index into `Smoother.bandwidths`

CANDIDATES = 30
LARGEST_STEP = 1.25  # between neighbouring candidates; a long range gets more of them
CELLS_PER_BANDWIDTH = 4  # pooled rows cannot resolve a narrower kernel
POSITIVE_FLOOR = 0.1  # a smoothed variance is at least this share of the local average


def candidate_bandwidths(points: Array, counts: Array, cell_width: float = 0.0) -> Array:
    """Log-spaced values from the design's spacing, 1/(n − 1) when it is even, up to 1."""
    if cell_width:
        steps = np.log(CELLS_PER_BANDWIDTH * cell_width) / -np.log(LARGEST_STEP)
        return LARGEST_STEP ** np.arange(-max(np.floor(steps), 0), 1)
    if points.shape[1] == 1:
        gaps = np.diff(np.unique(points))
        distinct, spacing = len(gaps) + 1, np.median(gaps)
    else:
        distinct = len(np.unique(points, axis=0))
        spacing = distinct ** (-1 / points.shape[1])
    # Replicates can support a curve that passes through the average at each x.
    smallest = max(spacing * max(distinct / counts.sum(), 0.3), 1e-10)
    steps = np.ceil(np.log(smallest) / -np.log(LARGEST_STEP))
    if steps < CANDIDATES and points.shape[1] == 1:
        return np.geomspace(smallest, 1, CANDIDATES)
    return LARGEST_STEP ** np.arange(-steps, 1)


class Smoother:
    """Everything about smoothing on one design that does not depend on the responses.

    >>> t = np.linspace(0, 1, 11)
    >>> Smoother(t, bandwidths=0.2).smooth(3 * t).fitted[[0, 5, 10]].round(6) + 0
    array([0. , 1.5, 3. ])
    """

    def __init__(
        self,
        points: ArrayLike,
        bandwidths: ArrayLike | None = None,
        counts: Array | None = None,
        cell_width: float = 0.0,
    ) -> None:
        self.points = _as_points(points)
        self.counts = np.ones(len(self.points)) if counts is None else counts
        if bandwidths is None:
            bandwidths = candidate_bandwidths(self.points, self.counts, cell_width)
        self.bandwidths = np.atleast_1d(np.asarray(bandwidths, dtype=float))
        self._built: dict[tuple[int, bytes], LocalLinear] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Smoother, (self.points, self.bandwidths, self.counts)  # leave the weights behind

    @cached_property
    def every_bandwidth(self) -> LocalLinear:
        return LocalLinear(self.points, self.counts, self.points, self.bandwidths)

    @cached_property
    def isolated(self) -> NDArray[np.bool_]:
        """(B, n): points with too few neighbours to be predicted when left out.

        No point of an even design is isolated: at b = the spacing, an end point's neighbours
        weigh e⁻¹ + e⁻⁴ + ... = 0.39 and its leverage is 0.985.
        """
        return (self.every_bandwidth.mass < 1.35) | (self.every_bandwidth.leverage > 0.99)

    def smooth(self, y: ArrayLike, choice: ArrayLike = 0, positive: bool = False) -> "Smooth":
        """Smooth y (..., n) with the chosen candidate; `positive` suits squared residuals."""
        y = np.asarray(y, dtype=float)
        return Smooth(self, y, np.broadcast_to(np.asarray(choice), y.shape[:-1]), positive)

    def apply(
        self, action: Callable[[LocalLinear, Array], Array], y: Array, choice: Choice, at: Array
    ) -> Array:
        """action(H, y) at new points, each replicate with the H of its own bandwidth."""
        result = np.empty((*choice.shape, len(at)))
        for index in np.unique(choice):
            chosen = choice == index
            result[chosen] = action(self._one_bandwidth(index, at), y[chosen])[:, 0]
        return result

    def _one_bandwidth(self, index: int, at: Array) -> LocalLinear:
        def build() -> LocalLinear:
            return LocalLinear(self.points, self.counts, at, self.bandwidths[index : index + 1])

        if at is not self.points and len(at) > 1000:
            return build()
        # A study comes back to the same targets thousands of times.
        key = index, b"" if at is self.points else at.tobytes()
        if len(self._built) > 2 * CANDIDATES:
            self._built = {}
        built = self._built  # another thread may replace it
        return built.get(key) or built.setdefault(key, build())


@dataclass(frozen=True)
class Smooth:
    """A local linear fit, H y."""

    smoother: Smoother
    y: Array
    choice: Choice
    positive: bool = False
    coefficients = None

    def __call__(self, at: Regressors | ArrayLike) -> Array:
        floor = POSITIVE_FLOOR if self.positive else None
        return self.smoother.apply(lambda H, y: H(y, floor), self.y, self.choice, _as_points(at))

    def variance(self, at: Regressors | ArrayLike, variances: Array | float = 1.0) -> Array:
        """The fit's own variance, Σⱼ hᵢⱼ² σⱼ², when the responses have these variances."""
        variances = np.broadcast_to(variances, self.y.shape)
        return self.smoother.apply(LocalLinear.variance, variances, self.choice, _as_points(at))

    @cached_property
    def fitted(self) -> Array:
        return self(self.smoother.points)

    @property
    def mixing(self) -> Array:
        return np.ones(self.choice.shape)

    @property
    def bandwidth(self) -> Array:
        return self.smoother.bandwidths[self.choice]

    @property
    def leverage(self) -> Array:
        return self.smoother.every_bandwidth.leverage[self.choice]

    @property
    def isolated(self) -> NDArray[np.bool_]:
        return self.smoother.isolated[self.choice]

    @property
    def degrees_of_freedom(self) -> Array:
        return self.leverage @ self.smoother.counts


def _as_points(at: Regressors | ArrayLike) -> Array:
    points = at.points if isinstance(at, Regressors) else np.asarray(at, dtype=float)
    return points if points.ndim == 2 else points.reshape(-1, 1)
