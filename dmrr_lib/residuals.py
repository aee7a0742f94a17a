"""The data for a variance model: squared residuals, or squared differences of neighbours."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dmrr_lib.design import Design
from dmrr_lib.model import Array, Response

NEIGHBOURS = 10
SMALLEST = 1e-12  # of the average square: an exact zero would send log-variance to −∞


def squared_residuals(
    design: Design, y: Response, fitted: Array, isolated: NDArray[np.bool_] | bool = False
) -> Response:
    """e², with a guard for rows that stand far from all others.

    The mean passes through such a row whatever its noise, so a small residual there says nothing.
    It is raised to the average of its nearest neighbours. The paper's designs have no such rows.
    """
    squares = (y - fitted).squared()
    value = keep_positive(squares.value)
    alone = np.broadcast_to(design.remote | isolated, value.shape)
    if alone.any():
        from scipy.spatial import KDTree  # slow to import and seldom needed

        points = design.variance.points
        for replicate in np.ndindex(value.shape[:-1]):
            e2, far = value[replicate], alone[replicate]
            if far.any() and not far.all():
                ranks = np.arange(min(NEIGHBOURS, int(np.sum(~far)))) + 1
                nearest = KDTree(points[~far]).query(points[far], ranks)[1]
                e2[far] = np.maximum(e2[far], e2[~far][nearest].mean(axis=1))
    return Response(value, squares.scatter)


def squared_pseudo_residuals(x: ArrayLike, y: ArrayLike) -> Array:
    """How far each y lies from the line through its two neighbours, scaled to have mean σ².

    The weights are those of Gasser, Sroka and Jennen-Steinmetz (1986): ½, −1, ½ for even x.
    The two end points have one neighbour, and use the first difference. Replicated x's need
    no neighbours: they use their deviations from their own average.

    >>> squared_pseudo_residuals([0, 1, 2, 3], [0, 1, 5, 6])
    array([0.5, 1.5, 1.5, 0.5])
    """
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    order = np.argsort(x)
    starts = np.flatnonzero(np.diff(x[order], prepend=-np.inf))
    levels, size, y = x[order][starts], np.diff(starts, append=len(x)), y[..., order]
    average = np.add.reduceat(y, starts, axis=-1) / size

    gaps = np.diff(levels)
    left = np.concatenate([[0], gaps[1:] / (gaps[:-1] + gaps[1:]), [1]])
    right = 1 - left
    line = left * np.roll(average, 1, axis=-1) + right * np.roll(average, -1, axis=-1)
    scale = 1 + left**2 / np.roll(size, 1) + right**2 / np.roll(size, -1)

    expected = np.repeat(np.where(size > 1, average, line), size, axis=-1)
    squares = np.empty_like(y)
    squares[..., order] = (y - expected) ** 2 / np.repeat(
        np.where(size > 1, 1 - 1 / size, scale), size
    )
    return squares


def keep_positive(squares: Array) -> Array:
    floor = SMALLEST * squares.mean(axis=-1, keepdims=True)
    return np.maximum(squares, np.maximum(floor, 1e-100))
