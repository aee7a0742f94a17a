# %% [markdown]
# # 9. Your own data
#
# You have a spreadsheet of measurements, and tomorrow you will take one more. **Where should it fall,
# and why should anyone believe your answer?**
#
# A dual model is made for the first half of that question, because it estimates both the centre of
# the next observation and its spread. The second half takes more work than the paper had room for.
# The file must be read correctly, the interval must allow for curves that were only estimated, and
# the method must prove itself on rows that it has not seen. This chapter takes those steps one at a
# time. If you are in a hurry, one command takes them all:
#
# ```
# dmrr fit measurements.xlsx --x range --y logratio --out results
# ```
#
# It writes `predictions.csv` and `report.html`. The report is the last section of this very notebook,
# run on your data in place of ours. The estimators are the authors'. The intervals, the rule for
# gaps and the held-out comparison are our additions.

# %% tags=["parameters"]
method = "dmrr"  # for the report, in {"dmrr", "dmrr+", "par", "npar1", "npar2", "npar3"}
mean = 2  # degree of the report's mean model, in [0, 6]
variance = 1  # degree of the report's log-variance model, in [0, 4]
level = 0.95  # of the report's intervals, in (0, 1)
seed = 1  # in [0, inf)
saved = None  # set by `dmrr fit` to the analysis that it has made

# %% tags=["report"]
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

import dmrr_lib as dmrr
from dmrr_lib.plots import style
from dmrr_lib.report.analysis import Model, analyse, literal
from dmrr_lib.report.table import read_table

style.use()

# %% [markdown]
# ## From a file to two columns
#
# The most damaging errors happen before any statistics. A totals row becomes an observation with
# enormous leverage. A decimal comma turns one number into two. Neither need raise an error, and a
# flexible smoother will oblige by fitting whatever it is given.
#
# To have something realistic to read, we save the LIDAR data of [chapter 1](01_model.ipynb) as a
# colleague in Sweden might: with a title, semicolons, decimal commas and a total at the foot. We also
# blank one reading, as if the instrument had failed.

# %% tags=["hide-input"]
from tempfile import TemporaryDirectory

from dmrr_lib.datasets import lidar

clean = lidar()
clean.loc[2, "logratio"] = np.nan
body = clean.to_csv(sep=";", decimal=",", na_rep="n/a", header=False, index=False)
total = f"Total;{clean.logratio.sum():.4f}".replace(".", ",")

folder = TemporaryDirectory()
export = Path(folder.name, "lidar-export.csv")
export.write_text(f"Mätning 1;\n;\nRange;Log ratio\n{body}{total}\n", "cp1252", newline="")
lines = export.read_text("cp1252").splitlines()
print(*lines[:7], "...", *lines[-2:], sep="\n")

# %% [markdown]
# `read_table` does not try to guess where the table starts. It looks for the row that holds the
# names you ask for, ignoring letter case and spacing, and that row also gives away the separator.
# Rows keep the numbers that they have in the spreadsheet, so that every message points somewhere
# you can find.

# %%
table = read_table(export, ["range", "logratio"])
assert np.array_equal(table.frame, clean, equal_nan=True)
table.notes

# %% [markdown]
# We got back exactly the numbers that we saved, with a note of the one row that was not data.
# Sometimes a file really has two readings. Among semicolons, `1.250` may be a little over one, or
# it may be twelve hundred and fifty. If nothing else in the table settles the matter, the reader
# stops and says what it needs.

# %%
doubtful = Path(folder.name, "doses.csv")
doubtful.write_text("dose;response\n950;12\n1.250;17\n")
try:
    read_table(doubtful, ["dose", "response"])
except ValueError as error:
    print(error)

# %% [markdown]
# ## Two working models
#
# The model is still that of the paper's §2:
#
# $$ y_i = h(\mathbf{x}_i) + g^{1/2}(\mathbf{z}_i)\,\varepsilon_i . $$
#
# You supply a parametric guess at the mean $h$ and another at $\log g$, the log of the variance.
# The simplest way is to give two polynomial degrees. The algorithm of
# [chapter 4](04_algorithm.ipynb) then repairs each guess with as much of a local fit as the data
# ask for. How carefully must you guess? Here are three guesses at the mean, before and after repair.

# %%
rows = table.frame.dropna()
x, y = rows["range"].to_numpy(), rows["logratio"].to_numpy()
degrees = [1, 2, 4]
fits = {(m, d): dmrr.fit(x, y, method=m, mean=d) for m in ("par", "dmrr") for d in degrees}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(style.WIDTH, 2.9), sharey=True)
for ax, degree in zip(axes, degrees):
    ax.plot(x, y, **style.line("data", markersize=2, color="#999999", label=None))
    for name in ("par", "dmrr"):
        ax.plot(x, fits[name, degree].mean(), **style.line(name))
    ax.set(title=f"Degree {degree}", xlabel="Range (m)")
axes[0].set_ylabel("Log ratio")
axes[0].legend(loc="lower left", handlelength=2)
plt.show()

# %% tags=["prose"]
apart = {m: np.ptp([fits[m, d].mean() for d in degrees], axis=0).mean() for m in ("par", "dmrr")}
assert apart["dmrr"] < apart["par"] / 5
Markdown(
    "The dashed parametric curve changes from panel to panel. The straight line even gives up on "
    "the far ranges, and puts its misses down to variance. Averaged over the data, the highest "
    f"and lowest of the three lie {apart['par']:.3f} apart. The solid DMRR curves lie only "
    f"{apart['dmrr']:.3f} apart. With {len(x)} rows the repair makes up for a poor guess, so "
    "choose the model that your subject suggests, and don't hunt for a degree. With twenty rows "
    "there is little to repair with, and the guess matters much more."
)

# %% [markdown]
# Nothing requires $\mathbf{z}$ to be $\mathbf{x}$. The yield of a process might depend on its
# temperature and pressure, while its consistency depends on the speed of the line. Formulas say so
# directly. We simulate such a process, so that we know the answer: slopes of 2 and −1 in the mean,
# and of 3 in the log variance.

# %%
rng = np.random.default_rng(seed)
process = pd.DataFrame(rng.uniform(size=(300, 3)), columns=["heat", "pressure", "speed"])
noise = np.exp((-4 + 3 * process.speed) / 2) * rng.standard_normal(300)
process["output"] = 2 * process.heat - process.pressure + noise

dmrr.fit(data=process, mean="output ~ heat + pressure", variance="~ speed").summary()

# %% [markdown]
# Compare each coefficient with its true value, using the standard error beside it as the yardstick.
# Then look at the degrees of freedom spent on lack of fit. They measure the repair better than
# $\lambda$ does, since a large $\lambda$ times an almost flat local fit changes almost nothing. Here
# both working models are right, so whatever was spent went on noise. Squared residuals are very
# noisy, and DMRR's variance often spends freely; [chapter 10](10_beyond.ipynb) takes that up. The standard errors treat the
# working model as the whole truth; when the repair is large, study the curves instead.
#
# On the command line the same fit is `--x heat pressure --z speed --mean 1`. With several
# regressors the smoother uses a product of kernels, and the neighbours of a point thin out quickly
# as regressors are added. Expect the working model to do most of the work.
#
# ## Where will the next observation fall?
#
# If both curves were known and the errors normal, 95% of new observations would fall within
# $h(x) \pm 1.96\,g^{1/2}(x)$. It is tempting to plug in the estimates and stop there. That
# interval is too short, for three reasons. The estimated mean is itself off by some amount. The
# residuals are smaller than the errors, because the mean was fitted to these same points. And
# the variance at any one $x$ rests on a handful of squared residuals. The library's interval
# answers each in turn:
#
# $$ \hat h(x) \;\pm\; t_{\nu(x)} \sqrt{\operatorname{se}^2\{\hat h(x)\} + \tilde g(x)} . $$
#
# The standard error covers the first. The variance $\tilde g$ is refitted to squared residuals that
# have been enlarged for their leverage. Student's $t$ replaces 1.96, with $\nu(x)$ counting the
# squared residuals that the estimate at $x$ effectively uses.
#
# You have met this formula before. For a straight line with constant variance it is the textbook
# prediction interval, with $\nu = n - 2$. We build that by hand for the first forty ranges, where
# the LIDAR curve is still flat, and check the library against it.

# %%
from scipy import stats

near, X = y[:40], np.vander(x[:40], 2)
hat = X @ np.linalg.solve(X.T @ X, X.T)
leverage, residual = np.diag(hat), near - hat @ near
g = np.mean(residual**2 / (1 - leverage))
reach = stats.t.ppf(0.975, 40 - 2) * np.sqrt(g * leverage + g)

low, high = dmrr.fit(x[:40], near, method="par", mean=1, variance=0).prediction_interval()
assert np.allclose([low, high], [hat @ near - reach, hat @ near + reach], atol=1e-6)

# %% [markdown]
# For curves that were smoothed and mixed, the formula is an approximation, and only an experiment
# can say how good. We draw data from a bent line with growing noise, and fit the default models.
# Since we know the truth, we can compute the exact chance that a new observation lands inside each
# fitted interval, and average it over $x$.


# %%
def coverages(n, rng):
    """The coverage of the plug-in interval and of the library's, for one simulated data set."""
    t = np.linspace(0, 1, n)
    centre, sd = 4 * t + np.sin(6 * t), 0.3 * np.exp(t)
    fit = dmrr.fit(t, rng.normal(centre, sd))
    plug_in = fit.mean() - 1.96 * fit.sd(), fit.mean() + 1.96 * fit.sd()
    below = stats.norm.cdf([plug_in, fit.prediction_interval()], centre, sd)
    return (below[:, 1] - below[:, 0]).mean(axis=1)


# %%
import warnings

sizes, repeats = [20, 40, 80, 160], 60
with warnings.catch_warnings(action="ignore", category=UserWarning):  # unsettled fits count too
    covered = 100 * np.array([[coverages(n, rng) for _ in range(repeats)] for n in sizes])
average, error = covered.mean(axis=1), covered.std(axis=1, ddof=1) / np.sqrt(repeats)

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(style.WIDTH, 2.8))
ax.axhline(95, **style.line("truth", label="promised"))
looks = [
    style.line("PAR", label="plug-in", marker="s"),
    style.line("DMRR", label="prediction_interval", marker="o"),
]
for column, look in enumerate(looks):
    ax.errorbar(sizes, average[:, column], 2 * error[:, column], **look)
ax.set(xscale="log", xlabel="Number of rows, $n$", ylabel="Coverage (%)")
ax.set_xticks(sizes, sizes)
ax.minorticks_off()
ax.legend(loc="lower right")
plt.show()

# %% tags=["prose"]
assert (average[:, 0] < average[:, 1]).all()
Markdown(
    f"Each point averages {repeats} data sets, and its bar spans two standard errors each way. "
    f"With {sizes[0]} rows the plug-in interval, which promises 95%, covers {average[0, 0]:.0f}%. "
    f"It improves with more data, to {average[-1, 0]:.0f}% at {sizes[-1]} rows. The library's "
    f"interval covers between {average[:, 1].min():.0f}% and {average[:, 1].max():.0f}% at all "
    "four sizes. These are averages: the interval from any one small data set may cover a good "
    "deal more or less."
)

# %% [markdown]
# `confidence_interval` drops $\tilde g$ from under the root. It answers a different question, where
# the *mean* lies, and it shrinks towards nothing as rows are added. A prediction interval never
# does, because more data cannot make the next measurement less noisy.
#
# ## Where there are no data
#
# A local fit has nothing to say far from every observation, and a polynomial says far too much.
# So the library follows one rule for every method: across a wide gap, each curve is a straight
# line between the gap's edges, and beyond the data it stays level, the mean after keeping its
# slope for three average spacings. To see the rule at work we hide the middle of the LIDAR data and its far end.

# %%
hidden = ((x > 520) & (x < 620)) | (x > 690)
holed = dmrr.fit(x[~hidden], y[~hidden])
grid = np.linspace(390, 760, 371)
with warnings.catch_warnings(record=True, action="always") as caught:
    low, high = holed.prediction_interval(grid)
    centre = holed.mean(grid)
print(caught[0].message)

# %% tags=["hide-input"]
assert np.ptp(centre[grid > 698]) == 0
assert np.allclose(np.diff(centre[(grid > 521) & (grid < 619)], 2), 0)
figure, ax = plt.subplots(figsize=(style.WIDTH, 3))
ax.fill_between(grid, low, high, color="#dbe7f0", linewidth=0, label="95% prediction band")
ax.plot(x[~hidden], y[~hidden], **style.line("data", label="fitted rows"))
ax.plot(
    x[hidden], y[hidden], **style.line("data", label="hidden rows", marker="x", color="#d55e00")
)
ax.plot(grid, centre, **style.line("DMRR", label="mean"))
ax.set(xlabel="Range (m)", ylabel="Log ratio")
ax.legend(loc="lower left")
plt.show()

# %% [markdown]
# The curve crosses the gap without shooting off, and goes flat just after the last fitted row. That is
# all the rule promises. The crosses show that the real curve holds its level for a while and then
# drops, which nothing in the remaining rows could have revealed. The band takes its width from the
# nearest fitted rows and does not grow with the distance from them, which is why the prediction
# came with a warning.
#
# ## Which method should you believe?
#
# The simulations of [chapter 7](07_simulation.ipynb) rank methods by their distance from the true
# curves, which you will never know. What you can do is hide some rows, fit the rest, and score the
# forecasts of the hidden ones. Squared error won't serve as the score, since it ignores the
# variance. We use the *log score*, the negative log of the normal density that was forecast for
# the value that then occurred:
#
# $$ S = \frac{1}{n}\sum_{i=1}^n \frac12\left[\log\{2\pi\,\hat g_{-i}(x_i)\} + \frac{\{y_i - \hat h_{-i}(x_i)\}^2}{\hat g_{-i}(x_i)}\right]. $$
#
# The subscript $-i$ marks a fit that did not see row $i$. Lower is better. Claim too large a
# variance and the first term charges you; claim too small a one and the second does. In
# expectation, the best strategy is to report the true mean and the true variance. This holds even
# when the errors are not normal, since the expected score involves only their first two moments.
#
# We deal the rows into ten folds like cards, so that each fold spans the whole range.

# %%
fold, score = np.arange(len(x)) % 10, np.empty(len(x))
for held in (fold == k for k in range(10)):
    fit = dmrr.fit(x[~held], y[~held])
    h, g = fit.mean(x[held]), fit.variance(x[held])
    score[held] = 0.5 * (np.log(2 * np.pi * g) + (y[held] - h) ** 2 / g)

assert np.isclose(score.mean(), dmrr.compare(x, y, ["dmrr"]).log_score.item())
print(f"{score.mean():.3f}")

# %% [markdown]
# Alone, that number means little, as it shifts with the units of $y$. Differences between methods
# do not shift. A method that scores 0.1 lower gave the hidden values a density about
# $e^{0.1} \approx 1.1$ times as high, row for row. `dmrr.compare` reports each method's score with
# the standard error of its distance from the best. Treat that error as a rough guide, because the
# ten fits share most of their rows.
#
# ## The report
#
# Now we put the steps together. Everything from here to the exercises is what `dmrr fit` writes,
# and its sentences are computed from whichever table it is given. To try a file of your own
# without leaving the notebook, change the file and the names in this cell.

# %%
model = Model(x=["range"], y="logratio", z=["range"], mean=mean, variance=variance)
table = read_table(export, [*model.regressors, model.y])
analysis = analyse(export.name, table, model, level, method=method)
folder.cleanup()

# %% tags=["report", "prose"]
if saved:
    analysis = pickle.loads(Path(saved).read_bytes())
fit, model, rows = analysis.fit, analysis.model, analysis.rows
promised = f"{100 * analysis.level:g}%"


def shown(value):
    return f"{value:z.7g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def markdown_table(header, lines):
    """The first column holds names, and the others numbers."""
    rule = [":--"] + ["--:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *lines])


extents = [
    [literal(name), *map(shown, [column.min(), column.median(), column.max()])]
    for name, column in rows.items()
]
Markdown(
    f"### What was read\n\nThe fit uses **{len(rows):,} rows** of {literal(analysis.source)}. "
    "Check that these are the values you expect.\n\n"
    + markdown_table(["Column", "Least", "Median", "Greatest"], extents)
    + "\n\n"
    + ("\n".join(f"- {literal(note)}" for note in analysis.notes) or "No row was left out.")
)

# %% [markdown] tags=["report"]
# ### The mean and the spread
#
# Above, the line is the estimated mean. The narrow band says where the true mean may lie, and the
# wide band where a new observation should fall. Below, the line is the estimated standard
# deviation. About two thirds of the absolute residuals should lie under it, all the way along.

# %% tags=["report", "hide-input"]
fit.plot(analysis.level)
plt.show()

# %% tags=["report", "prose"]
from dmrr_lib.plots.fits import MOST_POINTS

sd = fit.sd()
reading = [
    f"Over the data, the standard deviation of {literal(model.y)} runs from {sd.min():.3g} to "
    f"{sd.max():.3g}, a factor of {sd.max() / sd.min():,.1f}."
]
if len(model.regressors) > 1:
    reading.append(
        "Each column of panels varies one regressor and holds the others at their medians; the "
        "points are adjusted to match."
    )
if len(rows) > MOST_POINTS:
    reading.append(f"The plots show {MOST_POINTS:,} rows drawn at random; the fit uses them all.")
Markdown(" ".join(reading))

# %% [markdown] tags=["report"]
# ### The fitted model
#
# DMRR starts each curve from a polynomial and adds a share λ of a local fit. The degrees of freedom
# for lack of fit say how much was added. If they are near 0, the polynomial describes the curve.
# If not, the coefficients tell only part of the story, and their standard errors, which assume that
# the polynomial is right, are a rough guide. The method `par` keeps only the polynomials, and the `npar` methods only
# the local fits.

# %% tags=["report", "hide-input"]
print(fit.summary())

# %% [markdown] tags=["report"]
# ### Do the assumptions hold?
#
# A residual divided by its fitted standard deviation should look like a standard normal draw. On
# the left, a wave means that the mean has missed something, and a funnel that the variance has.
# On the right, points that peel away from the line mean that the errors are not normal. The two
# curves can survive that, but the prediction intervals rely on normal tails.

# %% tags=["report", "hide-input"]
fit.plot_diagnostics()
plt.show()

# %% tags=["report", "prose"]
e = pd.Series(fit.standardised_residuals(), rows.index)
chance = 3 / np.sqrt(len(e))  # a flag needs three standard errors, and a size that matters
doubts = []
if abs(e.skew()) > max(0.5, np.sqrt(6) * chance):
    doubts.append(f"They are skewed ({e.skew():.1f}), so the intervals miss more on one side.")
if abs(e.kurt()) > max(1, np.sqrt(24) * chance):
    tails = "heavy; look for outliers" if e.kurt() > 0 else "light; look for two groups or a trend"
    doubts.append(f"With an excess kurtosis of {e.kurt():.1f}, their tails are {tails}.")
for name in model.regressors:
    likeness = e.iloc[np.argsort(rows[name].to_numpy(), kind="stable")].autocorr()
    if likeness > max(0.2, chance):
        doubts.append(
            f"Neighbours along {literal(name)} are correlated ({likeness:.2f}). Either the mean misses "
            "a pattern or the errors are not independent, and the confidence band is too narrow."
        )
Markdown(
    f"Of the standardised residuals, {(e.abs() < 1.96).mean():.1%} lie within ±1.96, where 95% are "
    f"expected. The most extreme is {e[e.abs().idxmax()]:.1f}, in row {e.abs().idxmax()} of the file."
    + (
        "".join(f"\n\n> {doubt}" for doubt in doubts)
        or " Rough checks for skewness, odd tails and correlated neighbours raise no flag."
    )
)

# %% [markdown] tags=["report"]
# ### Would another method predict better?
#
# Each method was fitted with a tenth of the rows hidden, in turn, and scored on those rows. It
# chose its own bandwidths and λ each time. The log score judges the mean and the variance
# together, and lower is better. The root mean squared error (RMSE) judges the mean alone.

# %% tags=["report", "prose"]
try:
    scores = analysis.compare().sort_values("log_score", kind="stable")
except ValueError as error:  # enough rows for one fit may be too few once some are hidden
    verdict = f"No comparison was possible: {literal(str(error))}."
else:
    failed, scores = scores[scores.log_score.isna()], scores.dropna()
    scores["behind"] = scores.log_score - scores.log_score.min()
    lines = [
        [
            f"**{name}**" if name == fit.method else name,
            f"{s.log_score:z.3f}",
            f"{s.behind:.3f} ± {s.se:.3f}" if name != scores.index[0] else "best",
            f"{s.rmse:#.3g}".rstrip("."),
            f"{s.coverage:.1%}",
        ]
        for name, s in scores.iterrows()
    ]
    header = ["Method", "Log score", "Behind, ± se", "RMSE", f"Inside {promised} interval"]
    verdict = markdown_table(header, lines) + f"\n\nThis report uses **{fit.method}**"
    if fit.method == scores.index[0]:
        verdict += ", which scored best."
    elif fit.method in failed.index:
        verdict += "."
    elif scores.behind[fit.method] <= max(2 * scores.se[fit.method], 0.01):
        verdict += ", which is close to the best: within two standard errors, or within 0.01."
    else:
        verdict += (
            f", which is more than two standard errors behind. Try `--method {scores.index[0]}`."
        )
    if (used := len(analysis.compared_rows())) < len(rows):
        verdict += f" To save time, the comparison used {used:,} rows drawn at random."
    for name, s in failed.iterrows():
        verdict += f" The method {name} could not be scored: {literal(s.problem)}."
Markdown(verdict)

# %% tags=["report", "prose"]
Markdown(
    "### The predictions\n\nBeside this report, `predictions.csv` gives each row's fitted `mean` and "
    f"`variance`, and the `lower` and `upper` ends of its {promised} prediction interval. To "
    "predict at new values, add rows to the data file and leave the response blank.\n\n"
    "DMRR is dual model robust regression, from Robinson, Birch and Starnes, *A Semiparametric "
    "Approach to Dual Modeling*. The intervals and `dmrr+` are additions by this project."
)

# %% [markdown]
# ## Exercises
#
# **1.** An interval can be right on average and wrong everywhere. Fit the LIDAR data with a constant
# variance (`variance=0, lambda_variance=0`), and find the share of rows inside the 95% prediction
# interval in each fifth of the range. Then do the same for the default fit.

# %% tags=["solution"]
shares = {}
for name, settings in {"constant": {"variance": 0, "lambda_variance": 0}, "default": {}}.items():
    low, high = dmrr.fit(x, y, **settings).prediction_interval()
    inside = (low <= y) & (y <= high)
    shares[name] = [part.mean() for part in np.array_split(inside, 5)] + [inside.mean()]
assert shares["constant"][0] == 1 and shares["constant"][4] < 0.85 and shares["constant"][5] > 0.9
assert min(shares["default"]) > 0.9
pd.DataFrame(shares, index=["nearest", "2nd", "3rd", "4th", "farthest", "all"]).T.round(2)

# %% [markdown] tags=["solution"]
# Overall, the constant variance looks respectable. But its interval holds every one of the nearest
# rows, where it is needlessly wide, and misses far too many of the farthest. The default fit holds
# more than 90% in each fifth. These shares flatter both fits a little, as no row was hidden.

# %% [markdown]
# **2.** Move the hundredth LIDAR reading up by 1, as a slip of the finger might. Does the fit treat
# it as a feature of the mean or of the variance? Would its standardised residual give it away?

# %% tags=["solution"]
slipped = y.copy()
slipped[99] += 1
before, after = dmrr.fit(x, y), dmrr.fit(x, slipped)
pd.DataFrame(
    {
        name: [fit.mean()[99], fit.sd()[99], fit.standardised_residuals()[99]]
        for name, fit in {"before": before, "after": after}.items()
    },
    index=["mean", "sd", "standardised residual"],
).round(2)

# %% tags=["solution", "prose"]
assert abs(after.mean()[99] - before.mean()[99]) < 0.1 and after.sd()[99] > 2 * before.sd()[99]
Markdown(
    "The variance takes the blame, and the mean hardly moves. The slip is "
    f"{1 / before.sd()[99]:.0f} of the original standard deviations, and its standardised residual "
    f"is {after.standardised_residuals()[99]:.1f}: enough to give it away, but far smaller, because it "
    "has inflated its own denominator. "
    'The "robust" in DMRR means robust to a wrong model, not to wrong data. Look at the raw points '
    "whenever the standard deviation has a lone bump."
)

# %% [markdown]
# **3.** Suppose that the true variance is $g$, and that you know the mean but report the variance
# $cg$. Show that your expected log score exceeds the best possible by $\frac12(\log c + 1/c - 1)$.
# Is it worse to report a quarter of the variance, or four times it?

# %% tags=["solution"]
c = np.array([1 / 4, 1, 4])
z = stats.norm.ppf((np.arange(100_000)[:, None] + 0.5) / 100_000)  # evenly spread normal errors
excess = np.mean(stats.norm.logpdf(z) - stats.norm.logpdf(z, scale=np.sqrt(c)), axis=0)
assert np.allclose(excess, (np.log(c) + 1 / c - 1) / 2, atol=1e-3) and excess[0] > 2 * excess[2]
excess.round(2)

# %% [markdown] tags=["solution"]
# The expected squared error is $g$, so the expected score is $\frac12\{\log(2\pi c g) + 1/c\}$.
# Subtract its value at $c = 1$. Understating the variance fourfold costs more than twice as much as
# overstating it fourfold. That is why a method whose variance dips towards zero, even at a few
# points, can have a good RMSE and a poor log score.

# %% [markdown]
# **Next:** [chapter 10](10_beyond.ipynb) builds `dmrr+`, the one method in the comparison that is
# not the paper's.
