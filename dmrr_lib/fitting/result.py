"""What `dmrr.fit` returns: predictions at the user's points, a summary and plots."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dmrr_lib.fitting.columns import Columns, is_missing, is_table, named, plain, require_numbers
from dmrr_lib.fitting.predictor import Predictor
from dmrr_lib.fitting.problem import Problem, View
from dmrr_lib.fitting.sample import Sample
from dmrr_lib.fitting.summary import Summary, bandwidth_of, describe
from dmrr_lib.model import Array, Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A fitted dual model. Every `x_new` defaults to the rows that were fitted."""

    method: str
    sample: Sample
    predictor: Predictor

    def mean(self, x_new: Any = None) -> Array:
        return self._at(x_new, self.predictor.mean, self.problem.mean)

    def variance(self, x_new: Any = None) -> Array:
        """The variance of y about its mean, always positive."""
        return self._at(x_new, self.predictor.variance, self.problem.variance)

    def sd(self, x_new: Any = None) -> Array:
        return np.sqrt(self._at(x_new, self.predictor.variance, self.problem.variance))

    def standard_error(self, x_new: Any = None) -> Array:
        """The standard error of the estimated mean."""
        return self._at(x_new, self.predictor.standard_error, self.problem.mean)

    def prediction_interval(self, x_new: Any = None, level: float = 0.95) -> tuple[Array, Array]:
        """Where a new observation should fall, allowing for the estimated mean and variance."""
        ends = partial(self.predictor.interval, level=level)
        low, high = self._at(x_new, ends, self.problem.mean, self.problem.variance)
        return low, high

    def confidence_interval(self, x_new: Any = None, level: float = 0.95) -> tuple[Array, Array]:
        """Where the true mean should lie, point by point."""
        ends = partial(self.predictor.interval, level=level, new_observation=False)
        low, high = self._at(x_new, ends, self.problem.mean, self.problem.variance)
        return low, high

    def standardised_residuals(self) -> Array:
        return (self.sample.y - self.mean()) / self.sd()

    def summary(self) -> Summary:
        return describe(self.method, self.sample, self.problem, self.estimate)

    def plot(self, level: float = 0.95) -> "Figure":
        """The data, the mean with its bands, and the standard deviation."""
        from dmrr_lib.plots.fits import plot_fit

        return plot_fit(self, level)

    def plot_diagnostics(self) -> "Figure":
        """Standardised residuals, and their normal Q–Q plot."""
        from dmrr_lib.plots.fits import plot_diagnostics

        return plot_diagnostics(self)

    @property
    def lambda_mean(self) -> float:
        return float(self.estimate.mean.mixing)

    @property
    def lambda_variance(self) -> float:
        return float(self.estimate.variance.mixing)

    @property
    def bandwidth_mean(self) -> float | None:
        """As a share of the regressor's range; None for "par"."""
        return bandwidth_of(self.estimate.mean)

    @property
    def bandwidth_variance(self) -> float | None:
        return bandwidth_of(self.estimate.variance)

    @property
    def converged(self) -> bool:
        return bool(self.estimate.converged)

    @property
    def iterations(self) -> int:
        return int(self.estimate.iterations)

    @property
    def log_likelihood(self) -> float:
        """Of the fitted rows, under normal errors."""
        return float(self.predictor.log_density(self.sample.columns, self.sample.y).sum())

    def __repr__(self) -> str:
        return f"<{self.method} fit of {self.sample.response!r} on {len(self.sample.y):,} rows>"

    @property
    def problem(self) -> Problem:
        return self.predictor.problem

    @property
    def estimate(self) -> Estimate[Any, Any]:
        """The estimator's own result, for standardised y."""
        return self.predictor.estimate

    def _at(self, x_new: Any, curve: Callable[[Columns], Array], *views: View) -> Array:
        """A curve at the user's points, with NaN for those that are incomplete."""
        names = list(dict.fromkeys(name for view in views for name in view.variables))
        names = names or list(self.sample.columns)
        if x_new is None:
            return curve({name: self.sample.columns[name] for name in names})
        columns = self._read(x_new, names)
        complete = ~np.logical_or.reduce([is_missing(column) for column in columns.values()])
        if complete.all():
            return curve(columns)
        known = curve({name: column[complete] for name, column in columns.items()})
        values = np.full((*known.shape[:-1], len(complete)), np.nan)
        values[..., complete] = known
        return values

    def _read(self, x_new: Any, names: list[str]) -> Columns:
        given = named(x_new, "x")
        if not is_table(x_new) and len(given) == len(names):
            given = dict(zip(names, given.values(), strict=True))
        elif not is_table(x_new) or not given.keys() >= set(names):
            raise ValueError(f"x_new needs the columns {names}; it has {list(given)}")

        columns = {name: plain(given[name], name) for name in names}
        if len({len(column) for column in columns.values()}) > 1:
            raise ValueError("the columns of x_new differ in length")
        columns = self.sample.calendar.to_numbers(columns)
        factors = (name for name in names if self.sample.columns[name].dtype == object)
        for name in factors:
            columns[name] = np.where(is_missing(columns[name]), np.array(None), columns[name])
        numeric = {name: columns[name] for name in names if name in self.predictor.supports}
        require_numbers(numeric)
        for name, column in numeric.items():
            if far := np.count_nonzero(self.predictor.supports[name].is_far(column)):
                message = (
                    f"{name!r} is far from the data at {far} of the new points; there the curves "
                    "are only bridged or held level, and the intervals do not apply"
                )
                warnings.warn(message, stacklevel=4)
        return columns
