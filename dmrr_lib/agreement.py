"""How closely a run of the study agrees with the 300 printed numbers of Tables 1 and 2."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dmrr_lib.datasets import printed_tables
from dmrr_lib.study import REPLICATES

RELABELLED = {5.0: 5.5}  # the printed rows labelled γ = 5.0 fit runs at 5.5; chapter 8 shows why
KEYS = ["table", "n", "gamma", "method", "target"]

PRINTED = 300
Z_LIMIT = 3
NEEDED = 290
# A few huge errors inflate se and so shrink z. A limit on plain deviations cannot be met that way.
DEVIATION_LIMITS = {"mean": 0.03, "variance": 0.08}
SIMSE = {"mean": "SIMSE(M)", "variance": "SIMSE(V)"}


def gammas_to_run(labels: Sequence[float]) -> list[float]:
    """The values of γ as labelled, and those that the printed rows are compared with.

    >>> gammas_to_run([0, 5])
    [0, 5, 5.5]
    """
    return sorted({*labels, *(RELABELLED.get(label, label) for label in labels)})


def against_paper(
    summary: pd.DataFrame,
    labels: Sequence[float],
    relabelled: Mapping[float, float] = RELABELLED,
) -> pd.DataFrame:
    """Rows of `study.summarise` with their `paper` value and `z`, blank where nothing is printed.

    The paper gives no standard errors, so its own is taken to be our sd / √500.
    """
    rows = pd.DataFrame({"gamma": sorted(set(labels))}, dtype=float)
    rows["gamma_run"] = [relabelled.get(label, label) for label in rows["gamma"]]
    rows = summary.rename(columns={"gamma": "gamma_run"}).merge(rows)
    printed = printed_tables().rename(columns={"value": "paper"})
    rows = rows.merge(printed, on=KEYS, how="left")
    rows["z"] = (rows["value"] - rows["paper"]) / np.hypot(rows["se"], rows["sd"] / REPLICATES**0.5)
    return rows[["table", "n", "gamma", "gamma_run", *KEYS[3:], "value", "se", "paper", "z"]]


def missed(comparison: pd.DataFrame) -> pd.Series:
    """Which printed numbers we miss. A run that gave no number at all misses too."""
    return comparison["paper"].notna() & ~(comparison["z"].abs() <= Z_LIMIT)


@dataclass(frozen=True)
class Verdict:
    """Whether the study reproduces the tables. It prints as a short report."""

    agreeing: int
    deviations: dict[str, float]  # the median of |ours / printed − 1|, by target
    misses: pd.DataFrame

    @classmethod
    def of(cls, comparison: pd.DataFrame) -> "Verdict":
        compared = comparison.dropna(subset="paper")
        deviation = (compared["value"] / compared["paper"] - 1).abs()
        medians = {t: float(deviation[compared["target"] == t].median()) for t in SIMSE}
        misses = compared[missed(compared)]
        return cls(len(compared) - len(misses), medians, misses)

    @property
    def passed(self) -> bool:
        close = all(self.deviations[target] <= most for target, most in DEVIATION_LIMITS.items())
        return close and self.agreeing >= NEEDED

    def __str__(self) -> str:
        lines = [f"Numbers that miss (|z| > {Z_LIMIT}): {len(self.misses)}"]
        lines += [
            f"  Table {row.table}, n = {row.n}, gamma = {row.gamma:4.1f}, {row.method:5} "
            f"{SIMSE[row.target]}: {row.value:8.3f}, printed {row.paper:8.3f}, z = {row.z:+.2f}"
            for row in self.misses.itertuples()
        ]
        lines.append(f"Numbers that agree: {self.agreeing} of {PRINTED} (at least {NEEDED} needed)")
        lines += [
            f"Median deviation of {SIMSE[target]}: {self.deviations[target]:.1%} "
            f"(at most {most:.0%} allowed)"
            for target, most in DEVIATION_LIMITS.items()
        ]
        lines += [
            f"The rows labelled gamma = {label} are compared with runs at {run}."
            for label, run in RELABELLED.items()
        ]
        lines.append(f"Verdict: Tables 1 and 2 are {'' if self.passed else 'NOT '}reproduced.")
        return "\n".join(lines)


def verdict_from(folder: str | Path) -> Verdict:
    """The verdict on the table1.csv and table2.csv in a folder."""
    tables = [pd.read_csv(Path(folder, f"table{k}.csv")).assign(table=k) for k in (1, 2)]
    return Verdict.of(pd.concat(tables, ignore_index=True))
