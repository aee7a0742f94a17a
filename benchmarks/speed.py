"""Time every feature through the interface that users call, and the peers beside them.

    python benchmarks/speed.py [PART ...]

Times are CPU seconds on one core. Every fit runs in a fresh process, whose peak memory is
reported whole, interpreter and data included. Needs a POSIX system.
"""

import os

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from speed_worker import NOT_INSTALLED, best_time

import dmrr_lib as dmrr
from dmrr_lib.methods import METHODS
from dmrr_lib.model import Array
from dmrr_lib.scenario import true_mean, true_variance
from dmrr_lib.study import run_study

HERE = Path(__file__).parent
SIZES = (60, 221, 10**3, 10**4, 10**5, 10**6)
LAYOUTS = ("random", "even", "clustered", "tied")
OURS = ("dmrr", "dmrr+")
R_PEERS = ("gaulss", "KernSmooth", "bam", "gamlss")
# The largest n for each peer on random x, and on the other layouts. Past these a run takes minutes.
LARGEST = {
    "gaulss": (10**5, 10**4),
    "KernSmooth": (10**6, 10**6),
    "bam": (10**6, 10**5),
    "gamlss": (10**5, 0),
    "statsmodels": (10**3, 0),
    "pygam": (10**6, 0),
}
GAMMA = 5

# A child inherits its parent's memory high-water mark, so a small process does the measuring.
MEASURE = """import resource, subprocess, sys
status = subprocess.run(sys.argv[1:]).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
sys.exit(status)"""


def draw(layout: str, n: int) -> tuple[Array, Array]:
    """The paper's model at γ = 5, on four layouts of x."""
    rng = np.random.default_rng(n)
    if layout == "even":
        x = np.linspace(0, 10, n)
    elif layout == "clustered":
        x = rng.choice([1, 2.5, 6, 9], n) + 0.3 * rng.standard_normal(n)
    else:
        x = rng.uniform(0, 10, n)
        x = np.round(2 * x) / 2 if layout == "tied" else x
    return x, true_mean(x, GAMMA) + np.sqrt(true_variance(x)) * rng.standard_normal(n)


def run(*command: object) -> tuple[int, str, float]:
    """Exit status, last line of output and peak MB of a command."""
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *map(str, command)], capture_output=True, text=True
    )
    *output, usage = ["", *filter(str.strip, done.stdout.splitlines())]
    return done.returncode, output[-1], float(usage)


def contest(name: str, layout: str, n: int) -> dict[str, object]:
    """One fit of mean and variance, smoothing selection included. Errors are at the data."""
    row: dict[str, object] = {"x": layout, "n": n, "method": name}
    if name in R_PEERS and not shutil.which("Rscript"):
        return row | {"note": "skipped: R is not installed"}
    x, y = draw(layout, n)
    grid = np.quantile(x, (np.arange(500) + 0.5) / 500, method="nearest")
    program = (
        ("Rscript", HERE / "speed_peers.R")
        if name in R_PEERS
        else (sys.executable, HERE / "speed_worker.py")
    )
    with TemporaryDirectory() as folder:
        np.concatenate([x, y, grid]).tofile(path := Path(folder, "data"))
        status, output, memory = run(*program, name, path, n)
    if status:
        return row | {"note": "skipped: not installed" if status == NOT_INSTALLED else "failed"}
    seconds, *curves = map(float, output.replace("NA", "nan").split())
    errors = np.reshape(curves, (2, -1)) - [true_mean(grid, GAMMA), true_variance(grid)]
    mean_error, variance_error = np.mean(errors**2, axis=1)
    return row | {
        "seconds": seconds,
        "MB": round(memory),
        "mean MSE": mean_error,
        "variance MSE": variance_error,
    }


def show(title: str, rows: list[dict[str, object]] | pd.DataFrame) -> None:
    table = pd.DataFrame(rows).map(
        lambda v: (
            ""
            if pd.isna(v)
            else f"{v:.3g}"
            if isinstance(v, float) and v < 1e3
            else f"{v:,.0f}"
            if isinstance(v, int | float)
            else v
        )
    )
    print(f"\n## {title}\n\n{table.to_markdown(index=False, disable_numparse=True)}", flush=True)


def peers() -> None:
    for layout in LAYOUTS:
        rows = []
        for n in SIZES:
            names = [p for p, largest in LARGEST.items() if n <= largest[layout != "random"]]
            here = pd.DataFrame([contest(name, layout, n) for name in (*OURS, *names)])
            for position, name in enumerate(OURS):
                here[f"× {name}"] = here.seconds / here.seconds[position]
            rows.append(here)
        show(f"One fit against the peers, {layout} x", pd.concat(rows).drop(columns="x"))


def growth() -> None:
    tables = []
    for name in OURS:
        table = pd.DataFrame([contest(name, "random", 10**k) for k in (5, 6, 7)])
        tables.append(
            table.join(
                (table[["seconds", "MB"]] / table[["seconds", "MB"]].shift()).add_suffix(" grew")
            )
        )
    show("Growth", pd.concat(tables))


def interfaces() -> None:
    rows = []
    for layout in LAYOUTS:
        times: dict[str, dict[str, object]] = {}
        for n in (60, 10**3, 10**6):
            x, y = draw(layout, n)
            formula = {"data": {"x": x, "y": y}, "mean": "y ~ x + I(x**2)", "variance": "~ x"}
            calls = {f"fit {name}": partial(dmrr.fit, x, y, name) for name in METHODS}
            calls["fit by formula"] = partial(dmrr.fit, **formula)
            for name in OURS:
                fit = dmrr.fit(x, y, name)
                for call in ("mean", "variance", "prediction_interval", "confidence_interval"):
                    calls[f"{name} {call} at n points"] = partial(getattr(fit, call), x)
            for label, work in calls.items():
                times.setdefault(label, {"x": layout, "call": label})[f"n = {n:,}"] = best_time(
                    work, 0.1
                )[0]
        rows += times.values()
    show("Python calls, seconds", rows)


def several() -> None:
    rows: list[dict[str, object]] = []
    for regressors, n in ((2, 200), (2, 1000), (2, 5000), (4, 5000)):
        rng = np.random.default_rng(n)
        x = rng.uniform(size=(n, regressors))
        y = np.sin(4 * x.sum(axis=1)) + 0.2 * np.exp(x[:, 0]) * rng.standard_normal(n)
        times = {name: best_time(partial(dmrr.fit, x, y, name), 0.1)[0] for name in OURS}
        rows.append({"regressors": regressors, "n": n, **times})
    show("Several regressors, seconds", rows)


def study() -> None:
    seconds, errors = best_time(run_study)
    row: dict[str, object] = {"data sets": len(errors), "seconds": seconds}
    gaulss = pd.DataFrame([contest("gaulss", "even", n) for n in (20, 40, 60)])
    if "seconds" in gaulss:
        row["one gaulss fit"] = gaulss.seconds.mean()
        row["times faster per data set"] = gaulss.seconds.mean() / (seconds / len(errors))
    show("Tables 1 and 2, five methods", [row])


def commands() -> None:
    rows: list[dict[str, object]] = []

    def measure(label: str, *arguments: object) -> None:
        start = time.perf_counter()
        status, _, memory = run(sys.executable, *arguments)
        seconds = "failed" if status else time.perf_counter() - start
        rows.append({"command": label, "wall seconds": seconds, "MB": round(memory)})

    measure("import dmrr_lib", "-c", "import dmrr_lib")
    with TemporaryDirectory() as folder:
        for n in (221, 10**4, 10**6):
            file = Path(folder, f"{n}.csv")
            pd.DataFrame(dict(zip("xy", draw("random", n)))).to_csv(file, index=False)
            options = "--x", "x", "--y", "y", "--out", Path(folder, str(n))
            measure(f"dmrr fit, {n:,} rows", "-m", "dmrr_lib", "fit", file, *options)
        for chapter in sorted(HERE.parent.glob("notebooks/[0-9]*.py")):
            measure(
                f"dmrr run {chapter.stem}", "-m", "dmrr_lib", "run", chapter.stem, "--out", folder
            )
        measure("dmrr reproduce --all", "-m", "dmrr_lib", "reproduce", "--all", "--out", folder)
    show("Commands", rows)


PARTS = {part.__name__: part for part in (peers, growth, interfaces, several, study, commands)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"no part called {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
