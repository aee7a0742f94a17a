"""Pooling a large data set with one regressor into a few thousand narrow cells.

The estimators then run on the cells, and their cost no longer depends on the number of rows.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from dmrr_lib.model import Array, Response

BLOCK = 32_768  # rows handled at a time, so that nothing as long as the data is created
CROWDED = 8  # times the average cell's rows
WINDOW = 2  # cells on each side that set a cell's slope
BEND = 0.02  # the curvature that a cell may hide, as a share of the noise's standard deviation


def blocks(rows: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, rows, BLOCK)]


class Cells:
    """Equal-width slots on x's range, of which about `wanted` hold data and become cells.

    Skewed or clustered x gets narrower slots, since fewer of them fill up, and
    crowded slots are cut into several cells.
    """

    def __init__(self, x: Array, ordered: Array, wanted: int) -> None:
        self._x, self._low, self._span = x, ordered[0], ordered[-1] - ordered[0]
        sparse = ordered[:: max(1, len(x) // (16 * wanted))]
        enough, self._slots = min(0.8 * wanted, len(np.unique(sparse))), wanted
        while len(np.unique(np.floor(self._place(sparse)))) < enough and self._slots < 1e11:
            self._slots = self._slots * 3 // 2

        ends = []  # where each cell's run of sorted values stops
        for rows in blocks(len(x)):
            slot = np.floor(self._place(ordered[rows.start : rows.stop + 1]))
            ends.append(rows.start + np.flatnonzero(slot[1:] != slot[:-1]))
        slot_ends = np.concatenate([*ends, [len(x) - 1]])
        last = np.union1d(slot_ends, self._cuts(ordered, slot_ends, len(x) // wanted))
        first = np.concatenate([[0], last[:-1] + 1])
        self.counts = last - first + 1.0
        lowest, highest = ordered[first], ordered[last]
        self._lowest, self._lookup = lowest, None
        if len(last) == len(slot_ends) and self._slots < 5e6:  # a table is quicker than a search
            self._lookup = np.zeros(self._slots, dtype=np.intp)
            self._lookup[self._place(lowest).astype(np.intp)] = np.arange(len(first))

        self.x = np.clip(np.add.reduceat(ordered, first) / self.counts, lowest, highest)
        ties_only = np.array_equal(lowest, highest)
        self.width = 0.0 if ties_only else 1 / self._slots  # as a share of the range

    def averages(self, values: Callable[[slice, NDArray[np.intp]], Iterable[Array]]) -> Array:
        """(k, cells) averages of k quantities, which `values(rows, their cells)` supplies."""
        totals = np.zeros(1)
        for rows in blocks(len(self._x)):
            if self._lookup is None:
                cell = np.searchsorted(self._lowest, self._x[rows], "right") - 1
            else:
                cell = self._lookup[self._place(self._x[rows]).astype(np.intp)]
            totals = totals + [np.bincount(cell, v, len(self.counts)) for v in values(rows, cell)]
        return totals / self.counts

    def pool(self, y: Callable[[slice], Array]) -> tuple[Response, bool]:
        """y's moments in each cell, and whether the cells are narrow enough for its curvature.

        Deviations are taken from a local line, or a steep mean would pass for noise.
        """
        places = self._place(self.x)

        def offset(rows: slice, cell: NDArray[np.intp]) -> Array:
            return (self._x[rows] - self.x[cell]) * (self._slots / self._span)

        def products(rows: slice, cell: NDArray[np.intp]) -> list[Array]:
            u, v = offset(rows, cell), y(rows)
            return [v, u, u * u, u * v]

        value, drift, spread, covariance = self.averages(products)
        covariance -= drift * value  # `self.x` is an average only to rounding error
        # The least-squares slope through all observations within `WINDOW` cells.
        weights = _around(self.counts) * (np.abs(_around(places) - places) < WINDOW + 0.5)
        dx, dy = (v - np.average(v, 0, weights) for v in map(_around, (places, value)))
        sxy = np.sum(weights * (dx * dy + _around(covariance)), axis=0)
        slope = sxy / (np.sum(weights * (dx**2 + _around(spread)), axis=0) + 1e-15)

        def powers(rows: slice, cell: NDArray[np.intp]) -> list[Array]:
            deviation = y(rows) - value[cell] - slope[cell] * offset(rows, cell)
            square = deviation * deviation
            return [square, square * deviation, square * square]

        scatter, third, fourth = self.averages(powers)
        bend = np.gradient(slope, places) * spread / 2
        noise = np.average(_around(scatter), 0, weights) + 1e-100
        crowded = weights.sum(axis=0) >= 10  # fewer observations cannot tell noise from curvature
        narrow_enough = np.average(crowded * bend**2 / noise, weights=self.counts) < BEND**2
        return Response(value, scatter, third, fourth), bool(narrow_enough)

    def _cuts(self, ordered: Array, slot_ends: NDArray[np.intp], share: int) -> NDArray[np.intp]:
        """Where to cut crowded slots, so that no cell holds far more than its `share` of rows."""
        if np.diff(slot_ends, prepend=-1).max() <= CROWDED * share:
            return slot_ends[:0]
        cuts = np.searchsorted(ordered, ordered[::share], "right")[1:] - 1  # never inside a tie
        cuts = cuts[cuts < len(ordered) - 1]
        return cuts[self._place(ordered[cuts + 1]) - self._place(ordered[cuts]) > 1e-9]

    def _place(self, x: Array) -> Array:
        """x in slot widths, the largest value falling just inside the last slot."""
        return (x - self._low) * ((self._slots - 1e-3) / self._span)


def _around(values: Array) -> Array:
    """(2 WINDOW + 1, cells): each cell's neighbours."""
    return np.array([np.roll(values, shift) for shift in range(-WINDOW, WINDOW + 1)])
