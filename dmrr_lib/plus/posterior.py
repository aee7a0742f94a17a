"""What one curve may be, and what it probably is once the data are seen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmrr_lib.model import Array, Regressors
from dmrr_lib.plus import features
from dmrr_lib.plus.smooth import Axis, chebyshev, stretch

BLOCK = 8192  # new rows evaluated at a time


@dataclass(frozen=True)
class Candidates:
    """The ways in which a curve may depart from its parametric model."""

    rows: Regressors
    axes: list[Axis]
    orders: NDArray[np.int_]
    roots: Array  # (priors, terms, terms)
    u: Array  # the rows on the stretched axes
    smooth: Array  # (n, terms)
    cells: Array
    curves: Array  # (n, cells)

    @classmethod
    def of(
        cls, rows: Regressors, orders: NDArray[np.int_], roots: Array, cells: Array
    ) -> "Candidates":
        axes = [*map(Axis.of, rows.points.T)]
        u = stretch(axes, rows.points)
        curves = features.evaluate(cells, u)
        return cls(rows, axes, orders, roots, u, chebyshev(u, orders), cells, curves)

    def featureless(self) -> "Candidates":
        return replace(self, cells=self.cells[:0], curves=self.curves[:, :0])


def weigh(evidence: Array, parametric: int, mixing: float | None) -> Array:
    """Each model's probability. `mixing` fixes the sum of all but the first, parametric, few."""
    if mixing is None:
        return features.probabilities(evidence)
    without, with_lack = map(features.probabilities, np.split(evidence, [parametric]))
    return np.r_[(1 - mixing) * without, mixing * with_lack]


@dataclass(frozen=True)
class Posterior:
    """The mean and covariance of the coefficients of (parametric, smooth, feature) terms."""

    rows: Regressors
    axes: list[Axis]
    orders: NDArray[np.int_]
    cells: Array
    centre: Array
    root: Array  # lower triangular; root @ root.T is the covariance
    fitted: Array
    uncertainty: Array  # the posterior variance at each row
    mixing: float
    ceiling: float = np.inf

    @classmethod
    def of(
        cls, among: Candidates, cells: Array, centre: Array, root: Array, mixing: float
    ) -> "Posterior":
        root = np.asarray(np.linalg.qr(root.T, mode="r")).T
        terms = np.hstack([among.rows.matrix, among.smooth, features.evaluate(cells, among.u)])
        spread = terms @ root
        fitted, uncertainty = terms @ centre, np.vecdot(spread, spread)
        return cls(
            among.rows, among.axes, among.orders, cells, centre, root, fitted, uncertainty, mixing
        )

    def __call__(self, at: Regressors, uncertainty: bool = False) -> Array:
        """The posterior mean at new rows, or its variance."""
        p = at.matrix.shape[1]
        u = stretch(self.axes, at.points)
        if u.shape[1] == 1 and len(u) > 2 * BLOCK:
            place = np.clip(u[:, 0], 0, 1) * (2 * BLOCK)
            below = np.minimum(place.astype(np.intp), 2 * BLOCK - 1)
            table = self._table[1:] if uncertainty else self._table[:1]
            low, high = table.take(below, axis=1), table.take(below + 1, axis=1)
            lack = low + (place - below) * (high - low)
        else:
            lack = self._lack_of_fit(u, uncertainty)
        if not uncertainty:
            return np.minimum(at.matrix @ self.centre[:p] + lack[0], self.ceiling)
        return np.sum((self.root[:p, :p].T @ at.matrix.T + lack[:p]) ** 2, axis=0) + lack[p]

    def _lack_of_fit(self, u: Array, uncertainty: bool) -> Array:
        """Its value; or the p parts of its error shared with x'β, and the variance of the rest."""
        p, parts = self.rows.matrix.shape[1], []
        for block in np.array_split(u, len(u) // BLOCK + 1):
            terms = np.hstack([chebyshev(block, self.orders), features.evaluate(self.cells, block)])
            if uncertainty:
                shared, own = np.hsplit(terms @ self.root[p:], [p])
                parts.append(np.vstack([shared.T, np.vecdot(own, own)]))
            else:
                parts.append(self.centre[None, p:] @ terms.T)
        return np.hstack(parts)

    @cached_property
    def _table(self) -> Array:
        u = np.linspace(0, 1, 2 * BLOCK + 1)[:, None]
        return np.vstack([self._lack_of_fit(u, False), self._lack_of_fit(u, True)])
