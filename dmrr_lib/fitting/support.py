"""Where a regressor has data, and the one rule for predicting where it has none.

Across a gap a curve is a straight line between the gap's edges, and beyond the data it stays
level. So no prediction can leave the range of the values that the data support.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dmrr_lib.fitting.columns import Columns
from dmrr_lib.model import Array

WIDE = 0.25  # of the range


@dataclass(frozen=True)
class Support:
    """The stretches of one regressor that hold data."""

    starts: Array
    ends: Array

    @classmethod
    def of(cls, ordered: Array, bandwidth: float) -> "Support":
        """A gap exceeds three typical spacings, and either three bandwidths or `WIDE`."""
        width = min(3 * bandwidth, WIDE) * (ordered[-1] - ordered[0])
        gaps = np.empty(0, dtype=np.intp)
        if np.diff(np.append(ordered[::64], ordered[-1])).max() > width:  # else there can be none
            steps = np.diff(ordered)
            gaps = np.flatnonzero(steps > width)
            gaps = gaps[steps[gaps] > 3 * np.quantile(steps[steps > 0], 0.5, method="lower")]
        return cls(ordered[np.r_[0, gaps + 1]], ordered[np.r_[gaps, -1]])

    def edges(self, x: Array) -> tuple[Array, Array]:
        """The nearest supported values at or below x and at or above it."""
        x = np.clip(x, self.starts[0], self.ends[-1])
        if len(self.starts) == 1:
            return x, x
        below = np.minimum(x, self.ends[np.searchsorted(self.starts, x, "right") - 1])
        return below, np.maximum(x, self.starts[np.searchsorted(self.ends, x)])

    def is_far(self, x: Array) -> NDArray[np.bool_]:
        """Whether x is more than a tenth of the range from all data."""
        below, above = self.edges(x)
        return np.minimum(abs(x - below), abs(x - above)) > (self.ends[-1] - self.starts[0]) / 10


def bridged(
    curve: Callable[[Columns], Array], columns: Columns, supports: list[tuple[str, Support]]
) -> Array:
    """Evaluate a curve under the rule, one regressor after another."""
    if not supports:
        return curve(columns)
    (name, support), *others = supports
    below, above = support.edges(columns[name])
    values = bridged(curve, columns | {name: below}, others)
    gap = above > below
    if gap.any():
        far_side = {key: column[gap] for key, column in (columns | {name: above}).items()}
        share = (columns[name][gap] - below[gap]) / (above[gap] - below[gap])
        values[gap] += share * (bridged(curve, far_side, others) - values[gap])
    return values
