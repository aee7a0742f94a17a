"""Where a regressor has data, and the one rule for predicting where it has none.

Where there are no data, curves are straight. They cross a gap from edge to edge. Beyond the data
they stay level, the mean after keeping its slope for a short margin.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmrr_lib.fitting.columns import Columns
from dmrr_lib.model import Array

WIDE, FAR = 0.25, 0.1  # of the range


@dataclass(frozen=True)
class Support:
    """The stretches of one regressor that hold data."""

    starts: Array
    ends: Array
    margin: float  # three average spacings: as far out as one more sampled x might well fall

    @classmethod
    def of(cls, ordered: Array, bandwidth: float) -> "Support":
        """A gap exceeds three typical spacings, and either three bandwidths or `WIDE`."""
        width = min(3 * bandwidth, WIDE) * (ordered[-1] - ordered[0])
        gaps = np.empty(0, dtype=np.intp)
        if np.diff(np.append(ordered[::64], ordered[-1])).max() > width:  # else there can be none
            steps = np.diff(ordered)
            gaps = np.flatnonzero(steps > width)
            gaps = gaps[steps[gaps] > 3 * np.quantile(steps[steps > 0], 0.5, method="lower")]
        margin = min(3 / len(ordered), FAR) * (ordered[-1] - ordered[0])
        return cls(ordered[np.r_[0, gaps + 1]], ordered[np.r_[gaps, -1]], margin)

    def edges(self, x: Array) -> tuple[Array, Array]:
        """The nearest supported values at or below x and at or above it."""
        x = np.clip(x, self.starts[0], self.ends[-1])
        if len(self.starts) == 1:
            return x, x
        below = np.minimum(x, self.ends[np.searchsorted(self.starts, x, "right") - 1])
        return below, np.maximum(x, self.starts[np.searchsorted(self.ends, x)])

    def is_far(self, x: Array) -> NDArray[np.bool_]:
        """Whether x is more than `FAR` from all data."""
        below, above = self.edges(x)
        return np.minimum(abs(x - below), abs(x - above)) > FAR * (self.ends[-1] - self.starts[0])


def bridged(
    curve: Callable[[Columns], Array],
    columns: Columns,
    supports: list[tuple[str, Support]],
    carry_on: bool = False,
) -> Array:
    """Evaluate a curve under the rule, one regressor after another. A mean may `carry_on`."""
    if not supports:
        return curve(columns)
    (name, support), *others = supports
    x = columns[name]
    below, above = support.edges(x)
    values = bridged(curve, columns | {name: below}, others, carry_on)

    def at(rows: NDArray[np.bool_], place: Array, rule: list[tuple[str, Support]]) -> Array:
        some = {key: column[rows] for key, column in (columns | {name: place}).items()}
        return bridged(curve, some, rule, carry_on)

    if (gap := above > below).any():
        share = (x[gap] - below[gap]) / (above[gap] - below[gap])
        values[gap] += share * (at(gap, above, others) - values[gap])
    if carry_on and (beyond := (x < below) | (x > above)).any():
        base = support.margin / 2  # the slope is measured over this much of the curve's end
        rise = values[beyond] - at(beyond, below - np.sign(x - below) * base, supports)
        values[beyond] += rise * np.minimum(abs(x - below)[beyond], support.margin) / base
    return values
