# %% [markdown]
# # 8. The reproduction report
#
# **[Chapter 7](07_simulation.ipynb) recovered the paper's numbers. Do its conclusions survive
# too?**
#
# Few readers of a paper remember its tables. They remember its sentences: this method is uniformly
# better, that one is no worse.
#
# The first half of this chapter puts each checkable claim of the abstract, §6 and §7 to a test. The
# second half turns the same suspicion on us. In several places our program does something that the
# printed text does not say, and you should see the evidence before you accept it. Those readings
# are inferences from the published numbers. The authors have not confirmed them, and we have not
# seen their code.
#
# The text describes the settings below. If you change them, only the figures and numbers follow.

# %% tags=["parameters"]
seed = 2008  # in [0, inf)
replicates = 500  # data sets for each row of a table, in [50, 20000]

# %%
from dataclasses import replace
from functools import cache
from itertools import pairwise, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

from dmrr_lib import agreement, algorithm, datasets, press, residuals, rivals, study
from dmrr_lib.model import Regressors
from dmrr_lib.plots import style
from dmrr_lib.scenario import true_mean, true_variance

style.use()
defaults = (seed, replicates) == (study.SEED, study.REPLICATES)
N, G, ROW = study.SIZES, [0.0, 2.5, 5.5, 7.5, 10.0], ["table", "n", "gamma"]

errors = study.run_study(N, G, replicates, seed, progress=True)
simse = errors.groupby(ROW).mean()
printed = datasets.printed_tables().replace({"gamma": agreement.RELABELLED})  # 5.0 becomes 5.5
printed = printed.pivot(index=ROW, columns=["method", "target"], values="value")

# %% [markdown]
# ## When is one method better?
#
# Take the mean at $n = 60$ and $\gamma = 10$ in Table 1. DMRR is printed in bold, but it leads
# NPAR2 by about one standard error of either entry. Is that a lead at all?
#
# It is, because the two errors are not independent. Both methods saw the same data sets, and a data
# set that is hard for one is hard for the other. The comparison is *paired*, and the shared luck
# cancels. We compare methods by ratios, so work with logarithms. If $\bar a$ is a SIMSE, the
# average of $R$ errors $a_i$, a first-order expansion shows how much each replicate pulls on its
# logarithm:
#
# $$ \ell_i = \ln \bar a + \frac{a_i - \bar a}{\bar a} $$
#
# The average of the $\ell_i$ is $\ln \bar a$, and their standard deviation over $\sqrt R$ is its
# standard error. Subtract the $\ell_i$ of two methods, replicate by replicate, and you have the log
# of their ratio with a standard error that allows for the pairing.


# %%
@cache
def ours(table, n, gamma, method, target):
    a = errors.loc[table, n, gamma][method, target].to_numpy()
    return np.log(a.mean()) + (a - a.mean()) / a.mean()


def se(terms):
    return terms.std(ddof=1) / np.sqrt(len(terms))


robust, local = ours(1, 60, 10, "DMRR", "mean"), ours(1, 60, 10, "NPAR2", "mean")
print(f"log ratio {np.mean(robust - local):z.3f}")
print(f"standard error, paired: {se(robust - local):.3f}")
print(f"if they were independent: {np.hypot(se(robust), se(local)):.3f}")

# %%
summary = study.summarise(errors)
entry = summary.set_index([*ROW, "method", "target"]).loc[1, 60, 10, "DMRR", "mean"]
assert np.isclose(np.exp(robust.mean()), entry["value"])
assert np.isclose(se(robust), entry["se"] / entry["value"])
assert not defaults or np.hypot(se(robust), se(local)) > 8 * se(robust - local)

# %% [markdown]
# Pairing shrinks the standard error about tenfold, and a lead of a few percent becomes certain. The
# printed tables cannot show this. It takes the individual replicates.
#
# ## The rankings and trends
#
# Most claims in §6 are a bundle of statements that one thing is smaller than another. We write each
# statement as a difference of logarithms that should be negative. It counts *for* the claim if it
# is more than three standard errors below zero, *against* if it is as far above, and is otherwise
# *open*. The bar is high because there are several hundred statements.


# %%
def vote(difference):
    z = difference.mean() / se(difference)
    return "for" if z < -3 else "against" if z > 3 else "open"


def verdict(votes):
    if "against" in votes:
        return "fails"
    return "partly open" if "open" in votes else "holds"


vote(robust - local)

# %% [markdown]
# The folded cell spells out the claims, which the table paraphrases. M and V mark the mean and the
# variance. The column "printed" counts the statements that are true of the paper's own tables. One
# vote against is enough to fail a claim, since most are made for every case. Where a claim speaks of
# $\gamma = 5$ we use our runs at 5.5, for the reason given in the second half of the chapter.


# %% tags=["hide-input"]
def statements(L):
    """For each claim, differences that should be negative. L gives the log of a SIMSE."""
    M, V = study.TARGETS
    others = {M: ["PAR", "NPAR2", "DMRR"], V: study.METHODS}  # the NPAR means are one and the same

    def best(winner, table, gammas, target, field=None):
        rest = [m for m in field or others[target] if m != winner]
        return [
            L(table, n, g, winner, target) - L(table, n, g, m, target)
            for n, g, m in product(N, gammas, rest)
        ]

    def lead(winner, loser, n, g, target):
        return L(1, n, g, loser, target) - L(1, n, g, winner, target)

    return {
        "§6.1 With both models right, PAR is best (M)": best("PAR", 1, [0], M),
        "§6.1 With both models right, PAR is best (V)": best("PAR", 1, [0], V),
        "§6.1 If γ > 0, DMRR is best (M)": best("DMRR", 1, G[1:], M),
        "§6.1 If γ > 0, DMRR is best (V)": best("DMRR", 1, G[1:], V),
        "§6.1 If γ ≥ 5, PAR is worst, with one named exception (M, V)": [
            -lead(m, "PAR", n, g, t)
            for n, g, t in product(N, G[2:], (M, V))
            for m in others[t][1:]
            if (n, g, m) != (20, 5.5, "NPAR1")
        ],
        "§6.1 NPAR2 is the best NPAR (V)": best("NPAR2", 1, G, V, ["NPAR1", "NPAR3"]),
        "§6.1 NPAR1 is the worst NPAR (V)": [
            -lead(m, "NPAR1", n, g, V) for n, g, m in product(N, G, ["NPAR2", "NPAR3"])
        ],
        "§6.1 NPAR1 improves from n = 20 to 60 (V)": [
            L(1, 60, g, "NPAR1", V) - L(1, 20, g, "NPAR1", V) for g in G
        ],
        "§6.1 So does PAR (V)": [L(1, 60, g, "PAR", V) - L(1, 20, g, "PAR", V) for g in G],
        "§6.1 NPAR3 gains on NPAR2 from n = 20 to 60 (V)": [
            lead("NPAR2", "NPAR3", 60, g, V) - lead("NPAR2", "NPAR3", 20, g, V) for g in G
        ],
        "§6.1 DMRR's lead over PAR grows with γ (M, V)": [
            lead("DMRR", "PAR", n, g, t) - lead("DMRR", "PAR", n, next_g, t)
            for n, (g, next_g), t in product(N, pairwise(G), (M, V))
        ],
        **{
            f"§6.1 DMRR leads NPAR2 by more at γ = 2.5 and 5 than at 10 ({t[0].upper()})": [
                lead("DMRR", "NPAR2", n, 10, t) - lead("DMRR", "NPAR2", n, g, t)
                for n, g in product(N, G[1:3])
            ]
            for t in (M, V)
        },
        "§6.1, 6.2 PAR worsens with each step in γ (M, V)": [
            L(k, n, g, "PAR", t) - L(k, n, next_g, "PAR", t)
            for k, n, (g, next_g), t in product((1, 2), N, pairwise(G), (M, V))
        ],
        "§6.2 If γ = 0, PAR is still best (M)": best("PAR", 2, [0], M),
        "§6.2 But it is worse than in Table 1 (M)": [
            L(1, n, 0, "PAR", M) - L(2, n, 0, "PAR", M) for n in N
        ],
        "§6.2 If γ > 0, DMRR is best (M)": best("DMRR", 2, G[1:], M),
        "§6.2 If γ ≥ 5, the wrong variance model helps PAR (V)": [
            L(2, n, g, "PAR", V) - L(1, n, g, "PAR", V) for n, g in product(N, G[2:])
        ],
    }


def theirs(table, n, gamma, method, target):
    return np.log(printed.loc[(table, n, gamma), (method, target)])


report = []
for (claim, differences), on_paper in zip(statements(ours).items(), statements(theirs).values()):
    votes = [vote(difference) for difference in differences]
    counts = {kind: votes.count(kind) for kind in ("for", "open", "against")}
    true_in_print = f"{sum(d < 0 for d in on_paper)}/{len(votes)}"
    report.append({"claim": claim, "printed": true_in_print, **counts, "verdict": verdict(votes)})
report = pd.DataFrame(report, index=range(1, len(report) + 1))
Markdown(report.to_markdown())

# %% tags=["prose"]
totals = report[["for", "open", "against"]].sum()
if defaults:
    assert report.index[report["verdict"] == "fails"].tolist() == [2, 13]
    assert set(report["verdict"][[1, 3, 6, 7, 15, 17]]) == {"holds"}
    assert report["printed"][[10, 13]].tolist() == ["3/5", "3/6"] and report["for"][13] == 0
    assert vote(ours(1, 20, 0, "PAR", "variance") - ours(1, 20, 0, "DMRR", "variance")) == "against"
Markdown(f"""
Of {totals.sum()} statements, {totals["for"]} are confirmed, {totals["open"]} are open and
{totals["against"]} are contradicted.
""")

# %% [markdown]
# The paper's central claims are the firmest. PAR has the best mean when its model is right (1 and
# 15), and DMRR has the best mean whenever it is not (3 and 17), in every row and beyond reasonable
# doubt. The order of the three nonparametric variances (6 and 7) is just as clear. "Partly open" is
# no criticism: it means that 500 replicates cannot settle some of the rows.
#
# Two claims fail, for different reasons. Claim 2 is true of the printed table and false of ours. At
# $n = 20$ our PAR now and then returns a wild variance, enough to put it behind DMRR; exercise 2
# looks into that. Claim 13 is true in only half of the paper's own comparisons, and none of ours
# supports it. The text says that DMRR gains most on NPAR2 when the bumps are small or moderate,
# without saying in which curve. That is so for the mean (12), but not for the variance. Claim 10
# does not fail, but it too is true in only three of the paper's own five comparisons.
#
# ## By how much?
#
# §6.1 also gives sizes: six percentages by which DMRR's error is below NPAR2's at $\gamma = 2.5$.
# The printed figures have simulation error too, so $z$ allows for both, as in chapter 7.


# %%
def saving(difference):
    """A log ratio as a percentage saved, and its standard error."""
    ratio = np.exp(difference.mean())
    return 100 * (1 - ratio), 100 * ratio * se(difference)


quoted = {"mean": [14.9, 13.9, 11.6], "variance": [4.8, 9.4, 16.0]}

# %% tags=["prose"]
rows = []
for target, percentages in quoted.items():
    for n, claimed in zip(N, percentages):
        saved, error = saving(ours(1, n, 2.5, "DMRR", target) - ours(1, n, 2.5, "NPAR2", target))
        z = (saved - claimed) / (error * np.sqrt(1 + replicates / 500))
        rows.append([agreement.SIMSE[target], n, f"{claimed}%", f"{saved:z.1f}% ± {error:.1f}", z])
        assert not defaults or -3 < z < 0
Markdown(
    pd.DataFrame(rows, columns=["", "n", "paper", "ours", "z"]).to_markdown(
        index=False, floatfmt="z.1f"
    )
)

# %% [markdown]
# No single gap reaches three standard errors, but all six point the same way. We confirm a saving
# of about a tenth in the mean, a little less than the paper reports. For the variance we confirm
# that the saving grows with $n$. At $n = 20$ ours has the opposite sign.
#
# The next figure shows that comparison in every row of both tables. It tests the promise on which
# the paper's recommendation rests: that even with a poor model, DMRR is "generally no worse than
# the local linear smooth" (§6.2).

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 2, figsize=(style.WIDTH, 5.4), sharex=True, sharey="row")
duels = {}
for ax, (target, table) in zip(panels.flat, product(study.TARGETS, (1, 2))):
    keys = [(table, n, gamma) for n, gamma in product(N, G)]
    gaps = [ours(*key, "DMRR", target) - ours(*key, "NPAR2", target) for key in keys]
    duels |= {(target, *key): vote(gap) for key, gap in zip(keys, gaps)}
    saved, error = np.transpose([saving(gap) for gap in gaps])
    place = np.array([N.index(n) * 6 + G.index(gamma) for _, n, gamma in keys])
    on_paper = 100 * (1 - printed["DMRR", target] / printed["NPAR2", target])[keys]
    ax.axhline(0, **style.line("truth", linewidth=1, label=None))
    ax.errorbar(place, saved, 3 * error, fmt="o", color="black", ms=3, lw=1, label="ours ± 3 se")
    ax.plot(place + 0.3, on_paper, "x", color="#d55e00", markersize=5, label="printed")
    ax.set_title(f"Table {table}, {agreement.SIMSE[target]}")
    ax.set_xticks(place, [f"{gamma:g}" for _, _, gamma in keys], fontsize=7.5)
for ax in panels[1]:
    sizes = ax.secondary_xaxis(-0.1)
    sizes.set_xticks([2, 8, 14], [f"$\\gamma$, at $n$ = {n}" for n in N])
    sizes.tick_params(length=0)
    sizes.spines["bottom"].set_visible(False)
figure.supylabel("DMRR's saving over NPAR2, %", fontsize=11)
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
plt.show()

# %% tags=["prose"]
duels = pd.Series(duels).sort_index()
tally = {key: part.tolist() for key, part in duels.groupby(level=[0, 1])}
if defaults:
    assert set(duels["mean"]) == {"for"}
    assert [key[2:] for key in duels.index[duels == "against"]] == [(20, 2.5), (40, 2.5)]
    assert set(duels["variance", 1, 40]) | set(duels["variance", 1, 60]) == {"for"}
Markdown(f"""
Above the line DMRR wins. For the mean it wins clearly in {duels["mean"].tolist().count("for")} of
the 30 rows. For the variance it wins in {tally["variance", 1].count("for")} of the 15 rows of
Table 1. In Table 2, where the paper calls the difference negligible, it wins in
{tally["variance", 2].count("for")}, loses in {tally["variance", 2].count("against")}, and cannot be
told from NPAR2 in {tally["variance", 2].count("open")}.
""")

# %% [markdown]
# The top panels slope down within each sample size, as the paper says: the worse the model, the
# less it is worth. The largest saving of all comes at $\gamma = 0$. In the bottom panels the
# promise is kept, except for a dip at $\gamma = 2.5$. It is deepest at $n = 20$, where it appears in
# both tables, and a trace remains in Table 2 at $n = 40$.
#
# We picked that dip out after looking, so it needs confirming on new data. While we are there, we
# can ask which data sets cause it.

# %%
cell = study.Cell(table=1, n=20, gamma=2.5)
fits = study.fit_all(cell.design, cell.responses(seed + 1, replicates=3000))
a, b = (cell.errors(fits[method].variance, "variance") for method in ("DMRR", "NPAR2"))
saved, error = saving(np.log(a.mean() / b.mean()) + a / a.mean() - b / b.mean())
gave_up = fits["DMRR"].mean.bandwidth > 0.5

# %% tags=["prose"]
assert not defaults or (saved < -3 * error and a[~gave_up].mean() < b[~gave_up].mean())
Markdown(f"""
On 3,000 new data sets the saving is {saved:z.1f}% ± {error:.1f}. In {gave_up.mean():.0%} of them,
PRESS\\*\\* takes the bumps for noise and smooths the parabola's residuals with a bandwidth of more
than half the range. There DMRR's average *asev* is {a[gave_up].mean():.0f} against NPAR2's
{b[gave_up].mean():.0f}. In the rest it is {a[~gave_up].mean():.0f} against {b[~gave_up].mean():.0f}.
""")

# %% [markdown]
# So the dip is real in our program. This row was one of claim 4's open votes, and with 3,000
# replicates it would count against. With few points and faint bumps, DMRR sometimes trusts the
# parabola, the bumps stay in the residuals, and they poison its variance as they do PAR's. The
# printed tables show no such dip. Perhaps the authors' search avoided those wide bandwidths. We
# can try that, by offering the mean no candidate above 0.3.


# %%
def effect_of_a_cap(cell, target):
    candidates = tuple(np.geomspace(1 / (cell.n - 1), 0.3, 30))
    y = cell.responses(seed + 1, replicates=1000)
    designs = cell.design, replace(cell.design, bandwidth_mean=candidates)
    free, capped = (cell.errors(getattr(algorithm.dmrr(d, y), target), target) for d in designs)
    return capped.mean() / free.mean() - 1


at_the_dip = effect_of_a_cap(study.Cell(1, 20, 2.5), "variance")
right_model = effect_of_a_cap(study.Cell(1, 60, 0), "mean")

# %% tags=["prose"]
assert not defaults or at_the_dip < 0 < right_model
Markdown(f"""
The cap changes SIMSE(V) at the dip by {at_the_dip:+z.0%}. But it changes SIMSE(M) by
{right_model:+z.0%} at $n = 60$ and $\\gamma = 0$, where a wide bandwidth is the right answer. It
trades one mismatch for another, so we leave the search as it is.
""")

# %% [markdown]
# ## The abstract and the conclusions
#
# The abstract makes two charges: that a wrong parametric model gives faulty inferences, and that
# nonparametric estimates are highly variable. The tables measure neither directly, so we do. At
# $n = 40$ we count how often PAR's usual 95% interval for the mean covers the truth, and split each
# method's SIMSE(M) into sampling variance and squared bias.

# %%
grid = study.SCORING_X
at = Regressors.polynomial(grid / 10, degree=2)
rows = {}
for gamma in G[:3]:
    cell, truth = study.Cell(1, 40, gamma), true_mean(grid, gamma)
    fits = study.fit_all(cell.design, cell.responses(seed, 500))
    curves = {method: fits[method].mean(at) for method in ("PAR", "NPAR2", "DMRR")}
    sd = np.sqrt(np.sum(at.matrix @ fits["PAR"].mean.covariance * at.matrix, axis=-1))
    rows[gamma] = {"PAR's coverage": np.mean(np.abs(curves["PAR"] - truth) < 1.96 * sd)}
    rows[gamma] |= {f"variance, {m}": c.var(axis=0).mean() for m, c in curves.items()}
    rows[gamma] |= {
        f"bias², {m}": np.mean((c.mean(axis=0) - truth) ** 2) for m, c in curves.items()
    }
split = pd.DataFrame(rows)

# %% tags=["prose"]
if defaults:
    spread = split.loc["variance, DMRR"] / split.loc["variance, NPAR2"]
    assert split.iloc[0, 0] > 0.9 and (split.iloc[0, 1:] < 0.5).all()
    assert split.loc["variance, NPAR2", 0] > 3 * split.loc["variance, PAR", 0]
    assert spread[0] < 0.8 and (spread[[2.5, 5.5]] > 0.95).all()
    assert (split.loc["bias², DMRR"] < split.loc["bias², NPAR2"]).all()
Markdown(split.add_prefix("γ = ").to_markdown(floatfmt=".2f"))

# %% [markdown]
# Both charges stand. Even faint bumps leave a 95% interval covering less than half the
# time, and with a right model the smoother has over three times PAR's sampling variance. The split
# adds something that the paper does not say. DMRR is steadier than the smoother when the parabola
# is right. Once there are bumps it is just as variable, and its advantage is all in the bias: the
# parabola has taken out the curvature that a local line would flatten.
#
# §7 concludes that DMRR beats the parametric fit when the data have anomalies, and beats the
# smoothers when the model describes much of the truth. Those are claims 3, 4 and 17 and the figure
# above, and they hold, apart from the dip in the variance. Its claim of asymptotic superiority is
# tested in [chapter 5](05_asymptotics.ipynb), where it matters a great deal how $\lambda$ is chosen.
#
# ## Where we depart from the printed text
#
# Six readings need defending. For each we run the alternative and let the printed numbers choose.
# The [reference page](../docs/reproduction.md) lists these and the smaller ones.
#
# ### The rows labelled γ = 5.0
#
# This one needs no simulation. PAR's squared bias is very nearly the mean square of what a parabola
# leaves of the sine wave, which is $c\gamma^2$ for a constant $c$. Its variance is roughly its
# error at $\gamma = 0$. So each printed SIMSE(M) tells us the $\gamma$ that produced it.

# %%
wave = true_mean(grid, 1) - true_mean(grid, 0)
c = np.mean((wave - np.polynomial.Polynomial.fit(grid, wave, 2)(grid)) ** 2)

by_label = datasets.printed_tables().query("method == 'PAR' and target == 'mean'")
by_label = by_label.pivot(index=["table", "n"], columns="gamma", values="value")
implied = np.sqrt(by_label.sub(by_label[0], axis=0) / c).drop(columns=0)
assert np.abs(implied - G[1:]).max(axis=None) < 0.2

# %% tags=["prose"]
BLOCK = "Table {0[0]}, n = {0[1]}".format
implied = implied.set_axis(implied.index.map(BLOCK)).add_prefix("labelled ")
Markdown(implied.rename_axis("implied γ").to_markdown(floatfmt=".2f"))

# %% tags=["prose"]
at_five = study.summarise(study.run_study(N, [5.0], replicates, seed))
as_labelled = agreement.against_paper(at_five, [5.0], relabelled={})
as_inferred = agreement.against_paper(summary, [5.0])
Markdown(f"""
Three columns return their labels. The other returns about 5.5, in all six blocks. Simulation
agrees: of the 60 numbers in those rows we miss {agreement.missed(as_labelled).sum()} at γ = 5.0,
by up to {as_labelled["z"].abs().max():.0f} standard errors, and
{agreement.missed(as_inferred).sum()} at 5.5. We infer a slip between program and manuscript. It
changes none of the paper's conclusions.
""")

# %% [markdown]
# ### The variance's mixing parameter
#
# The estimator of $\lambda_\sigma$ in §5.2 judges the local fit on the same squared residuals that
# it was fitted to, which flatters it. We leave each point out of the first factor, as
# [chapter 6](06_press.ipynb) explains:
#
# $$ \hat\lambda_\sigma = \frac{\langle \hat{\boldsymbol\sigma}^{2(\mathrm{LLR})}_{-i} - \hat{\boldsymbol\sigma}^{2(\mathrm{GLM})}_{-i},\; \mathbf e^2 - \hat{\boldsymbol\sigma}^{2(\mathrm{GLM})} \rangle}{\| \hat{\boldsymbol\sigma}^{2(\mathrm{LLR})} - \hat{\boldsymbol\sigma}^{2(\mathrm{GLM})} \|^2} $$
#
# To try another reading we refit the same data sets, up to 500 in each row. The telling quantity is
# DMRR's SIMSE(V) as a fraction of NPAR2's, averaged over $\gamma$.

# %%
same = errors.query("replicate < 500").groupby(ROW).mean()


def rerun(measure, tables=(1, 2)):
    """The average of measure(cell, responses) in each row."""
    cells = {key: study.Cell(*key) for key in product(tables, N, G)}
    rows = [measure(cell, cell.responses(seed, min(replicates, 500))) for cell in cells.values()]
    index = pd.MultiIndex.from_tuples(cells, names=ROW)
    return pd.DataFrame([{k: np.mean(v) for k, v in row.items()} for row in rows], index)


def as_printed(cell, Y):
    fit = algorithm.dmrr(cell.design, Y, lambda_variance="printed")
    return {"error": cell.errors(fit.variance, "variance")}


# %% tags=["prose"]
fractions = {
    "the paper": printed["DMRR", "variance"] / printed["NPAR2", "variance"],
    "§5.2 as printed": rerun(as_printed)["error"] / same["NPAR2", "variance"],
    "leave-one-out": same["DMRR", "variance"] / same["NPAR2", "variance"],
}
fractions = pd.DataFrame(fractions).groupby(["table", "n"]).mean()
if defaults:
    distance = fractions.sub(fractions["the paper"], axis=0).abs()
    assert (distance["leave-one-out"] < distance["§5.2 as printed"]).tolist() == [0, 1, 1, 1, 1, 1]
    assert (fractions["§5.2 as printed"] > 0.95).all() and (fractions.loc[2].iloc[:, 1] > 1).all()
Markdown(fractions.set_axis(fractions.index.map(BLOCK)).to_markdown(floatfmt=".2f"))

# %% [markdown]
# In Table 1 the paper's fraction falls steadily with $n$. The printed formula gains 5% at best,
# and in Table 2 it loses to NPAR2. Leave-one-out follows the fall, and is the closer in five of the
# six blocks. And on LIDAR only leave-one-out keeps VMRR off the local fit, as the paper's account
# of Figure 1(c) requires ([chapter 4](04_algorithm.ipynb)). We infer that the authors' program
# left points out.
#
# ### The mean's mixing parameter
#
# It would be natural to treat $\lambda_\mu$ the same way. The text says that it should be near 0
# for a right model and rise toward 1 for a wrong one. Does the printed formula do that?


# %%
def both_rules(cell, Y):
    plain = algorithm.dmrr(cell.design, Y).mean
    left_out = algorithm.dmrr(cell.design, Y, lambda_mean="leave-one-out").mean
    lambdas = {"at 1": plain.mixing == 1, "plain": plain.mixing, "left out": left_out.mixing}
    return lambdas | {"error": cell.errors(left_out, "mean")}


mixing = rerun(both_rules, tables=[1])


# %% tags=["hide-input"]
def two_readings(method, target, adopted, other, other_values):
    figure, panels = plt.subplots(1, 3, figsize=(style.WIDTH, 2.9), sharey=True)
    for ax, n in zip(panels, N):
        ax.plot(G, same[method, target][1, n], **style.line("DMRR", label=adopted))
        ax.plot(G, other_values[1, n], **style.line("PAR", label=other))
        ax.plot(G, printed[method, target][1, n], "x", color="#d55e00", ms=6, label="Table 1")
        ax.set(title=f"$n$ = {n}", xlabel="$\\gamma$")
    panels[0].set(ylabel=f"{method}'s {agreement.SIMSE[target]}", ylim=(0, None))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    plt.show()


two_readings("DMRR", "mean", "as printed (adopted)", "leave-one-out", mixing["error"])

# %% tags=["prose"]
right, wrong = mixing.xs(0.0, level="gamma").mean(), mixing.xs(10.0, level="gamma").mean()
assert not defaults or (right["plain"] > 0.99 and right["left out"] < 0.2 < 0.9 < wrong["left out"])
Markdown(f"""
It does not. Clipped to [0, 1], the printed estimate is exactly 1 in {mixing["at 1"].mean():.1%} of
the data sets of Table 1, and it averages {right["plain"]:.3f} even when the parabola is right. The
leave-one-out version behaves as the text describes, rising from {right["left out"]:.2f} at γ = 0 to
{wrong["left out"]:.2f} at γ = 10.
""")

# %% [markdown]
# Yet the crosses follow the solid line. The dashed one is too good at $\gamma = 0$, and at $n = 20$
# it is much too bad once there are bumps. So here we keep the printed formula, and part only with
# its description. We infer that the published MMRR is, in effect, the parabola plus *all* of its
# smoothed residuals. It adapts through its bandwidth, not through $\lambda_\mu$.
#
# ### The ends of NPAR1
#
# A pseudo-residual compares a point with its two neighbours, and the end points have only one. The
# paper does not say what to do. We use the first difference, $(y_2 - y_1)^2/2$. The obvious
# alternative is to borrow the pseudo-residual next door.


# %%
def borrowed_ends(cell, Y):
    squares = residuals.squared_pseudo_residuals(np.arange(cell.n), Y)
    squares[:, [0, -1]] = squares[:, [1, -2]]
    return {"error": cell.errors(press.local_variance_fit(cell.design, squares), "variance")}


borrowed = rerun(borrowed_ends, tables=[1])["error"]

# %% tags=["hide-input"]
two_readings("NPAR1", "variance", "first differences (adopted)", "borrowed", borrowed)

# %% tags=["prose"]
slope_alone = np.diff(true_mean(np.linspace(0, 10, 20), 0))[-1] ** 2 / 2
assert not defaults or (printed["NPAR1", "variance"][1, 20] > 5 * borrowed[1, 20]).all()
Markdown(f"""
Of the two, only first differences give the huge printed errors at $n = 20$, and their growth with γ. A first
difference does not cancel the slope of the mean. With no noise and no bumps at all, it reports a
variance of {slope_alone:.0f} at the right-hand end, where the truth is {true_variance(10):.0f}. If we
have read this correctly, most of NPAR1's poor showing at $n = 20$ comes from two points, and is no
fault of differencing.
""")

# %% [markdown]
# ### Negative variances
#
# §3.3 chooses MRR1 for the variance because MRR2 could go negative. But a local *line* through
# positive numbers can go negative too, usually at an end. We never return such a value: a smoothed
# variance is held at a tenth of the local average of the squares, or more. Does that move the
# tables?


# %%
def unfloored(cell, Y):
    fit = rivals.npar2(cell.design, Y).variance
    raw = fit.smoother.smooth(fit.y, fit.choice, positive=False)
    return {"negative": raw(at).min(axis=1) < 0, "error": cell.errors(raw, "variance")}


raw = rerun(unfloored, tables=[1])

# %% tags=["prose"]
change = (raw["error"] / same["NPAR2", "variance"] - 1).abs().max()
Markdown(f"""
NPAR2's raw smooth is negative somewhere in {raw["negative"].mean():.0%} of the data sets. Leaving
it so changes none of NPAR2's entries in Table 1 by more than {change:.1%}. The floor matters to anyone who
needs a weight or a standard deviation, but the tables cannot tell us what the authors did.
""")

# %% [markdown]
# ### Where the bandwidth search starts
#
# The paper says to minimise PRESS\*\*, but not over what range. For the mean we search from one
# design spacing up to the whole range of $x$. For the variance we start at two spacings, since a
# narrower kernel would estimate a variance from two or three squares.
#
# That reason is sound, but it came second. We tried about twenty variants of the search against the
# printed tables, among them finer grids, other limits and other criteria, and kept this one. It is
# a single rule for all 300 numbers, but it was *chosen after looking*. Here is what it buys.


# %%
@cache
def narrow_start(table, n):
    return replace(study.Cell(table, n, 0.0).design, variance_search_start=1)


def from_one_spacing(cell, Y):
    fits = study.fit_all(narrow_start(cell.table, cell.n), Y)
    return {method: cell.errors(fit.variance, "variance") for method, fit in fits.items()}


# %% tags=["prose"]
one, two = rerun(from_one_spacing), same.xs("variance", axis=1, level="target")
goal = printed.xs("variance", axis=1, level="target")
off = [np.median(np.abs(values / goal - 1)) for values in (one, two)]
lower = (two < one * (1 - 1e-9)).drop(columns="PAR")  # a tie is not an improvement
Markdown(f"""
The median deviation from the printed SIMSE(V) is {off[0]:.1%} when the search starts at one
spacing, and {off[1]:.1%} at two; the verdict allows 8%. The wider start also lowers the true error
in {lower.to_numpy().sum()} of the {lower.size} entries that use a smoother, so it is the better estimator as
well as the closer match.
""")

# %% [markdown]
# ## What we cannot explain
#
# Our errors at $n = 20$ are still too large. One clue points at the design. NPAR1's end effect is a
# squared difference, squared again in *asev*, so it scales as the fourth power of the spacing. If
# the authors' $x$'s ran from 0 to 10 in steps of $10/n$, which makes $n + 1$ points, ours would be
# too high by a factor of $(20/19)^4 = 1.23$. The table gives the median excess of our values over
# the printed ones, in percent. Its last row compares 21 points with the printed $n = 20$.

# %%
one_more = (
    study.run_study([21], G, replicates, seed).groupby(ROW).mean().rename({21: 20}, level="n")
)
excess = (simse / printed - 1).groupby("n").median()
excess.loc["20, run with 21"] = (one_more / printed - 1).median()

# %% tags=["prose"]
assert round((20 / 19) ** 4, 2) == 1.23
columns = [(m, "mean") for m in ("PAR", "NPAR2", "DMRR")] + [(m, "variance") for m in study.METHODS]
if defaults:
    before, after = excess.loc[20], excess.loc["20, run with 21"]
    assert excess.loc[60].abs().max() < 0.05 and after.xs("mean", level="target").abs().max() < 0.01
    assert after["NPAR1", "variance"] < before["NPAR1", "variance"] / 2
    assert after["NPAR3", "variance"] > 0.15
shown = 100 * excess[columns].set_axis([f"{m} ({t[0].upper()})" for m, t in columns], axis=1)
Markdown(shown.to_markdown(floatfmt="+z.0f"))

# %% [markdown]
# At $n = 60$ everything is within 5%. At $n = 20$, one extra point removes the excess in the means
# and most of NPAR1's. It is a tempting lead, but it contradicts the printed sample sizes and does
# little for NPAR3, so we have not adopted it. The excess stands as a real difference between our
# program and the authors'. With many more replicates our own noise would shrink, and more of the
# entries at $n = 20$ would show as misses.
#
# In sum, the paper's case for its mean estimate reproduces everywhere. Its case for the variance
# estimate reproduces from $n = 40$ when the variance model is right, and DMRR is about level with
# the smoother when it is wrong. One label appears to be mistaken, and neither $\lambda$ seems to
# have worked quite as the text describes.
#
# ## Exercises
#
# **1.** Suppose that each method had been given its own data sets. How many replicates would the
# comparison that opened this chapter need to reach three standard errors? How many does it need
# with pairing?

# %% tags=["solution"]
gap = np.mean(robust - local)
for name, variance in [
    ("separate", robust.var() + local.var()),
    ("paired", np.var(robust - local)),
]:
    print(f"{name}: {9 * variance / gap**2:,.0f} replicates")

# %% [markdown] tags=["solution"]
# The standard error is $\sqrt{v/R}$, so we need $R = 9v/\text{gap}^2$. Giving every method the same
# data costs nothing and is worth thousands of replicates.

# %% [markdown]
# **2.** Claim 2 failed. With both models right and $n = 20$, compare PAR's variance estimate
# with DMRR's by the mean, the median and the maximum of *asev*. Which wins more often? Then stop
# PAR after two iterations, and compare it with the printed value.

# %% tags=["solution"]
pair = errors.loc[1, 20, 0.0].xs("variance", axis=1, level="target")[["PAR", "DMRR"]]
wins = np.mean(pair["PAR"] < pair["DMRR"])
assert not defaults or (wins > 0.5 and pair["PAR"].mean() > pair["DMRR"].mean())
print(f"PAR is better in {wins:.0%} of the data sets")

cell = study.Cell(table=1, n=20, gamma=0.0)
early = rivals.par(cell.design, cell.responses(seed, 500), max_iterations=2)
early = cell.errors(early.variance, "variance")
goal = printed.loc[(1, 20, 0), ("PAR", "variance")]
assert not defaults or abs(early.mean() - goal) < se(early)
print(f"stopped early: {early.mean():.1f} ± {se(early):.1f}; printed: {goal}")
Markdown(pair.agg(["mean", "median", "max"]).to_markdown(floatfmt=".1f"))

# %% [markdown] tags=["solution"]
# PAR wins more often and loses on average. Now and then its parabola passes close to the central
# points, so their variance falls and their weights rise, and with each iteration the fitted bowl
# grows steeper until one end is absurd. Stopping early cuts that off, and matches the printed value.
# Perhaps the authors' loop had a loose tolerance. We keep full convergence, because the paper
# defines PAR as maximum likelihood.

# %% [markdown]
# **3.** Squared error forgives a variance that is far too small, though that is the mistake that
# ruins an interval. Score the methods at $n = 60$ and $\gamma = 2.5$ by $r - \ln r - 1$, where
# $r = \sigma^2/\hat\sigma^2$. This is twice the expected loss in normal log-likelihood. Does claim 6
# survive?

# %% tags=["solution"]
cell = study.Cell(table=1, n=60, gamma=2.5)
losses = {}
for method, fit in study.fit_all(cell.design, cell.responses(seed, 500)).items():
    r = true_variance(grid) / fit.variance(at)
    losses[method] = np.mean(r - np.log(r) - 1, axis=1)
losses = pd.DataFrame(losses)
pairs = product(("NPAR3", "PAR"), ("NPAR2", "DMRR"))
assert not defaults or all(vote(losses[better] - losses[worse]) == "for" for better, worse in pairs)
Markdown(losses.agg(["mean", "sem"]).to_markdown(floatfmt=".3f"))

# %% [markdown] tags=["solution"]
# No. NPAR3, whose whole purpose is to undo the shrinking of the residuals, now beats both NPAR2 and
# DMRR. So does PAR, whose poisoned variance is too high over most of the range. Squared error
# rewarded NPAR2 and DMRR for guessing low. A ranking belongs to its loss function, and the paper's
# rankings of variance estimates are rankings by squared error.

# %% [markdown]
# **Next:** you now know what the method can do in a world built for testing it.
# [Chapter 9](09_own_data.ipynb) takes it to your own data.
