# %% [markdown]
# # 7. The simulation
#
# **Five methods are handed the same forty points and return five different pairs of curves. Which
# is closest to the truth?**
#
# With the LIDAR data we could not say, because nobody knows the true mean or variance of the
# atmosphere's echo. The theorems of [chapter 5](05_asymptotics.ipynb) do not help either: they
# describe what happens as $n$ grows without limit, and an experimenter with twenty runs is a long
# way from there. So §6 of the paper turns to the test world of [chapter 1](01_model.ipynb), draws
# thousands of data sets from it, and measures each method's error directly.
#
# This chapter repeats the whole experiment. It produces Figure 2 and Tables 1
# and 2. Then it asks a second question, the one that makes this a reproduction: are our 300 numbers
# the same as the authors' 300, up to the luck of the draw?
#
# The defaults below are the paper's design. You can change any of them. The computed sentences,
# tables and figures follow your values; the fixed text describes the defaults.

# %% tags=["parameters"]
seed = 2008  # in [0, inf)
replicates = 500  # data sets for each row of a table, in [2, 200000]
sizes = [20, 40, 60]  # sample sizes, in [8, 2000]
gammas = [0.0, 2.5, 5.0, 7.5, 10.0]  # heights of the bumps, in [0, 100]
workers = 1  # processes, in [1, 256]
scheduler = None  # address of a Dask scheduler, to use in place of the workers
out = None  # folder for the figures and tables

# %%
import matplotlib.pyplot as plt
import numpy as np
from IPython.display import Markdown

from dmrr_lib import agreement, scenario, study, tables
from dmrr_lib.model import Regressors
from dmrr_lib.plots import style
from dmrr_lib.plots.agreement import plot_agreement

style.use()
papers_grid = set(sizes) == set(study.SIZES) and set(gammas) == set(study.GAMMAS)
papers_design = papers_grid and replicates == study.REPLICATES
defaults = papers_design and seed == study.SEED

# %% [markdown]
# ## The test world and its four scenarios
#
# The $n$ values of $x$ are evenly spaced from 0 to 10. The same regressor drives the mean and the
# variance, so $z = x$, and the errors $\varepsilon_i$ are independent standard normals:
#
# $$ y_i = 2(x_i - 5)^2 + 5x_i + \gamma \sin\left(\frac{\pi(x_i - 1)}{2.25}\right) + g^{1/2}(x_i)\,\varepsilon_i \tag{6.1} $$
#
# $$ \sigma_i^2 = g(x_i) = \exp\{3.125 - 1.25x_i + 0.125x_i^2\} \tag{6.2} $$


# %%
def h(x, gamma):
    return 2 * (x - 5) ** 2 + 5 * x + gamma * np.sin(np.pi * (x - 1) / 2.25)


def g(x):
    return np.exp(3.125 - 1.25 * x + 0.125 * x**2)


x = np.linspace(0, 10, 40)
noise = np.random.default_rng(seed).standard_normal(40)
y = h(x, 5) + np.sqrt(g(x)) * noise

assert np.allclose(y, scenario.simulate(40, 5, np.random.default_rng(seed))[1])
assert g(np.array([0, 5, 10])).round().tolist() == [23, 1, 23]

# %% [markdown]
# As before, the variance is a bowl, 1 in the middle and about 23 at both ends, and the mean is a
# parabola with a sine wave laid on top.
#
# Our analyst fits only the parabola, and $\gamma$ is a dial for how wrong that is. At $\gamma = 0$
# the model is exactly right, and each turn of the dial adds bumps that no parabola can follow.
# To see the bumps, take the parabola away.

# %% tags=["hide-input"]
grid = np.linspace(0, 10, 1000)
figure, panels = plt.subplots(1, 4, figsize=(style.WIDTH, 2.5), sharey=True)
for ax, gamma in zip(panels, [0, 2.5, 5, 10]):
    bumps, band = h(grid, gamma) - h(grid, 0), 2 * np.sqrt(g(grid))
    ax.fill_between(grid, -band, band, color="0.92", linewidth=0)
    ax.plot(grid, bumps, **style.line("DMRR", linewidth=1.2))
    ax.plot(x, h(x, gamma) - h(x, 0) + np.sqrt(g(x)) * noise, **style.line("data"))
    ax.set(title=f"$\\gamma$ = {gamma}", xlabel="$x$")
panels[0].set_ylabel("$y$ minus the parabola")
plt.show()

# %% [markdown]
# The line is the sine wave and the grey band is two standard deviations of the noise on either side
# of zero. All four panels use the same errors. At $\gamma = 2.5$ the wave leaves the band only near
# the middle, and with the parabola put back an analyst could easily miss it. At $\gamma = 10$ nobody
# would. The interesting cases lie between, where the model is wrong but still worth something.
#
# The analyst must also choose a model for the variance. In Table 1 the choice is
# $\ln g = \theta_0 + \theta_1 x + \theta_2 x^2$, which is right. In Table 2 the square is left
# out. An exponential of a straight line can only rise or only fall, so it cannot make a bowl.
# Together these choices give the paper's four scenarios:
#
# | | Mean model right ($\gamma = 0$) | Mean model wrong ($\gamma > 0$) |
# |:--|:--|:--|
# | **Variance model right** (Table 1) | scenario 1 | scenario 2 |
# | **Variance model wrong** (Table 2) | scenario 3 | scenario 4 |
#
# ## Five methods on one data set
#
# The competitors come from [chapter 1](01_model.ipynb), and DMRR from
# [chapter 4](04_algorithm.ipynb). Every smoother is local linear regression (LLR), with its
# bandwidth chosen by the PRESS\*\* of [chapter 6](06_press.ipynb).
#
# | Method | Mean | Variance |
# |:--|:--|:--|
# | PAR | parabola, by weighted least squares (EWLS) | gamma regression (GLM) on the squared residuals |
# | NPAR1 | LLR | LLR on the squared pseudo-residuals |
# | NPAR2 | LLR | LLR on the squared residuals |
# | NPAR3 | LLR | NPAR2, scaled up for what the mean absorbed |
# | DMRR | parabola plus smoothed residuals (MMRR) | a mixture of the GLM and LLR (VMRR) |
#
# The three NPAR methods share one mean and differ only in the variance. None of them uses the
# analyst's models at all.
#
# The paper's Figure 2 shows one data set from scenario 2, with $n = 40$ and $\gamma = 5$. That data
# set was not published, so our figure cannot be the same picture. We could try seeds until one
# looked good, but then the figure would show our patience and not the methods. Instead we draw the
# 500 data sets of that row of Table 1, fit them all, and plot the first.

# %%
cell = study.Cell(table=1, n=40, gamma=5.0)
Y = cell.responses(seed, replicates=500)  # a data set in each row
fits = study.fit_all(cell.design, Y)

at = Regressors.polynomial(grid / 10, degree=2)  # the library works with x scaled to [0, 1]
means = {method: fit.mean(at) for method, fit in fits.items()}
variances = {method: fit.variance(at) for method, fit in fits.items()}
print("responses:", Y.shape, "  each set of curves:", means["DMRR"].shape)

# %% tags=["hide-input"]
figure, ((a, b), (c, d)) = plt.subplots(2, 2, figsize=(style.WIDTH, 6), sharex=True, sharey="row")
for ax, truth in [(a, h(grid, 5)), (b, h(grid, 5)), (c, g(grid)), (d, g(grid))]:
    ax.plot(grid, truth, **style.line("truth", label="truth"))
a.plot(x, Y[0], **style.line("data"))
for method, label in [("DMRR", "MMRR"), ("PAR", "EWLS"), ("NPAR2", "LLR")]:
    b.plot(grid, means[method][0], **style.line(method, label=label))
c.plot(grid, variances["PAR"][0], **style.line("PAR", label="GLM"))
for method, label in [("DMRR", "VMRR"), ("NPAR2", "residual-based"), ("NPAR1", "difference-based")]:
    d.plot(grid, variances[method][0], **style.line(method, label=label))

a.set(title="(a) The true mean, $n$ = 40, $\\gamma$ = 5", ylabel="$y$")
b.set(title="(b) Three estimates of the mean")
c.set(title="(c) The parametric variance", xlabel="$x$", ylabel="Variance")
d.set(title="(d) Three other estimates of the variance", xlabel="$x$")
c.set_ylim(0, 1.3 * c.get_ylim()[1])
for ax in (a, b, c, d):
    ax.legend(loc="upper center")
style.save(figure, out, "figure2")
plt.show()

# %% [markdown]
# **Figure 2.** Panel (a) shows the true mean and the data. In panel (b) the dashed parabola cuts
# through the bumps, while MMRR and LLR follow them so closely that the two curves are hard to tell
# apart.
#
# Panel (c) is the one to remember. PAR was given the *right* model for the variance, and on this
# data set its estimate is upside down. (On average it is nearly flat, as chapter 1 showed.) The
# variance model never sees the noise. It sees squared residuals, and PAR's residuals are noise
# plus the bumps that its parabola missed. In the middle, where the true variance is 1, they are
# almost all bump. The gamma regression has faithfully described the mean model's mistake.
#
# In panel (d) the mean has been repaired, or for the difference-based estimate avoided, and all
# three curves find the bowl. They are rough, as any curve drawn through forty squared normals
# must be. They also fall away at the very ends, where the truth is highest. For the two that use
# residuals this is no accident: a local line leans heavily on the last point, which leaves little
# residual there. VMRR is nearly the residual-based curve, because this data set gives it
# $\lambda_\sigma = 1$.
#
# Of its own picture the paper remarks that the parabola misses the bumps, that the other two means
# catch them, that PAR's variance is badly biased, and that the other variances have roughly the
# right shape. We turn each remark into a test, with thresholds of our own, and since we have 500
# data sets we can also ask whether the first is a fair example.

# %%
bumps = h(grid, 5) - np.polynomial.Polynomial.fit(grid, h(grid, 5), 2)(grid)
caught = {m: means[m] @ bumps / (bumps @ bumps) for m in means}  # 1: all of the bumps, 0: none
middle = np.abs(grid - 5) < 2.5
bowl = {m: v[:, middle].mean(axis=1) < v[:, ~middle].mean(axis=1) for m, v in variances.items()}

remarks = {
    "(b) EWLS catches under 1% of the bumps": np.abs(caught["PAR"]) < 0.01,
    "(b) MMRR and LLR catch over 75%": (caught["DMRR"] > 0.75) & (caught["NPAR2"] > 0.75),
    "(c) the GLM is over five times too high at x = 5": variances["PAR"][:, 500] > 5 * g(grid[500]),
    "(d) all three are lower in the middle half": bowl["DMRR"] & bowl["NPAR2"] & bowl["NPAR1"],
}
if seed == study.SEED:
    assert all(holds[0] for holds in remarks.values()) and not bowl["PAR"][0]
    assert fits["DMRR"].variance.mixing[0] == 1
    assert all(variances[m][0, [0, -1]].max() < g(0) / 3 for m in ("DMRR", "NPAR2", "NPAR1"))

# %% tags=["prose"]
lines = [f"| {k} | {'yes' if v[0] else 'no'} | {v.mean():.0%} |" for k, v in remarks.items()]
lines = "\n".join(["| Remark | In Figure 2 | In the 500 data sets |", "|:--|:--|--:|", *lines])
Markdown(f"""
{lines}

The first remark is true of any parabola. The second is the least dependable. Smoothing always shaves the peaks: on average MMRR
recovers {caught["DMRR"].mean():.0%} of the bumps' height, and LLR {caught["NPAR2"].mean():.0%}.
""")

# %% [markdown]
# ## From a picture to a number
#
# To rank the methods we need one number for each curve. The paper compares estimate with truth at
# 1,000 evenly spaced points and averages the squared gaps, for the mean and for the variance:
#
# $$ \mathit{asem} = \frac{1}{1000}\sum_{j=1}^{1000} \bigl(E(y_j) - \hat y_j\bigr)^2, \qquad \mathit{asev} = \frac{1}{1000}\sum_{j=1}^{1000} \bigl(\sigma_j^2 - \hat\sigma_j^2\bigr)^2 $$
#
# These are errors against the true curves, not residuals from the data, so a method gains nothing
# by chasing noise. Averaging them over 500 data sets, or *replicates*, gives the simulated
# integrated mean squared errors:
#
# $$ \mathrm{SIMSE(M)} = \frac{1}{500}\sum_{i=1}^{500} \mathit{asem}_i, \qquad \mathrm{SIMSE(V)} = \frac{1}{500}\sum_{i=1}^{500} \mathit{asev}_i $$
#
# A SIMSE is a sample mean. It has a standard error like any other, the standard deviation of its
# 500 terms over $\sqrt{500}$. The paper does not print these, and we shall need them.

# %%
asem = np.mean((h(grid, 5) - means["DMRR"]) ** 2, axis=1)
asev = np.mean((g(grid) - variances["DMRR"]) ** 2, axis=1)
for name, terms in [("SIMSE(M)", asem), ("SIMSE(V)", asev)]:
    print(f"DMRR's {name} = {terms.mean():.2f} ± {terms.std(ddof=1) / np.sqrt(500):.2f}")

# %% [markdown]
# That is one entry of Table 1, made by hand. The library's `run_study` does the same for all five
# methods, and keeps the error of every replicate.

# %%
one_row = study.run_study(sizes=[40], gammas=[5], tables=[1], seed=seed)
assert np.allclose(one_row["DMRR", "mean"], asem)
assert np.allclose(one_row["DMRR", "variance"], asev)

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(style.WIDTH, 2.8), sharey=True)
jitter = np.linspace(-0.3, 0.3, 500)
for ax, target, name in zip(panels, study.TARGETS, ["asem", "asev"]):
    for row, method in enumerate(study.METHODS):
        terms = one_row[method, target]
        ax.plot(terms, row + jitter, ".", markersize=1.5, color=style.LINES[method]["color"])
        ax.plot([terms.mean()] * 2, [row - 0.42, row + 0.42], "-", color="#d55e00", linewidth=2)
    ax.set(xscale="log", xlabel=name, title=f"Error in the {target}")
    ax.xaxis.set_major_formatter("{x:g}")
panels[0].set_yticks(range(5), study.METHODS)
panels[0].invert_yaxis()
plt.show()

# %% tags=["prose"]
worst = one_row["NPAR1", "variance"].sort_values(ascending=False)
Markdown(f"""
Each dot is one data set and each upright bar is a SIMSE. The scale is logarithmic. On the left,
PAR's errors form a tight cluster far from the rest, because they are nearly all bias, and the bias
is the same every time. The other clouds overlap almost entirely. On the right, look at the long
tails. NPAR1's median error is {worst.median():.0f} but its mean is {worst.mean():.0f}, and its 25
worst data sets supply {worst.iloc[:25].sum() / worst.sum():.0%} of the total.
""")

# %% [markdown]
# The tails have a simple source. A variance estimate is built from squares, and *asev* squares it
# again, so one error of three standard deviations enters at the fourth power. A SIMSE(V) therefore
# depends on a handful of unlucky data sets, and two honest simulations can differ in it by much
# more than its printed decimals suggest.
#
# ## The whole study
#
# The full design has 2 tables, 3 sample sizes and 5 values of $\gamma$, with 500 replicates in each
# row: 15,000 data sets, each fitted five ways. It takes seconds, because the replicates in a row
# share their $x$'s. The smoother matrices are built once, and smoothing 500 data sets is one matrix
# product.
#
# We add one value that the paper does not list. The printed rows labelled $\gamma = 5.0$ do not
# agree with a simulation at 5.0, and they agree very well with one at 5.5.
# [Chapter 8](08_report.ipynb) gives the evidence, and that of a few other places where we had to
# interpret the text. So our tables have a row for each value, and the printed numbers stand in the
# one for 5.5.

# %%
run_at = agreement.gammas_to_run(gammas)
errors = study.run_study(
    sizes, run_at, replicates, seed, workers=workers, scheduler=scheduler, progress=True
)
summary = study.summarise(errors)
comparison = agreement.against_paper(summary, gammas)
if out:
    tables.write(out, comparison, summary)
print(f"{len(errors):,} data sets, at γ = {run_at}")

# %% [markdown]
# The tables are dense, so look at Table 1 as a picture first. The lines are our results and the
# markers are the printed values.

# %% tags=["hide-input"]
shown = sorted(set(sizes))[:4]
figure, panels = plt.subplots(
    2, len(shown), figsize=(style.WIDTH, 5.2), sharex=True, sharey="row", squeeze=False
)
for (n, target, method), rows in comparison.query("table == 1 and n in @shown").groupby(
    ["n", "target", "method"], sort=False
):
    if target == "mean" and method in ("NPAR1", "NPAR3"):
        continue
    ax = panels[study.TARGETS.index(target), shown.index(n)]
    look = style.line(method, linewidth=1.2)
    ax.semilogy(rows["gamma_run"], rows["value"], **look)
    mark = {"marker": style.MARKERS[method], "fillstyle": "none", "markersize": 5}
    ax.plot(rows["gamma_run"], rows["paper"], linestyle="none", color=look["color"], **mark)
    ax.lines[-2].set(markevery=[], **mark)  # so that the legend shows both
    ax.yaxis.set_major_formatter("{x:g}")
for top, bottom, n in zip(*panels, shown):
    top.set_title(f"$n$ = {n}")
    bottom.set_xlabel("$\\gamma$")
for ax, name in zip(panels[:, 0], agreement.SIMSE.values()):
    ax.set_ylabel(name)
figure.legend(*panels[1, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
plt.show()

# %% [markdown]
# In the top row, the single NPAR curve stands for all three. PAR starts lowest, as it should when
# its model is right, and then climbs without limit, since its squared bias grows like $\gamma^2$.
# More data does not rescue it: its curve ends at the same height in all three panels. The smoother
# is nearly flat. It pays a fixed price for assuming nothing, and the price falls as $n$ grows. DMRR
# starts between the two and then runs just under the smoother. That shape is the paper's argument
# in one line: lose something when the model is right, and avoid disaster when it is wrong.
#
# In the bottom row PAR climbs again, although its variance model is right at every point of this
# figure. All of that damage comes through the residuals, as in Figure 2(c). DMRR and NPAR2 hardly
# notice $\gamma$. NPAR3 is somewhat worse, and NPAR1 is much worse, above all at $n = 20$.
#
# Here are the numbers, in the paper's layout. The caption's $z$ is the gap between our value and
# the printed one in standard errors; the next section defines it. It has nothing to do with the
# regressor $z$.

# %% tags=["prose"]
Markdown(tables.markdown(1, comparison, summary))

# %% [markdown]
# Read along a row to compare methods and down a column to turn the dial. At $\gamma = 0$ the bold
# entry for the mean is PAR's, and in every other row it is DMRR's, for us as for the authors. For
# the variance the two sets of bold entries coincide at $n = 40$ and 60. At $n = 20$ they sometimes
# part, and the next chapter asks whether that is more than chance.
#
# Table 2 repeats the experiment with the wrong variance model.

# %% tags=["prose"]
Markdown(tables.markdown(2, comparison, summary))

# %% tags=["prose"]
if defaults:
    by_row = comparison.pivot(
        index=["table", "target", "n", "gamma"], columns="method"
    ).sort_index()
    ours, theirs = by_row["value"], by_row["paper"]
    best = ours.idxmin(axis=1)
    same = best == theirs.idxmin(axis=1)
    assert best[1, "mean"].tolist() == ["PAR", "DMRR", "DMRR", "DMRR", "DMRR"] * 3
    assert same[1, "mean"].all() and same[1, "variance"].groupby("n").all().tolist() == [0, 1, 1]
    gain = (1 - ours["DMRR"] / ours["NPAR2"]).groupby(["table", "target", "n"]).mean()
    assert gain[1, "variance", 60] > 0.1 and gain[2, "variance"].abs().max() < 0.02
    assert (ours["PAR"][2, "mean", :, 0.0] > ours["PAR"][1, "mean", :, 0.0]).all()

# %% [markdown]
# The NPAR columns estimate the same quantities as in Table 1, since those methods use no model.
# They differ only because the data sets are new, which makes them a free demonstration of
# simulation error. The real changes are in the other two columns. At $\gamma = 0$ PAR's mean is
# worse than before, because a wrong variance model gives it poor weights. And DMRR's lead over
# NPAR2 in the variance, more than a tenth at $n = 60$ in Table 1, has all but gone. With nothing
# useful in the parametric variance, VMRR falls back on the smoother.
#
# ## Did we reproduce the tables?
#
# Our numbers are not the printed ones, and could not be: the authors' random draws are lost. The
# most that a correct reproduction can do is to differ from them as two runs of the same program
# would. So we measure each gap in standard errors. Both numbers are noisy. If the programs are the
# same, their errors have the same standard deviation $s$, which we can estimate from our own
# replicates, and the paper's standard error is $s/\sqrt{500}$:
#
# $$ z = \frac{\text{ours} - \text{printed}}{\sqrt{\mathrm{se}_{\text{ours}}^2 + \mathrm{se}_{\text{paper}}^2}} $$

# %%
compared = comparison.dropna(subset="paper")  # other sizes and γ's have nothing to compare with
s = compared["se"] * np.sqrt(replicates)
z = (compared["value"] - compared["paper"]) / np.sqrt(s**2 / replicates + s**2 / 500)

assert np.allclose(z, compared["z"])
print(f"{np.sum(np.abs(z) <= 3)} of {len(z)} numbers lie within 3 standard errors")

# %% tags=["hide-input"]
if len(compared):
    style.save(plot_agreement(comparison), out, "agreement")
    plt.show()
if defaults:
    assert set(compared["n"][np.abs(z) > 3]) == {20}
    assert np.mean(z[compared["n"] == 20] > 0) > 0.85 and abs(z[compared["n"] == 60].mean()) < 0.2
    assert 0.3 < z[(compared["n"] == 40) & (compared["target"] == "variance")].mean() < 1
    assert (ours / theirs)["PAR"][1, "variance", 20].max() > 1.5
    assert 1e4 < compared["paper"].max() / compared["paper"].min() < 2e4

# %% [markdown]
# Panels (a) and (b) plot each of our numbers against its printed twin. They follow the diagonal
# across four orders of magnitude. But logarithmic axes flatter everyone, so panels (c) and (d) show
# the same points as $z$. A perfect reproduction would scatter them about zero like standard
# normals, nearly all within the grey band.
#
# At $n = 60$ that is what we see. At $n = 40$ the errors in the variance lean a little high. At
# $n = 20$ the lean is plain in both panels. Most points are inside the band, yet nearly all lie
# above zero, and every ringed miss is there. Our errors in the smallest samples are systematically
# larger than the authors'. Something in their program differs from ours, in a way that matters
# most when points are few. Chapter 8 follows that trail as far as we could.
#
# A picture invites a generous reading, so the project has a fixed rule, in two parts.
#
# - At least 290 of the 300 numbers must have $|z| \le 3$. With normal errors we would expect about
#   one miss. We allow ten, because the tails are heavy, and because the three NPAR methods share a
#   mean, so that one unlucky number counts three times.
# - The median of $|\text{ours}/\text{printed} - 1|$ must be at most 3% for SIMSE(M) and 8% for
#   SIMSE(V). This closes a loophole. A program that blew up once in every row would have huge
#   standard errors, and so small $z$'s everywhere. It could not also have small deviations. You can
#   see the loophole in Table 1 at $n = 20$, where a few wild fits put PAR's SIMSE(V) far above the
#   printed value with no miss.

# %%
if papers_design:
    print(agreement.Verdict.of(comparison))
else:
    print("No verdict: the rule is for the paper's sizes, γ's and 500 replicates.")

# %% [markdown]
# `make reproduce` ends with this verdict and fails if it is negative. The tests show that the rule
# rejects a broken estimator, and that it rejects our own program if the rows labelled 5.0 are
# taken at their word. Still, it says only that we are about as close as 500 replicates can tell,
# not that the two programs are the same. Nor is it a blind test, since these same tables guided
# our reading of the text wherever it was silent.
#
# ## A study of your own
#
# Nothing ties the study to the paper's grid. This command runs the chapter with larger samples and
# gentler bumps on two processes, and puts its notebook, tables and figures in a new folder under
# `build/runs`:
#
# ```
# make run CHAPTER=7 SET="sizes=[100,200] gammas=[0,0.5,1] replicates=2000 workers=2"
# ```
#
# Each row of a table draws from its own random stream, in chunks of at most 500 replicates. A row's
# numbers therefore do not depend on which other rows you ask for, or on how many workers share the
# job. With `scheduler` set to the address of a Dask cluster, the same chunks go there.
#
# ## Exercises
#
# **1.** Is a SIMSE(V) of 20 good? Find the *asev* of two estimates that ignore the data: zero
# everywhere, and the best constant. Then find what share of DMRR's error on the 500 data sets
# behind Figure 2 comes from $x < 0.5$ and $x > 9.5$.

# %% tags=["solution"]
zero, constant = np.mean(g(grid) ** 2), np.var(g(grid))
pointwise = np.mean((g(grid) - variances["DMRR"]) ** 2, axis=0)
at_ends = pointwise[np.abs(grid - 5) > 4.5].sum() / pointwise.sum()
assert seed != study.SEED or (0.85 < asev.mean() / constant < 1 and at_ends > 0.5)
print(f"zero: {zero:.1f}   best constant: {constant:.1f}   DMRR: {asev.mean():.1f}")
print(f"share of DMRR's error in the outer tenth: {at_ends:.0%}")

# %% [markdown] tags=["solution"]
# By this measure DMRR barely beats a flat line, though one that is allowed to know the true average
# variance. Most of its error comes from a tenth of the range, where the variance is large and the
# residuals are too small. SIMSE(V) is mainly a score for the two ends. It gives little credit for
# finding the bowl, which is what matters for weights and for prediction intervals.

# %% [markdown]
# **2.** The paper prints SIMSE to three decimals. For the row behind Figure 2, how many replicates
# would bring each standard error down to 1% of its value? How many would make the third decimal of
# DMRR's SIMSE(V) worth printing?

# %% tags=["solution"]
needed = (one_row.std() / one_row.mean() / 0.01) ** 2
assert seed != study.SEED or 2e4 < needed["NPAR1", "variance"] < 1e5
print(
    f"replicates for a standard error of 0.001: {(asev.std(ddof=1) / 0.001) ** 2 / 1e6:.0f} million"
)
Markdown(needed.unstack().to_markdown(floatfmt=",.0f"))

# %% [markdown] tags=["solution"]
# A standard error is $s/\sqrt{R}$, so we need $R = (s/\text{target})^2$. PAR's mean is pinned down
# almost at once, since its error is bias. NPAR1's variance needs tens of thousands of replicates.
# With 500, the decimals of a SIMSE(V) are noise, and often so is the units digit.

# %% [markdown]
# **3.** PAR wins at $\gamma = 0$ and loses at 2.5, and the tables say nothing about the values
# between. How small are the bumps at which DMRR's mean overtakes PAR's, for $n = 40$? Guess from
# the first figure of this chapter, then run it.

# %% tags=["solution"]
fine = study.run_study(sizes=[40], gammas=[0.5, 1, 1.5, 2], replicates=200, tables=[1], seed=seed)
simse = fine.xs("mean", axis=1, level="target").groupby("gamma").mean()
if seed == study.SEED:
    assert (simse["DMRR"] < simse["PAR"]).tolist() == [False, False, True, True]
Markdown(simse[["PAR", "NPAR2", "DMRR"]].to_markdown(floatfmt=("g", ".2f", ".2f", ".2f")))

# %% [markdown] tags=["solution"]
# DMRR takes the lead between $\gamma = 1$ and 1.5. Bumps of that height are about one standard
# deviation of the noise where it is smallest, and lie wholly inside the grey band. A model can be
# wrong enough to lose well before it looks wrong.

# %% [markdown]
# **Next:** we have the authors' numbers, near enough. [Chapter 8](08_report.ipynb) asks whether
# their conclusions follow.
