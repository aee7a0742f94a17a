"""Pooling a large data set with one regressor into a few thousand narrow cells.

The estimators then run on the cells, and their cost no longer depends on the number of rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmrr_lib.model import Array, Response

WINDOW = 2  # cells on each side that set a cell's slope
BEND = 0.02  # the curvature that a cell may hide, as a share of the noise's standard deviation


@dataclass(frozen=True)
class Cells:
    """Equal-width cells on x's range. Only those that hold data are kept."""

    index: NDArray[np.intp]  # (rows,): the cell of each observation
    counts: Array
    x: Array  # each cell's average
    offsets: Array  # (rows,): x minus its cell's average, in cell widths
    places: Array  # each cell's average, in cell widths
    width: float  # as a share of the range; 0 if each cell holds a single value of x

    @classmethod
    def of(cls, x: Array, ordered: Array, wanted: int) -> "Cells":
        """About `wanted` cells. Skewed or clustered x gets narrower ones, as fewer fill up."""
        low, span = ordered[0], ordered[-1] - ordered[0]
        sparse = (ordered[:: max(1, len(x) // (16 * wanted))] - low) / span
        enough, slots = min(0.8 * wanted, _distinct(sparse)), wanted
        while _distinct(np.floor(sparse * slots)) < enough and slots < 1e8:
            slots = slots * 3 // 2

        places = x - low
        places *= slots * (1 - 1e-9) / span
        index = places.astype(np.intp)
        if slots > max(len(x), 1e6):  # too many empty cells to count them all
            filled = np.unique(index)
            index = np.searchsorted(filled, index)
        counts = np.bincount(index)
        if not counts.all():
            index, counts = (np.cumsum(counts > 0) - 1)[index], counts[counts > 0]

        centres = np.bincount(index, places) / counts
        places -= centres[index]
        last = np.cumsum(counts) - 1
        lowest, highest = ordered[last - counts + 1], ordered[last]
        averages = np.clip(low + centres * span / (slots * (1 - 1e-9)), lowest, highest)
        width = 0.0 if np.array_equal(lowest, highest) else 1 / slots
        return cls(index, counts.astype(float), averages, places, centres, width)

    def average(self, values: Array) -> Array:
        return np.bincount(self.index, values) / self.counts

    def pool(self, y: Array) -> tuple[Response, bool]:
        """y's moments in each cell, and whether the cells are narrow enough for its curvature.

        Deviations are taken from a local line, or a steep mean would pass for noise.
        """
        value = self.average(y)
        deviation = y - value[self.index]
        spread = self.average(self.offsets**2)
        slope = self._slopes(value, spread, self.average(self.offsets * deviation))
        deviation -= slope[self.index] * self.offsets
        square = deviation**2
        pooled = Response(value, *map(self.average, (square, square * deviation, square**2)))

        bend = np.gradient(slope, self.places) * spread / 2
        noise = np.sum(
            self._around(pooled.scatter) * self._weights(), axis=0
        ) / self._weights().sum(axis=0)
        return pooled, bool(np.average(bend**2 / (noise + 1e-100), weights=self.counts) < BEND**2)

    def _slopes(self, value: Array, spread: Array, covariance: Array) -> Array:
        """The least-squares slope through all observations within `WINDOW` cells."""
        weights = self._weights()
        dx, dy = (v - np.average(v, 0, weights) for v in map(self._around, (self.places, value)))
        sxy = np.sum(weights * (dx * dy + self._around(covariance)), axis=0)
        sxx = np.sum(weights * (dx**2 + self._around(spread)), axis=0)
        return np.asarray(sxy / (sxx + 1e-9))

    def _weights(self) -> Array:
        near = np.abs(self._around(self.places) - self.places) < WINDOW + 0.5
        return self._around(self.counts) * near

    @staticmethod
    def _around(values: Array | float) -> Array:
        """(2 WINDOW + 1, cells): each cell's neighbours."""
        return np.array([np.roll(values, shift) for shift in range(-WINDOW, WINDOW + 1)])


def _distinct(ordered: Array) -> int:
    return int(np.count_nonzero(np.diff(ordered))) + 1
