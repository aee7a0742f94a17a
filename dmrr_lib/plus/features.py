"""Lack of fit with a shape: one peak, step, kink, wave or steep end along one regressor.

A shape has two parameters, a (where) and b (how wide), uniform on the unit square. The square
is cut into cells, and each cell's centre stands for it. A set of cells is an array with a row
for each: shape, axis, a, b, side in a, side in b, prior probability.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from dmrr_lib.model import Array

PEAK, STEP, KINK, WAVE, END = range(5)
SHAPES: list[Callable[[Array, Array, Array], Array]] = [
    lambda u, a, b: np.exp(-0.5 * np.minimum(((u - a) / (0.01 * 16**b)) ** 2, 200)),
    lambda u, a, b: np.tanh((u - a) / (0.15 * b**2.5)),
    lambda u, a, b: 8 * np.sqrt((u - a) ** 2 + (0.1 * b**2) ** 2),
    lambda u, a, b: 0.5 * np.sin(np.pi * a + 2 * np.pi * (0.8 + 3 * b) ** 2 * (u - 0.5)),
    lambda u, a, b: 4 * np.exp(-np.abs(u - np.round(a)) / (0.035 * 11**b)),
]
SPLITS = 8  # times, at most, that a cell is cut into nine
CROWDED = 0.08  # a cell with more of the posterior than this is split
TIE = 1e-6  # cells can be equal at the data, and rounding must not choose among them
NINTHS = np.indices((3, 3)).reshape(2, 9).T - 1


@cache
def grid(d: int, *divisions: tuple[int, int, int]) -> Array:
    """Equally likely shapes, each given as (shape, cells in a, cells in b), on each of d axes."""
    cells = [
        (shape, axis, (i + 0.5) / na, (j + 0.5) / nb, 1 / na, 1 / nb, 1 / (na * nb))
        for axis in range(d)
        for shape, na, nb in divisions
        for i, j in np.ndindex(na, nb)
    ]
    return np.array(cells) / [1, 1, 1, 1, 1, 1, d * len(divisions)]


def evaluate(cells: Array, u: Array) -> Array:
    """(n, cells): each cell's curve at u of shape (n, d)."""
    curves = np.empty((len(cells), len(u)))
    for shape, axis in {(int(shape), int(axis)) for shape, axis in cells[:, :2].tolist()}:
        these = (cells[:, 0] == shape) & (cells[:, 1] == axis)
        curves[these] = SHAPES[shape](u[:, axis], cells[these, 2:3], cells[these, 3:4])
    return curves.T


def search(
    cells: Array,
    curves: Array,
    u: Array,
    score: Callable[[Array], list[Array]],
    rivals: Array,
    parametric: int,
) -> list[Array]:
    """Score the cells, and split the likeliest until none holds much of the posterior.

    `score` turns curves into arrays with a row for each. The first is the log evidence, and
    `rivals` is that of the models without a feature, of which the first `parametric` have no lack
    of fit. Returns the final cells, then their scores, with each cell's prior counted in.
    """

    def scored(cells: Array, curves: Array) -> list[Array]:
        evidence, *rest = score(curves)
        return [cells, (evidence.T + np.log(cells[:, 6])).T, *rest]

    found = scored(cells, curves)
    for split in range(SPLITS if len(cells) else 0):
        cells, evidence = found[:2]
        weights = probabilities(np.r_[rivals, evidence.ravel()])[len(rivals) :]
        weights = weights.reshape(len(cells), -1).sum(axis=1)
        crowded = weights > CROWDED
        alone = evidence.reshape(len(cells), -1)[:, 0]  # with no smooth curve beside it
        if split < 2 and alone.max() > rivals[:parametric].max():
            # On a coarse grid the right shape may fit worse than a wrong one, or a smooth curve.
            for shape in set(cells[:, 0]) if split == 0 else ():
                crowded[_best(np.where(cells[:, 0] == shape, alone, -np.inf))] = True
            crowded |= alone > np.sort(alone)[-2] - TIE
        if not crowded.any():
            break
        # The best fit may lie just over the edge of the best cell, in a coarser neighbour.
        best = cells[_best(weights)]
        alike = np.all(cells[:, :2] == best[:2], axis=1)
        near = np.all(np.abs(cells[:, 2:4] - best[2:4]) < cells[:, 4:6] / 2 + best[4:6], axis=1)
        crowded |= alike & near & (cells[:, 6] > 2 * best[6])
        finer = np.repeat(cells[crowded] / [1, 1, 1, 1, 3, 3, 9], 9, axis=0)
        finer[:, 2:4] += np.tile(NINTHS, (crowded.sum(), 1)) * finer[:, 4:6]
        found = [
            np.concatenate([old[~crowded], new])
            for old, new in zip(found, scored(finer, evaluate(finer, u)))
        ]
    return found


def probabilities(logs: Array) -> Array:
    weights = np.exp(np.maximum(logs - logs.max(), -300))  # subnormal numbers are slow
    return weights / weights.sum()


def _best(values: Array) -> int:
    return int(np.argmax(values > values.max() - TIE))
