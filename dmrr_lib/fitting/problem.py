"""From a sample in the user's units to a design in the estimators' units, and back."""

from dataclasses import dataclass

import numpy as np

from dmrr_lib.design import Design
from dmrr_lib.fitting.basis import Basis
from dmrr_lib.fitting.columns import Columns
from dmrr_lib.fitting.pooling import Cells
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


def pose(sample: Sample, ordered: Columns, cells: Cells | None) -> tuple[Problem, bool]:
    """The problem on the sample's rows or on `cells`, and whether those were narrow enough."""
    columns = dict.fromkeys(sample.columns, cells.x) if cells else sample.columns
    views, regressors = [], []
    models = {"mean": sample.mean, "variance": sample.variance}
    for (curve, terms), names in zip(models.items(), smoothed_regressors(sample), strict=True):
        if cells and isinstance(terms, Formula):  # its terms may jump inside a cell
            matrix = np.column_stack([cells.average(c) for c in terms.matrix(sample.columns).T])
        else:
            matrix = terms.matrix(columns)
        ranges = {name: (ordered[name][0], ordered[name][-1]) for name in names}
        view = View(terms, Basis.of(matrix, terms.names, curve), ranges)
        views.append(view)
        regressors.append(Regressors(view.basis(matrix), view.points(columns)))
    mean, variance = views
    if variance.basis.constant is None:
        raise ValueError(
            "the variance model needs an intercept, or the fit would depend on y's units"
        )

    centre = float(sample.y.mean()) if mean.basis.constant is not None else 0.0
    y = sample.y - centre
    scale = float(np.sqrt(y @ y / len(y)))
    y /= scale
    X, narrow_enough = regressors[0].matrix, True
    if cells is None:
        design, response = Design(regressors[0], regressors[1], np.ones(len(y))), Response(y)
    else:
        design = Design(regressors[0], regressors[1], cells.counts, cells.width)
        trend = np.zeros(len(X))
        if isinstance(
            sample.mean, Formula
        ):  # so that a jump which it models is not taken for noise
            beta = ewls(X, cells.average(y), counts=cells.counts).coefficients
            y -= mean(sample.columns).matrix @ beta
            trend = X @ beta
        response, narrow_enough = cells.pool(y)
        response -= -trend

    residual = (response - ewls(X, response.value, counts=design.counts).fitted).squared().value
    rounding = 2 * np.spacing(max(-sample.y.min(), sample.y.max())) / scale
    if np.sqrt(np.average(residual, weights=design.counts)) < max(rounding, 1e-11):
        raise ValueError(
            f"{sample.response!r} is noise-free: the mean model fits it to rounding error, "
            "so there is no variance to estimate"
        )
    return Problem(design, response, centre, scale, mean, variance), narrow_enough
