"""Choosing the bandwidth by penalised cross-validation (§5.1)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dmrr_lib.design import Design
from dmrr_lib.model import Array, Response
from dmrr_lib.parametric import ewls
from dmrr_lib.smoother import Choice, Smooth, Smoother

CHUNK = 100_000  # fitted values scored at a time: small enough to stay in the processor's cache


@dataclass(frozen=True)
class Criteria:
    """PRESS and its penalised forms at each of a smoother's B bandwidths, (..., B)."""

    press: Array
    sse: Array
    sse_max: Array  # of the least-squares line, which is the limit b → ∞
    trace: Array
    n: float
    k: int

    @property
    def press_star(self) -> Array:
        """Penalises small bandwidths, whose trace is large."""
        return self._over(self.n - self.trace)

    @property
    def press_double_star(self) -> Array:
        """Also penalises large bandwidths, which fit no better than a line."""
        gain = 1 - self.sse / np.maximum(self.sse_max, np.finfo(float).tiny)
        return self._over(self.n - self.trace + (self.n - self.k - 1) * gain)

    def _over(self, denominator: Array) -> Array:
        never = np.full_like(self.press, np.inf)
        return np.divide(self.press, denominator, out=never, where=denominator > 0)


def criteria(smoother: Smoother, y: Response | ArrayLike) -> Criteria:
    """Score every candidate bandwidth, with no refitting: yᵢ − ŷᵢ,₋ᵢ = eᵢ / (1 − hᵢᵢ)."""
    y = Response.of(y)
    H, counts, isolated = smoother.every_bandwidth, smoother.counts, smoother.isolated
    inflation = np.where(isolated, 0, 1 / np.maximum(1 - H.leverage, 1e-3) ** 2)
    weights = counts * np.stack([inflation, np.ones_like(inflation)], axis=1)  # (B, 2, n)
    line = ewls(np.column_stack([np.ones(len(counts)), smoother.points]), y.value, counts=counts)
    line_squares = (y - line.fitted).squared().value

    # In uneven designs a narrow kernel leaves some points without neighbours to predict them.
    # Each is charged its error at the narrowest bandwidth that has some, but no more than three
    # times the error of the straight line.
    lonely = np.flatnonzero(isolated.any(axis=0))
    narrowest = np.argmin(isolated[:, lonely], axis=0)

    def totals(values: Array, ceiling: Array) -> Array:
        squares = H(values)
        squares -= values[:, None]
        squares *= squares
        sums = (weights @ squares.transpose(1, 2, 0)).T  # (r, 2, B): PRESS and SSE
        charge = np.minimum(squares[:, narrowest, lonely] * inflation[narrowest, lonely], ceiling)
        sums[:, 0] += charge @ isolated[:, lonely].T
        return sums

    sse_max = (line_squares @ counts)[..., None]
    rows = y.value.reshape(-1, len(counts))
    ceilings = 3**2 * (line_squares[..., lonely] + sse_max / counts.sum()).reshape(len(rows), -1)
    step = max(1, CHUNK // inflation.size)
    chunks = [totals(rows[i : i + step], ceilings[i : i + step]) for i in range(0, len(rows), step)]
    sums = np.concatenate(chunks).reshape(*y.value.shape[:-1], 2, -1)
    if np.any(y.scatter):
        sums += np.einsum("...n,bkn->...kb", y.scatter, weights)
    press, sse = np.moveaxis(sums, -2, 0)
    return Criteria(
        press, sse, sse_max, H.leverage @ counts, counts.sum(), smoother.points.shape[1]
    )


def local_fit(smoother: Smoother, y: Response | ArrayLike, choice: Choice | None = None) -> Smooth:
    """Smooth y at the bandwidth that minimises PRESS**, unless one has been chosen already."""
    y = Response.of(y)
    return smoother.smooth(y.value, _best(smoother, y) if choice is None else choice)


def local_variance_fit(
    design: Design,
    squares: Response | ArrayLike,
    choice: Choice | None = None,
    narrowest: float = 0,
) -> Smooth:
    """The same for squared residuals. The result is positive, and the search starts wider."""
    smoother, squares = design.variance_smoother, Response.of(squares)
    if choice is None:
        start = design.variance_search_start * smoother.bandwidths[0]
        choice = _best(smoother, squares, max(start, narrowest))
    return smoother.smooth(squares.value, choice, positive=True)


def _best(smoother: Smoother, y: Response, narrowest: float = 0) -> Choice:
    """The global minimum of PRESS**, among candidates no narrower than `narrowest`."""
    b = smoother.bandwidths
    first = np.searchsorted(b[:-1], narrowest)
    if first == len(b) - 1:
        return np.full(y.value.shape[:-1], first)
    best: Choice = first + np.argmin(criteria(smoother, y).press_double_star[..., first:], axis=-1)
    return best
