"""From a sample in the user's units to a design in the estimators' units, and back."""

from dataclasses import dataclass, replace

import numpy as np

from dmrr_lib.design import Design
from dmrr_lib.fitting.basis import Basis
from dmrr_lib.fitting.columns import Columns
from dmrr_lib.fitting.pooling import Cells, blocks
from dmrr_lib.fitting.sample import Sample
from dmrr_lib.fitting.terms import Formula, Terms
from dmrr_lib.model import Array, Regressors, Response
from dmrr_lib.parametric import ewls


@dataclass(frozen=True)
class View:
    """How one curve sees the user's columns."""

    terms: Terms
    basis: Basis
    ranges: dict[str, tuple[float, float]]  # of the regressors that its smoother uses

    def __call__(self, columns: Columns) -> Regressors:
        return Regressors(self.basis(self.terms.matrix(columns)), self.points(columns))

    def points(self, columns: Columns) -> Array:
        scaled = [(columns[name] - low) / (high - low) for name, (low, high) in self.ranges.items()]
        rows = len(next(iter(columns.values())))
        return np.array(scaled or [np.zeros(rows)]).T

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys([*self.terms.variables, *self.ranges]))


@dataclass(frozen=True)
class Problem:
    """What an estimator needs: y has been standardised as (y − centre) / scale."""

    design: Design
    y: Response
    centre: float
    scale: float
    mean: View
    variance: View


def smoothed_regressors(sample: Sample) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The regressors of each smoother. A model with no numeric variable borrows the other's."""
    mean, variance = sample.mean.regressors, sample.variance.regressors
    return mean or variance, variance or mean


def can_pool(sample: Sample) -> bool:
    """Pooling needs one numeric regressor, shared by both curves."""
    return len(sample.columns) == 1 and len(smoothed_regressors(sample)[0]) == 1


def pose(sample: Sample, ordered: Columns, cells: Cells | None) -> tuple[Problem, bool]:
    """The problem on the sample's rows or on `cells`, and whether those were narrow enough."""
    for_mean, for_variance = (
        {name: (ordered[name][0], ordered[name][-1]) for name in names}
        for names in smoothed_regressors(sample)
    )
    mean, X = _view("mean", sample.mean, for_mean, sample, cells)
    variance, Z = _view("variance", sample.variance, for_variance, sample, cells)
    if variance.basis.constant is None:
        raise ValueError(
            "the variance model needs an intercept, or the fit would depend on y's units"
        )

    y, rows = sample.y, len(sample.y)
    centre = float(y.mean()) if mean.basis.constant is not None else 0.0
    scale = float(np.sqrt(sum(np.sum((y[block] - centre) ** 2) for block in blocks(rows)) / rows))

    def standard(block: slice) -> Array:
        return (y[block] - centre) / scale

    design = Design(X, Z, cells.counts, cells.width) if cells else Design(X, Z, np.ones(rows))
    if cells is None:
        response, narrow_enough = Response(standard(slice(None))), True
    elif isinstance(sample.mean, Formula):
        # Pool what the formula leaves, so that a jump which it models is not taken for noise.
        [average] = cells.averages(lambda block, _: [standard(block)])
        trend = ewls(X.matrix, average, counts=cells.counts)
        on_rows = trend(mean(sample.columns))
        response, narrow_enough = cells.pool(lambda block: standard(block) - on_rows[block])
        response = replace(response, value=response.value + trend.fitted)
    else:
        response, narrow_enough = cells.pool(standard)

    residual = response - ewls(X.matrix, response.value, counts=design.counts).fitted
    noise = np.sqrt(np.average(residual.squared().value, weights=design.counts))
    if noise < max(2 * np.spacing(abs(centre) + scale) / scale, 1e-11):
        raise ValueError(
            f"{sample.response!r} is noise-free: the mean model fits it to rounding error, "
            "so there is no variance to estimate"
        )
    return Problem(design, response, centre, scale, mean, variance), narrow_enough


def _view(
    curve: str,
    terms: Terms,
    ranges: dict[str, tuple[float, float]],
    sample: Sample,
    cells: Cells | None,
) -> tuple[View, Regressors]:
    columns = dict.fromkeys(sample.columns, cells.x) if cells else sample.columns
    if cells and isinstance(terms, Formula):  # its terms may jump inside a cell
        on_rows = terms.matrix(sample.columns)
        matrix = cells.averages(lambda block, _: on_rows[block].T).T
    else:
        matrix = terms.matrix(columns)
    view = View(terms, Basis.of(matrix, terms.names, curve), ranges)
    return view, Regressors(view.basis(matrix), view.points(columns))
