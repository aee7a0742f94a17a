"""`dmrr.fit`: one entry point for every method, on the user's own data."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from dmrr_lib.algorithm import dmrr
from dmrr_lib.fitting.columns import Columns
from dmrr_lib.fitting.pooling import Cells
from dmrr_lib.fitting.problem import Problem, pose, smoothed_regressors
from dmrr_lib.fitting.result import Fit
from dmrr_lib.fitting.sample import Sample, gather
from dmrr_lib.fitting.support import Support
from dmrr_lib.fitting.terms import Polynomial
from dmrr_lib.model import Curve, Estimate, Response
from dmrr_lib.plus import dmrr_plus
from dmrr_lib.residuals import squared_pseudo_residuals
from dmrr_lib.rivals import npar1, npar2, npar3, par

METHODS: dict[str, Callable[..., Estimate[Curve, Curve]]] = {
    "dmrr": dmrr,
    "par": par,
    "npar1": npar1,
    "npar2": npar2,
    "npar3": npar3,
    "dmrr+": dmrr_plus,
}

POOL_ABOVE = 4096  # rows
MAX_REGRESSORS = 4  # in one smoother
MAX_ROWS_SEVERAL = 5000  # when a smoother has several regressors
MAX_ROWS_UNPOOLED = 100_000  # when each has one, but the model has other variables too


def fit(
    x: Any = None,
    y: Any = None,
    method: str = "dmrr",
    mean: int | str = 2,
    variance: int | str = 1,
    *,
    z: Any = None,
    data: Any = None,
    bandwidth_mean: float | None = None,
    bandwidth_variance: float | None = None,
    lambda_mean: float | str | None = None,
    lambda_variance: float | str | None = None,
) -> Fit:
    """Estimate the mean and the variance of y together.

    x, y       Vectors, or for x a matrix or frame of several regressors. Dates are welcome.
    method     "dmrr", "par", "npar1", "npar2", "npar3" or "dmrr+".
    mean       The degree of the mean's polynomial, or with `data` a formula: "y ~ a + b".
    variance   The degree of the log variance's polynomial, or with `data` a formula: "~ c".
    z          The variance's regressors, if they are not x.
    bandwidth_mean, bandwidth_variance
               Fixed bandwidths, as shares of the regressor's range. By default the data choose.
    lambda_mean, lambda_variance
               Fixed mixing parameters from 0 to 1, or for "dmrr" the name of an estimator of λ:
               "printed" or "leave-one-out".

    >>> x = np.linspace(0, 10, 200)
    >>> y = 3 * x + np.exp(x / 10) * np.random.default_rng(0).standard_normal(200)
    >>> fit(x, y, mean=1).mean([2, 8]).round()
    array([ 6., 24.])
    """
    bandwidths = _given(bandwidth_mean=bandwidth_mean, bandwidth_variance=bandwidth_variance)
    lambdas = _given(lambda_mean=lambda_mean, lambda_variance=lambda_variance)
    check_settings(method, bandwidths, lambdas)
    result = fit_sample(gather(x, y, z, data, mean, variance), method.lower(), bandwidths, lambdas)
    if not result.converged:
        warnings.warn(
            f"{method} had not settled after {result.iterations} iterations", stacklevel=2
        )
    return result


def fit_sample(
    sample: Sample, method: str, bandwidths: dict[str, Any], lambdas: dict[str, Any]
) -> Fit:
    if method.startswith("npar"):  # these have no parametric part to be wrong about
        mean, variance = (
            Polynomial.of({name: sample.columns[name] for name in names}, 1)
            for names in smoothed_regressors(sample)
        )
        sample = replace(sample, mean=mean, variance=variance)
    _check_size(sample, method)
    regressors = dict.fromkeys(sample.mean.regressors + sample.variance.regressors)
    ordered = {name: np.sort(sample.columns[name]) for name in regressors}
    _check_spread(sample, ordered)

    for cells, finest in _poolings(sample, ordered):
        problem, narrow_enough = pose(sample, ordered, cells)
        if not narrow_enough and not finest:
            continue
        problem = replace(problem, design=replace(problem.design, **bandwidths))
        options = dict(lambdas)
        if method == "npar1" and cells:
            options["differences"] = _pooled_differences(sample, problem, cells)
        estimate = METHODS[method](problem.design, problem.y, **options)
        curves = estimate.mean, estimate.variance
        narrowest = min((float(c.bandwidth) for c in curves if c.bandwidth is not None), default=1)
        if narrowest > 10 * problem.design.cell_width:  # else finer cells might choose narrower
            break

    for curve, name in zip(curves, ("bandwidth_mean", "bandwidth_variance"), strict=True):
        if name in bandwidths and curve.degrees_of_freedom > 0.8 * len(sample.y):
            raise ValueError(f"{name}={bandwidths[name]} is so small that it interpolates the data")
    supports = {name: Support.of(values, narrowest) for name, values in ordered.items()}
    return Fit(method, sample, problem, estimate, supports)


def _poolings(sample: Sample, ordered: Columns) -> Iterator[tuple[Cells | None, bool]]:
    """Ever finer cells to try, and whether each is the last. None stands for the rows."""
    rows = len(sample.y)
    if rows > POOL_ABOVE and _can_pool(sample):
        [(name, values)] = ordered.items()
        wanted = int(160 * rows**0.2)  # the best bandwidth shrinks like n^(−1/5)
        while wanted < rows / 2:
            finest = rows > MAX_ROWS_UNPOOLED and 4 * wanted > min(rows / 2, MAX_ROWS_UNPOOLED)
            yield Cells(sample.columns[name], values, wanted), finest
            if finest:
                return
            wanted *= 4
    yield None, True


def _pooled_differences(sample: Sample, problem: Problem, cells: Cells) -> Response:
    [x] = sample.columns.values()
    squares = squared_pseudo_residuals(x, (sample.y - problem.centre) / problem.scale)
    first, second = cells.averages(lambda rows, _: [squares[rows], squares[rows] ** 2])
    return Response(first, second - first**2)


def _can_pool(sample: Sample) -> bool:
    return len(sample.columns) == 1 and len(smoothed_regressors(sample)[0]) == 1


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def check_settings(method: str, bandwidths: dict[str, Any], lambdas: dict[str, Any]) -> None:
    if not isinstance(method, str) or method.lower() not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; not {method!r}")
    for name, value in bandwidths.items():
        if method.lower() == "par":
            raise ValueError(f"par has no smoother, so it takes no {name}")
        if not isinstance(value, Real) or not 1e-7 <= float(value) <= 1e7:
            raise ValueError(
                f"{name} must be a positive share of x's range, such as 0.1; not {value!r}"
            )
    rules = ("printed", "leave-one-out") if method.lower() == "dmrr" else ()
    for name, value in lambdas.items():
        if not method.lower().startswith("dmrr"):
            raise ValueError(f"{method} does not mix two fits, so it takes no {name}")
        if not (0 <= float(value) <= 1 if isinstance(value, Real) else value in rules):
            valid = " or ".join(["a number from 0 to 1", *map(repr, rules)])
            raise ValueError(f"{name} must be {valid}; not {value!r}")


def _check_size(sample: Sample, method: str) -> None:
    rows, needed = len(sample.y), len(sample.mean.names) + len(sample.variance.names) + 3
    if rows < needed:
        raise ValueError(f"too few points: these models need {needed} complete rows, not {rows}")
    if method == "par":
        return
    most = max(map(len, smoothed_regressors(sample)))
    instead = 'method="par" has no such limit'
    if not most:
        raise ValueError(f"{method} needs a numeric regressor to smooth over; {instead}")
    if most > MAX_REGRESSORS:
        raise ValueError(
            f"a smoother takes at most {MAX_REGRESSORS} regressors, not {most}; {instead}"
        )
    limit = MAX_ROWS_SEVERAL if most > 1 else MAX_ROWS_UNPOOLED
    if rows > limit and not _can_pool(sample):
        raise ValueError(
            f"with the variables {', '.join(sample.columns)} the limit is {limit:,} rows, "
            f"and there are {rows:,}; {instead}"
        )


def _check_spread(sample: Sample, ordered: Columns) -> None:
    spans = [(name, values[-1] - values[0]) for name, values in ordered.items()]
    for name, span in [*spans, (sample.response, np.ptp(sample.y))]:
        if span == 0:
            raise ValueError(f"{name!r} is constant, so there is no curve to fit")
        if not 1e-100 < span < 1e100:
            raise ValueError(f"{name!r} spans {span:.1e}, which is too extreme; change its units")
