"""The two pictures of a user's fit."""

import textwrap
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import ndtri

from dmrr_lib.plots import style

if TYPE_CHECKING:
    from dmrr_lib.fitting.result import Fit

MOST_POINTS = 3000  # more would only hide each other


def plot_fit(fit: "Fit", level: float) -> Figure:
    """One column of panels per numeric regressor, with the others held at typical values."""
    shown, predict = fit.sample.take(_some_rows(fit)), fit.predictor
    residuals = shown.y - predict.mean(shown.columns)
    standardised = residuals / np.sqrt(predict.variance(shown.columns))
    several = len(shown.columns) > 1
    if not predict.supports:
        raise ValueError("there is no numeric regressor to plot against; try plot_diagnostics()")

    with plt.rc_context(style.RC):
        size = (max(style.WIDTH, 2.6 * len(predict.supports)), 5.4)
        figure, axes = plt.subplots(
            2,
            len(predict.supports),
            figsize=size,
            sharex="col",
            sharey="row",
            squeeze=False,
            height_ratios=[3, 2],
        )
        for (name, support), (top, bottom) in zip(predict.supports.items(), axes.T, strict=True):
            grid = np.union1d(
                np.linspace(support.starts[0], support.ends[-1], 400), shown.columns[name]
            )
            path, rows = (_holding_others(fit, name, x) for x in (grid, shown.columns[name]))
            x, x_rows = (shown.calendar.to_dates(name, c[name]) for c in (path, rows))

            # With several variables, each observation is moved to where the others are typical.
            noise = standardised * np.sqrt(predict.variance(rows))
            for new, shade, band in (
                (True, "#dbe7f0", "prediction"),
                (False, "#8fb4d1", "confidence"),
            ):
                label = f"{100 * level:g}% {band} band"
                top.fill_between(
                    x, *predict.interval(path, level, new), color=shade, lw=0, label=label
                )
            data = style.line("data", label="adjusted data" if several else "data")
            top.plot(x_rows, predict.mean(rows) + noise, **data)
            top.plot(x, predict.mean(path), **style.line("DMRR", label="mean"))
            bottom.plot(x_rows, np.abs(noise), **style.line("data"))
            sd = np.sqrt(predict.variance(path))
            bottom.plot(x, sd, **style.line("DMRR"))
            _label_x(bottom, fit, name)
        bottom.set_ylim(bottom=0)
        axes[0, 0].set_ylabel(shown.response, parse_math=False)
        axes[1, 0].set_ylabel("sd, size of residual")
        figure.legend(
            *top.get_legend_handles_labels(),
            loc="outside upper center",
            ncols=4,
            columnspacing=1.2,
            handlelength=2,
        )
    return figure


def plot_diagnostics(fit: "Fit") -> Figure:
    residuals, rows = fit.standardised_residuals(), _some_rows(fit)
    with plt.rc_context(style.RC):
        figure, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 3.2), width_ratios=[3, 2])
        if len(fit.sample.columns) == len(fit.predictor.supports) == 1:
            [(name, values)] = fit.sample.columns.items()
            left.plot(
                fit.sample.calendar.to_dates(name, values[rows]),
                residuals[rows],
                **style.line("data"),
            )
            _label_x(left, fit, name)
        else:
            left.plot(fit.mean()[rows], residuals[rows], **style.line("data"))
            left.set_xlabel("fitted mean")
        for height in (-2, 0, 2):
            left.axhline(height, color="black", linewidth=0.7, linestyle=":" if height else "-")
        left.set(title="Standardised residuals", ylabel="residual / sd")

        # Thinning evenly on the normal scale keeps every point of both tails.
        expected = ndtri((np.arange(len(residuals)) + 0.5) / len(residuals))
        ranks = np.unique(
            np.searchsorted(expected, np.linspace(expected[0], expected[-1], MOST_POINTS))
        )
        right.plot(expected[ranks], np.sort(residuals)[ranks], **style.line("data"))
        right.axline((0, 0), slope=1, color="black", linewidth=0.7)
        right.set(title="Normal Q–Q plot", xlabel="normal quantile", ylabel="residual / sd")
    return figure


def _some_rows(fit: "Fit") -> NDArray[np.int64]:
    rows = len(fit.sample.y)
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, MOST_POINTS), replace=False))


def _holding_others(fit: "Fit", name: str, x: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Columns in which `name` takes the values x and every other its middle value."""
    middles = {n: np.sort(c)[[len(c) // 2]] for n, c in fit.sample.columns.items() if n != name}
    return {n: middle.repeat(len(x)) for n, middle in middles.items()} | {name: x}


def _label_x(ax: Axes, fit: "Fit", name: str) -> None:
    ax.set_xlabel(textwrap.fill(name, 70 // len(fit.predictor.supports)), parse_math=False)
    if name in fit.sample.calendar.origins:
        ticks = AutoDateLocator(minticks=2, maxticks=8 if len(fit.predictor.supports) == 1 else 5)
        ax.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))
