"""What `dmrr.fit` returns: the two curves in the user's units, and their intervals."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from dmrr_lib.fitting.columns import Columns, is_missing, is_table, named, plain, require_numbers
from dmrr_lib.fitting.intervals import Uncertainty
from dmrr_lib.fitting.pooling import blocks
from dmrr_lib.fitting.problem import Problem, View
from dmrr_lib.fitting.sample import Sample
from dmrr_lib.fitting.summary import Summary, describe
from dmrr_lib.fitting.support import Support, bridged
from dmrr_lib.model import Array, Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A fitted dual model. Every `x_new` defaults to the rows that were fitted."""

    method: str
    sample: Sample
    problem: Problem
    estimate: Estimate[Any, Any]
    supports: dict[str, Support]

    def mean(self, x_new: Any = None) -> Array:
        return self.evaluate(self.mean_at, self._read(x_new, self.problem.mean))

    def variance(self, x_new: Any = None) -> Array:
        """The variance of y about its mean, always positive."""
        return self.evaluate(self.variance_at, self._read(x_new, self.problem.variance))

    def sd(self, x_new: Any = None) -> Array:
        return np.sqrt(self.variance(x_new))

    def standard_error(self, x_new: Any = None) -> Array:
        """The standard error of the estimated mean."""
        columns = self._read(x_new, self.problem.mean)
        return self.problem.scale * np.sqrt(self.evaluate(self._error_variance, columns))

    def prediction_interval(self, x_new: Any = None, level: float = 0.95) -> tuple[Array, Array]:
        """Where a new observation should fall, allowing for the estimated mean and variance."""
        return self.interval(self._read(x_new, self.problem.mean, self.problem.variance), level)

    def confidence_interval(self, x_new: Any = None, level: float = 0.95) -> tuple[Array, Array]:
        """Where the true mean should lie, point by point."""
        columns = self._read(x_new, self.problem.mean, self.problem.variance)
        return self.interval(columns, level, new_observation=False)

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
        return self.summary().mean.bandwidth

    @property
    def bandwidth_variance(self) -> float | None:
        return self.summary().variance.bandwidth

    @property
    def converged(self) -> bool:
        return bool(self.estimate.converged)

    @property
    def iterations(self) -> int:
        return int(self.estimate.iterations)

    @property
    def log_likelihood(self) -> float:
        """Of the fitted rows, under normal errors."""
        return float(self.log_density(self.sample).sum())

    def __repr__(self) -> str:
        return f"<{self.method} fit of {self.sample.response!r} on {len(self.sample.y):,} rows>"

    # The methods below take columns that are already checked. Plots and comparisons use them.

    def evaluate(self, curve: Callable[[Columns], Array], columns: Columns) -> Array:
        """A curve under the rule of `support.py`, in blocks. Incomplete rows give NaN."""
        supports = [(name, s) for name, s in self.supports.items() if name in columns]
        missing = np.logical_or.reduce([is_missing(column) for column in columns.values()])
        stand_in = {name: self.sample.columns[name][0] for name in columns}
        values = np.empty(len(missing))
        for rows in blocks(len(missing)):
            block = {n: np.where(missing[rows], stand_in[n], c[rows]) for n, c in columns.items()}
            values[rows] = np.where(missing[rows], np.nan, bridged(curve, block, supports))
        return values

    def mean_at(self, columns: Columns) -> Array:
        standard: Array = self.estimate.mean(self.problem.mean(columns))
        return self.problem.centre + self.problem.scale * standard

    def variance_at(self, columns: Columns) -> Array:
        standard = self.estimate.variance(self.problem.variance(columns))
        return self.problem.scale**2 * self._within_reach(standard)

    def interval(
        self, columns: Columns, level: float, new_observation: bool = True
    ) -> tuple[Array, Array]:
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95; not {level!r}")
        # Student's t is slow to invert, and is smooth in 1/ν.
        inverse_dof = np.linspace(1e-9, 1, 501)
        log_t = np.log(stdtrit(1 / inverse_dof, (1 + level) / 2))

        def half_width(block: Columns) -> Array:
            noise, dof = self._uncertainty[1].predictive(self.problem.variance(block))
            spread = self._error_variance(block, new_observation)
            if new_observation:  # which is no less variable than a weighted average of others
                spread += np.maximum(self._within_reach(noise), spread)
            return np.asarray(np.exp(np.interp(1 / dof, inverse_dof, log_t)) * np.sqrt(spread))

        centre = self.evaluate(self.mean_at, columns)
        reach = self.problem.scale * self.evaluate(half_width, columns)
        return centre - reach, centre + reach

    def log_density(self, sample: Sample) -> Array:
        variance = self.evaluate(self.variance_at, sample.columns)
        residual = sample.y - self.evaluate(self.mean_at, sample.columns)
        return -0.5 * (np.log(2 * np.pi * variance) + residual**2 / variance)

    def _error_variance(self, columns: Columns, beside_noise: bool = False) -> Array:
        source, at = self._uncertainty[0], self.problem.mean(columns)
        if beside_noise and isinstance(source, Uncertainty):  # its residuals already hold the bias
            return source.error_variance(at, allowance=1)
        return source.error_variance(at)

    def _within_reach(self, variance: Array) -> Array:
        """With several regressors, a corner of their box can lie far from all data."""
        low, high = self._variance_range
        return np.clip(variance, low / 10, high * 10)

    @cached_property
    def _variance_range(self) -> tuple[float, float]:
        fitted = self.estimate.variance.fitted
        return fitted.min(), fitted.max()

    @cached_property
    def _uncertainty(self) -> tuple[Any, Any]:
        """What gives `error_variance`, and what gives `predictive`."""
        if self.method == "dmrr+":
            return self.estimate.mean, self.estimate.variance
        both = Uncertainty(self.problem.design, self.problem.y, self.estimate)
        return both, both

    def _read(self, x_new: Any, *views: View) -> Columns:
        names = list(dict.fromkeys(name for view in views for name in view.variables))
        names = names or list(self.sample.columns)
        if x_new is None:
            return {name: self.sample.columns[name] for name in names}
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
        numeric = {name: columns[name] for name in names if name in self.supports}
        require_numbers(numeric)
        for name, column in numeric.items():
            if far := np.count_nonzero(self.supports[name].is_far(column)):
                message = (
                    f"{name!r} is far from the data at {far} of the new points; there the curves "
                    "are only bridged or held level, and the intervals do not apply"
                )
                warnings.warn(message, stacklevel=3)
        return columns
