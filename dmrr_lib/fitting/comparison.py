"""Which method predicts held-out rows best?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dmrr_lib.fitting.checks import check_settings
from dmrr_lib.fitting.fit import fit_sample
from dmrr_lib.fitting.sample import Sample, gather
from dmrr_lib.methods import METHODS
from dmrr_lib.model import Array

if TYPE_CHECKING:
    import pandas as pd


def compare(
    x: Any = None,
    y: Any = None,
    methods: Sequence[str] = tuple(METHODS),
    mean: int | str = 2,
    variance: int | str = 1,
    *,
    z: Any = None,
    data: Any = None,
    folds: int = 10,
    level: float = 0.95,
) -> "pd.DataFrame":
    """Cross-validate each method, with the data and models given as for `dmrr.fit`.

    log_score   The average normal negative log-likelihood. Lower is better.
    se          The standard error of its difference from the best method's, on the same rows.
    rmse        The root mean squared error of the mean.
    coverage    The share of rows inside their prediction interval.
    problem     Why a method could not be fitted, if it could not.

    Rows are dealt into folds in order of their regressors, so their given order is irrelevant.
    """
    import pandas as pd

    methods = [methods] if isinstance(methods, str) else methods
    for method in methods:
        check_settings(method, {}, {})
    sample = gather(x, y, z, data, mean, variance)
    if not isinstance(folds, int | np.integer) or not 2 <= folds <= len(sample.y):
        raise ValueError(f"folds must be a whole number from 2 to {len(sample.y)}, not {folds!r}")
    keys = [c.astype(str) if c.dtype == object else c for c in sample.columns.values()]
    sample = sample.take(np.lexsort([sample.y, *reversed(keys)]))

    scores, problems = {}, {}
    for method in methods:
        try:
            scores[method] = _held_out(sample, method.lower(), folds, level)
        except ValueError as error:
            problems[method] = str(error)
    if not scores:
        raise ValueError(next(iter(problems.values()), "no method was named"))

    best = min((loss for loss, _, _ in scores.values()), key=np.mean)
    rows = {
        method: (
            loss.mean(),
            np.std(loss - best, ddof=1) / np.sqrt(len(loss)),
            np.sqrt(np.mean(error**2)),
            inside.mean(),
        )
        for method, (loss, error, inside) in scores.items()
    }
    table = pd.DataFrame.from_dict(rows, "index", columns=["log_score", "se", "rmse", "coverage"])
    table = table.reindex(methods).rename_axis("method")
    return table.assign(problem=[problems.get(m, "") for m in methods]) if problems else table


def _held_out(sample: Sample, method: str, folds: int, level: float) -> Array:
    """(3, n): each row's loss, error and whether its interval covered it."""
    scores = np.empty((3, len(sample.y)))
    for fold in range(folds):
        held = np.arange(len(sample.y)) % folds == fold
        fit, test = fit_sample(sample.take(~held), method, {}, {}), sample.take(held)
        low, high = fit.predictor.interval(test.columns, level)
        inside = (low <= test.y) & (test.y <= high)
        loss = -fit.predictor.log_density(test.columns, test.y)
        scores[:, held] = loss, test.y - (low + high) / 2, inside
    return scores
