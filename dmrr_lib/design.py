"""The rows that a model is fitted on, with their smoothers built once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmrr_lib.model import Array, Regressors
from dmrr_lib.parametric import ewls
from dmrr_lib.smoother import Smoother


@dataclass(frozen=True)
class Design:
    """The regressors of the mean and of the variance."""

    mean: Regressors
    variance: Regressors
    counts: Array  # (n,): observations behind each row; all 1 unless the data were pooled
    cell_width: float = 0.0  # how far apart pooled observations can lie
    bandwidth_mean: float | None = None  # None: chosen from the data
    bandwidth_variance: float | None = None
    # The mean's bandwidth search starts at one design spacing and the variance's at this many:
    # a kernel one spacing wide would estimate a variance from two or three squares.
    variance_search_start: float = 2

    @classmethod
    def polynomial(cls, x: ArrayLike, mean: int = 2, variance: int = 1) -> "Design":
        """The paper's one-regressor model: polynomials in x, scaled to [0, 1]."""
        x = np.asarray(x, dtype=float)
        t = (x - x.min()) / np.ptp(x)
        return cls(
            Regressors.polynomial(t, mean), Regressors.polynomial(t, variance), np.ones(len(t))
        )

    @cached_property
    def mean_smoother(self) -> Smoother:
        return Smoother(self.mean.points, self.bandwidth_mean, self.counts, self.cell_width)

    @cached_property
    def variance_smoother(self) -> Smoother:
        same_points = np.array_equal(self.mean.points, self.variance.points)
        if same_points and self.bandwidth_mean == self.bandwidth_variance:
            return self.mean_smoother
        return Smoother(self.variance.points, self.bandwidth_variance, self.counts, self.cell_width)

    @cached_property
    def remote(self) -> NDArray[np.bool_]:
        """Rows so far out that one of the parametric models is free to pass through them."""
        remote = np.zeros(len(self.counts), dtype=bool)
        for matrix in (self.mean.matrix, self.variance.matrix):
            leverage = ewls(matrix, self.counts, counts=self.counts).leverage  # any y would do
            typical = matrix.shape[1] / self.counts.sum()
            remote |= leverage > np.clip(4 * typical, 0.7, 0.99)
        return remote
