"""How accurate is dmrr+, beside the paper's DMRR, PAR and mgcv's gaulss?

    python benchmarks/accuracy.py [paper] [mgcv] [unseen] [correct] [real] [small]

All six parts take about 20 minutes on one core. gaulss's fits are kept in build/accuracy.
"""

import os

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
from accuracy_cases import CASES, ERRORS, UNSEEN, Case, real_data
from scipy import stats

import dmrr_lib as dmrr
from dmrr_lib.agreement import RELABELLED
from dmrr_lib.datasets import printed_tables
from dmrr_lib.model import Array
from dmrr_lib.scenario import VARIANCE_DEGREE, true_mean, true_variance
from dmrr_lib.study import GAMMAS, SEED, SIZES, TARGETS

HERE = Path(__file__).parent
GRID = np.linspace(0, 1, 1000)
Data = list[tuple[Array, Array]]


def paper() -> None:
    """Error over the printed DMRR's, in the 30 rows of Tables 1 and 2. 500 replicates each."""
    printed = printed_tables().query("method == 'DMRR'").set_index(["table", "n", "gamma"])
    rows = {}
    for table, n, gamma in product((1, 2), SIZES, GAMMAS):
        case = paper_case(n, RELABELLED.get(gamma, gamma))
        errors, coverage = score(
            case, draw(case, 500, table, int(10 * gamma)), VARIANCE_DEGREE[table]
        )
        theirs = printed.loc[[(table, n, gamma)]].set_index("target")["value"][list(TARGETS)]
        rows[f"Table {table}, n = {n}, γ = {gamma}"] = *errors.mean(axis=0) / theirs, coverage
    report(pd.DataFrame(rows, [*TARGETS, "coverage"]).T, (0.60, 0.75), 1.05)


def mgcv() -> None:
    """Error over gaulss's on the same 200 replicates. k = 30 uses the first 50."""
    against_gaulss(CASES, 0)


def unseen() -> None:
    """The same, on designs that played no part in building dmrr+."""
    against_gaulss(UNSEEN, 900)


def against_gaulss(cases: dict[str, Case], first_stream: int) -> None:
    if not has_mgcv():
        return
    rows, grid = {}, GRID[2::5]
    for number, (name, case) in enumerate(cases.items(), first_stream):
        data = draw(case, 200, number)
        ours, coverage = score(case, data, grid=grid)
        row = {"n": case.n}
        for k, used, label in ((10, 200, ""), (min(30, case.n // 3), 50, ", k = 30")):
            fits = gaulss(data[:used], [grid] * used, k).reshape(used, -1, 2).mT
            theirs = np.mean((fits - truth(case, grid)) ** 2, axis=2)
            both = np.isfinite(theirs).all(axis=1)  # gaulss's failures are not held against it
            ratios = ours[:used][both].mean(axis=0) / theirs[both].mean(axis=0)
            row |= {target + label: ratio for target, ratio in zip(TARGETS, ratios)}
        rows[name] = row | {"coverage": coverage}
    report(pd.DataFrame(rows).T, (0.75, 0.75), 1.15)


def correct() -> None:
    """The mean's error when both models are right (Table 1, γ = 0). 400 replicates each."""
    rows = {}
    for n in (20, 40, 60, 200, 800, 3200):
        case = paper_case(n, 0)
        data = draw(case, 400)
        ours, par = (score(case, data, 2, method)[0][:, 0].mean() for method in ("dmrr+", "par"))
        rows[n] = {"n × error": n * ours, "over PAR's": ours / par}
    table = pd.DataFrame(rows).T.rename_axis("n")
    print(table.to_markdown(floatfmt=".2f"), "\n")
    check("worst error over PAR's", table["over PAR's"].max(), 1.15)
    rate = stats.linregress(np.log(table.index), np.log(table["n × error"] / table.index))
    print(f"slope of log error on log n: {rate.slope:.2f} ± {rate.stderr:.2f} (parametric: −1)")

    # The hardest right model has a bend that the data only just show: here 2.5 standard errors.
    faint = Case(100, lambda x: 3.3 * (x - 0.5) ** 2, np.ones_like, "even")
    data = draw(faint, 1000)
    ours, par = (score(faint, data, 1, method)[0][:, 0].mean() for method in ("dmrr+", "par"))
    check("a faint parabola at n = 100, over PAR's", ours / par, 1.15)


def real() -> None:
    """Held-out normal negative log-likelihood. Ten folds, with row i in fold i mod 10."""
    rows = {}
    for name, x, y in real_data():
        folds = [np.arange(len(y)) % 10 == fold for fold in range(10)]
        data, new = [(x[~held], y[~held]) for held in folds], [x[held] for held in folds]
        seen = np.concatenate([y[held] for held in folds])
        rows[name] = row = {}
        for method in ("dmrr", "dmrr+"):
            fits = [(dmrr.fit(*train, method), at) for train, at in zip(data, new)]
            mean, sd, low, high = np.hstack(
                [[fit.mean(at), fit.sd(at), *fit.prediction_interval(at)] for fit, at in fits]
            )
            row[method] = -stats.norm.logpdf(seen, mean, sd).mean()
        row["coverage"] = np.mean((low <= seen) & (seen <= high))
        if has_mgcv():
            mean, variance = gaulss(data, new, 10).T
            row["gaulss"] = -stats.norm.logpdf(seen, mean, np.sqrt(variance)).mean()
    table = pd.DataFrame(rows).T
    print(table.to_markdown(floatfmt=".3f"), "\n")
    if has_mgcv():
        excess = table["dmrr+"] - table["gaulss"]
        check("average excess over gaulss", excess.mean(skipna=False), 0)
        check("worst excess over gaulss", excess.max(skipna=False), 0.03)


def small() -> None:
    """10,000 fits at n = 20: half on the paper's curves, half on the others."""
    plan = [(paper_case(20, gamma), 500, degree) for gamma in GAMMAS for degree in (1, 2)]
    shares = np.array_split(range(5000), len(CASES))
    plan += [(replace(case, n=20), len(s), 1) for case, s in zip(CASES.values(), shares)]
    failures, worst = 0, np.zeros(2)
    for number, (case, replicates, degree) in enumerate(plan):
        for x, y in draw(case, replicates, number, 20):
            fit = dmrr.fit(x, y, "dmrr+", variance=degree)
            mean, variance = fit.mean(GRID[::10]), fit.variance(GRID[::10])
            sound = np.isfinite([mean, variance]).all() and variance.min() > 0
            failures += not (sound and fit.converged)
            reach = np.abs(mean - np.median(y)).max(), np.sqrt(variance.max())
            worst = np.maximum(worst, reach / np.ptp(y))
    check("fits that failed or did not settle", failures, 0)
    check("mean's greatest distance from y's median, in ranges of y", worst[0], 3)
    check("greatest sd, in ranges of y", worst[1], 3)


def paper_case(n: int, gamma: float) -> Case:
    return Case(
        n, lambda x: true_mean(10 * x, gamma), lambda x: true_variance(10 * x) ** 0.5, "even"
    )


def draw(case: Case, replicates: int, *stream: int) -> Data:
    rng = np.random.default_rng([SEED, case.n, *stream])
    return [case.draw(rng) for _ in range(replicates)]


def truth(case: Case, grid: Array) -> Array:
    return np.array([case.mean(grid), case.sd(grid) ** 2])


def score(
    case: Case, data: Data, degree: int = 1, method: str = "dmrr+", grid: Array = GRID
) -> tuple[Array, float]:
    """Each replicate's two integrated squared errors, and the 95% intervals' true coverage."""
    errors, limits = [], []
    for x, y in data:
        fit = dmrr.fit(x, y, method, variance=degree)
        errors.append(np.mean(([fit.mean(grid), fit.variance(grid)] - truth(case, grid)) ** 2, 1))
        limits.append(
            (fit.prediction_interval(grid[::5]) - case.mean(grid[::5])) / case.sd(grid[::5])
        )
    low, high = ERRORS[case.errors].cdf(limits).mean(axis=(0, 2))
    return np.array(errors), high - low


def report(table: pd.DataFrame, targets: tuple[float, float], worst: float) -> None:
    ratios = table.filter(regex="mean|variance")
    summary = {"geometric mean": ratios.apply(stats.gmean), "median": ratios.median()}
    whole = pd.concat([table, pd.DataFrame(summary).T])
    print(whole.round(3).replace(np.nan, None).to_markdown(), "\n")
    for column, target in zip(TARGETS, targets):
        check(f"{column}, geometric mean", summary["geometric mean"][column], target)
        check(f"{column}, worst case", table[column].max(), worst)
    check("coverage's greatest distance from 0.95", abs(table["coverage"] - 0.95).max(), 0.02)


def check(name: str, value: float, limit: float) -> None:
    print(f"{'met   ' if value <= limit else 'MISSED'} {name}: {value:.3g} (at most {limit})")


@cache
def has_mgcv() -> bool:
    command = ["Rscript", "-e", "library(mgcv)"]
    if shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode:
        return True
    print("gaulss is skipped: it needs R with the mgcv package")
    return False


@joblib.Memory(HERE.parent / "build" / "accuracy", verbose=0).cache
def gaulss(data: Data, new: list[Array], k: int) -> Array:
    """(new rows, 2): mean and variance at each data set's new x, or NaN where the fit failed."""
    sets = [
        pd.DataFrame({"set": number, "x": np.r_[x, at], "y": np.r_[y, at * np.nan]})
        for number, ((x, y), at) in enumerate(zip(data, new))
    ]
    with TemporaryDirectory() as folder:
        pd.concat(sets).to_csv(path := Path(folder, "sets.csv"), index=False)
        command = ["Rscript", HERE / "accuracy_gaulss.R", path, str(k)]
        return np.loadtxt(subprocess.check_output(command, text=True).splitlines())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (paper, mgcv, unseen, correct, real, small)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"no such part: {', '.join(sorted(unknown))}; choose from {', '.join(parts)}")
    warnings.simplefilter("ignore", UserWarning)  # held-out x may lie beyond the rest
    for name in sys.argv[1:] or parts:
        print(f"\n## {name}\n\n{parts[name].__doc__}\n", flush=True)
        parts[name]()
