"""A user's data and models, checked and with incomplete rows left out."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dmrr_lib.fitting.columns import (
    Calendar,
    Columns,
    is_missing,
    is_table,
    named,
    plain,
    require_numbers,
)
from dmrr_lib.fitting.terms import Formula, Polynomial, Terms, parse
from dmrr_lib.model import Array


@dataclass(frozen=True)
class Sample:
    response: str
    y: Array
    columns: Columns
    calendar: Calendar
    mean: Terms
    variance: Terms
    left_out: int

    def take(self, rows: NDArray[Any]) -> "Sample":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, y=self.y[rows], columns=columns)


def gather(x: Any, y: Any, z: Any, data: Any, mean: int | str, variance: int | str) -> Sample:
    """The arguments are those of `dmrr.fit`."""
    if data is None:
        return _from_arrays(x, y, z, mean, variance)
    if x is not None or y is not None or z is not None or not isinstance(mean, str):
        raise ValueError('with data=, give a formula such as mean="y ~ x" in place of x and y')
    if not is_table(data):
        raise ValueError("data= must be a data frame or a mapping from names to columns")
    return _from_formulas(named(data, "data"), mean, variance)


def _from_arrays(x: Any, y: Any, z: Any, mean: Any, variance: Any) -> Sample:
    if x is None or y is None:
        raise ValueError('give x and y, or data= with a formula such as mean="y ~ x"')
    xs, ys = named(x, "x"), named(y, "y")
    zs = xs if z is None else named(z, "z")
    if len(ys) != 1 or not xs or not zs:
        raise ValueError(
            f"y must be one column and x at least one; they have {len(ys)} and {len(xs)}"
        )
    [(response, values)] = ys.items()
    for name in xs.keys() & zs.keys():
        if xs[name] is not zs[name] and not np.array_equal(
            plain(xs[name], name), plain(zs[name], name), equal_nan=True
        ):
            raise ValueError(f"x and z hold different columns that are both called {name!r}")

    key = response + " " * (response in xs | zs)  # y may share a name with a regressor
    columns, calendar, left_out = _complete_rows(xs | zs | {key: values})
    require_numbers(columns)
    if key in calendar.origins:
        raise ValueError(f"the response {response!r} must hold numbers, not dates")
    mean_terms = Polynomial.of({name: columns[name] for name in xs}, mean)
    variance_terms = Polynomial.of({name: columns[name] for name in zs}, variance)
    return Sample(
        response, columns.pop(key), columns, calendar, mean_terms, variance_terms, left_out
    )


def _from_formulas(data: dict[str, Any], mean: str, variance: int | str) -> Sample:
    left, right, used = parse(mean, list(data))
    if not left:
        raise ValueError(f'the mean formula needs a response, as in "y ~ x"; got {mean!r}')
    if isinstance(variance, str):
        others = [name for name in data if name not in left.required_variables]
        stray, variance_side, also_used = parse(variance, others)
        if stray:
            raise ValueError(f'the variance formula has no response, as in "~ x"; got {variance!r}')
        used += also_used
    if not used:
        raise ValueError(f"the formula {mean!r} uses none of the columns {list(data)}")

    columns, calendar, left_out = _complete_rows({name: data[name] for name in used})
    response, mean_terms = Formula.of(columns, left), Formula.of(columns, right)
    require_numbers({name: columns[name] for name in response.variables})
    if len(response.names) != 1 or calendar.origins.keys() & response.variables:
        raise ValueError(f"the response must be one column of numbers; got {response.names}")
    variance_terms: Terms
    if isinstance(variance, str):
        variance_terms = Formula.of(columns, variance_side)
    else:
        variance_terms = Polynomial.of({n: columns[n] for n in mean_terms.regressors}, variance)
    if set(response.variables) <= {*mean_terms.variables, *variance_terms.variables}:
        raise ValueError(f"the response {response.names[0]!r} cannot also be a regressor")
    y = response.matrix(columns)[:, 0]
    columns = {name: columns[name] for name in mean_terms.variables + variance_terms.variables}
    if not columns:
        raise ValueError("the formulas have no regressor")
    return Sample(response.names[0], y, columns, calendar, mean_terms, variance_terms, left_out)


def _complete_rows(given: dict[str, Any]) -> tuple[Columns, Calendar, int]:
    columns = {name: plain(values, name) for name, values in given.items()}
    lengths = {len(column): f"{name!r} has {len(column)}" for name, column in columns.items()}
    if len(lengths) > 1:
        raise ValueError(f"the columns differ in length: {', '.join(lengths.values())}")
    labels = [values.index for values in given.values() if hasattr(values, "iloc")]
    if any(not i.equals(labels[0]) and i.isin(labels[0]).all() for i in labels[1:]):
        raise ValueError("the Series have the same index in different orders; align them first")

    missing = np.logical_or.reduce([is_missing(column) for column in columns.values()])
    if missing.all():
        raise ValueError("too few points: there is no complete row")
    if missing.any():
        message = f"left out {missing.sum()} of {len(missing)} rows with missing values"
        warnings.warn(message, stacklevel=5)
        columns = {name: column[~missing] for name, column in columns.items()}
    calendar = Calendar.of(columns)
    return calendar.to_numbers(columns), calendar, int(missing.sum())
