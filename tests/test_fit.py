"""`dmrr.fit` on data as people have them."""

import datetime
import pickle
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dmrr_lib as dmrr
from dmrr_lib.methods import METHODS

every_method = pytest.mark.parametrize("method", METHODS)
rng = np.random.default_rng(0)
x = np.arange(60.0)
y = np.sin(x / 8) + (0.1 + x / 200) * rng.standard_normal(60)
frame = pd.DataFrame(rng.uniform(size=(300, 3)), columns=["a", "b", "c"])
frame["group"] = rng.choice(["p", "q"], 300)
truth = np.sin(4 * frame.a) + frame.a * frame.b + (frame.group == "q")
frame["y"] = truth + 0.05 * np.exp(2 * frame.c) * rng.standard_normal(300)
days = pd.date_range("2024-03-01", periods=60)


@pytest.mark.parametrize(
    "given",
    [
        x.astype(int),
        x.astype(np.uint8),
        x.tolist(),
        range(60),
        x[:, None],
        pd.Series(x, index=x + 7, dtype="Int64"),
        pd.DataFrame({"t": x}),
        x + 1e15,
        days,
        days.astype("datetime64[ns]").astype("int64"),
        pd.Series(days.tz_localize("Asia/Tokyo")),
        [day.date() for day in days],
        days - days[0],
        np.datetime64("2024-01-01", "ns") + x.astype("timedelta64[ns]"),
    ],
    ids=lambda given: f"{type(given).__name__}-{getattr(given, 'dtype', '')}",
)
def test_any_kind_of_x(given):
    assert_allclose(dmrr.fit(given, y[:, None]).mean(given), dmrr.fit(x, y).mean(x), atol=1e-6)


def test_dates_predict_from_dates_only():
    fit = dmrr.fit(days, y)
    assert_allclose(fit.mean(datetime.date(2024, 3, 11)), dmrr.fit(x, y).mean(10))
    assert "days since 2024-03-01" in str(fit.summary())
    with pytest.raises(ValueError, match="were dates"):
        fit.mean([10])


@pytest.mark.parametrize("hole", [np.nan, None, pd.NA])
def test_missing_rows_are_counted_in_one_warning(hole):
    with pytest.warns(UserWarning, match="left out 2 of 62") as caught:
        fit = dmrr.fit([*x, hole, 5], [*y, 1, hole])
    assert len(caught) == 1 and caught[0].filename == __file__
    assert_allclose(fit.mean(x), dmrr.fit(x, y).mean(x))
    assert np.isnan(fit.prediction_interval([hole, 5])).tolist() == [[True, False]] * 2


def test_masked_values_are_missing():
    with pytest.warns(UserWarning, match="left out 1 of 61"):
        dmrr.fit(np.arange(61), np.ma.masked_equal([*y, -999], -999))


def formula(mean, variance=1, data=frame, **more):
    return {"data": data, "mean": mean, "variance": variance, **more}


def arrays(x=x, y=y, **more):
    return {"x": x, "y": y, **more}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (arrays(x[:7], y[:7]), "too few points"),
        (arrays(x[:9], np.r_[0, y[1:9]] * x[:9] ** 2, method="par", variance=2), "without limit"),
        (arrays([], []), "too few points"),
        (arrays(x=np.ones(60)), "'x' is constant"),
        (arrays(y=np.full(60, 0.1)), "'y' is constant"),
        (arrays(y=3 * x + 1), "noise-free"),
        (arrays(y=1e15 + x**2 / 7), "noise-free"),
        (arrays(y=1e200 * y), "change its units"),
        (arrays(y=np.where(x == 3, np.inf, y)), "infinite at position 3"),
        (arrays(y=y[1:]), "differ in length"),
        (arrays(y=np.column_stack([y, y])), "one column"),
        (arrays(y=days), "not dates"),
        (arrays(y=y + 1j), "complex"),
        (arrays(x=["a"] * 60), "numbers or dates"),
        (arrays(x=np.column_stack([x, 2 * x])), "rank-deficient.*x2"),
        (arrays(pd.Series(x), pd.Series(y)[::-1]), "different orders"),
        (arrays(method="loess"), "dmrr, par, npar1"),
        (arrays(mean=-1), "degree"),
        (arrays(mean="y ~ x"), "data="),
        (arrays(bandwidth_mean=-0.1), "positive"),
        (arrays(bandwidth_mean=1e-4), "interpolates"),
        (arrays(bandwidth_mean=0.1, method="par"), "no smoother"),
        (arrays(lambda_mean=1.5), "0 to 1"),
        (arrays(lambda_mean=0.5, method="npar2"), "does not mix"),
        (arrays(x=rng.uniform(size=(60, 5))), "at most 4 regressors"),
        (arrays(rng.uniform(size=(5001, 2)), rng.uniform(size=5001)), "limit is 5,000 rows"),
        (formula("y ~ a + I(2 * a)"), r"rank-deficient.*I\(2 \* a\)"),
        (formula("y ~ a + missing"), "missing"),
        (formula("y ~ a +* b"), "cannot use the formula"),
        (formula("y ~ I(a - a.mean())"), "depends on other rows"),
        (formula("~ a"), "needs a response"),
        (formula("group ~ a"), "numbers"),
        (formula("y ~ np.log(a - 0.5)"), "not a finite number"),
        (formula("y ~ a", "~ 0 + c"), "intercept"),
        (formula("y ~ a", "y ~ c"), "no response"),
        (formula("y ~ a", "~ y"), "response"),
        (formula("y ~ group", "~ group"), "numeric regressor"),
        (formula("y ~ a + b", method="npar1"), "one regressor"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        dmrr.fit(**arguments)


@every_method
@pytest.mark.parametrize("far", [150, 1e3, 1e8])
def test_an_isolated_far_point_harms_nothing(method, far):
    fit = dmrr.fit(np.append(x, far), np.append(y, 0.5), method)
    assert fit.sd().min() > 0.03 and fit.sd().max() < 2
    if method != "par":
        assert np.std(fit.mean(x) - np.sin(x / 8)) < 0.15


@every_method
def test_a_variance_that_spans_six_orders(method):
    t = np.linspace(0, 1, 500)
    sd = 10 ** (3 * t)
    fit = dmrr.fit(t, 5 * t + sd * np.random.default_rng(1).standard_normal(500), method)
    assert np.mean(np.abs(np.log(fit.sd() / sd)) < np.log(3)) > 0.9


@every_method
def test_curves_are_bridged_in_a_gap_and_level_beyond_the_data(method):
    fit = dmrr.fit(np.where(x < 30, x, x + 100), y, method)
    for curve in (fit.mean, fit.variance):
        first, left, right, last = curve([-8, 29, 130, 167])  # three spacings beyond the ends
        with pytest.warns(UserWarning, match="'x' is far from the data at 3 of"):
            assert_allclose(curve([-1e9, 79.5, 1e9]), [first, (left + right) / 2, last])


def test_the_mean_keeps_its_slope_for_three_spacings():
    fit = dmrr.fit(x, 100 * x + y, "par", mean=1)
    assert_allclose(fit.mean([-5, -1, 60, 64]), [-295, -100, 6000, 6195], atol=1)
    assert_allclose(fit.variance([-1, 60]), fit.variance([0, 59]))


def test_replicated_levels_are_not_gaps():
    levels = np.repeat([0.0, 1, 2], 10)
    fit = dmrr.fit(levels, levels**2 + y[:30] / 100, "par")
    assert fit.mean(0.5) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("method", [m for m in METHODS if m.startswith("dmrr")])
def test_several_regressors_a_factor_and_a_separate_variance(method):
    fit = dmrr.fit(**formula("y ~ a + b + a:b + group", "~ c", method=method))
    unrepaired = dmrr.fit(**formula("y ~ a + b + a:b + group", "~ c", method="par"))
    assert np.std(fit.mean(frame) - truth) < np.std(unrepaired.mean(frame) - truth) / 3
    assert_allclose(fit.sd({"c": [0.2, 0.8]}), 0.05 * np.exp([0.4, 1.6]), rtol=0.35)
    again = pickle.loads(pickle.dumps(fit))
    assert_allclose(again.prediction_interval(frame[:5]), fit.prediction_interval(frame[:5]))
    with pytest.raises(ValueError, match="needs the columns"):
        fit.prediction_interval(frame[["a", "b"]])
    with pytest.raises(ValueError, match="categories"):
        fit.mean(frame.assign(group="new"))


def test_a_two_valued_regressor_gets_no_square():
    fit = dmrr.fit({"t": x, "odd": x % 2}, y + 5 * (x % 2))
    assert list(fit.summary().mean.coefficients) == ["Intercept", "t", "t^2", "odd"]
    assert fit.summary().mean.coefficients["odd"] == pytest.approx(5, abs=0.3)


def test_dotted_names_and_numbered_categories():
    data = frame.assign(**{"a.b": frame.a, "a": np.nan, "k": pd.Categorical(np.arange(300) % 3)})
    fit = dmrr.fit(**formula("y ~ a.b + k", data=data))
    assert list(fit.summary().mean.coefficients) == ["Intercept", "a.b", "k[T.1]", "k[T.2]"]
    assert_allclose(fit.mean({"a.b": frame.a[:3], "k": [0, 1, 2]}), fit.mean()[:3])


def test_formulas_and_degrees_agree():
    by_degree = dmrr.fit(frame[["a", "b"]], frame.y, mean=1, z=frame.c)
    named_oddly = frame.rename(columns={"b": "b (mm)"})
    by_formula = dmrr.fit(**formula("y ~ a + `b (mm)`", "~ c", named_oddly))
    assert_allclose(
        by_formula.prediction_interval(named_oddly), by_degree.prediction_interval(frame)
    )
    everything = dmrr.fit(**formula("y ~ .", "~ 1", frame[["a", "b", "y"]], method="par"))
    assert list(everything.summary().mean.coefficients) == ["Intercept", "a", "b"]


@pytest.mark.parametrize("method", ["dmrr", "dmrr+"])
def test_coefficients_are_in_the_users_units(method):
    t = 1990 + x / 2
    fit = dmrr.fit(t, 1e3 * y, method, lambda_mean=0, lambda_variance=0)
    beta, theta = (
        list(c.coefficients.values())[::-1] for c in (fit.summary().mean, fit.summary().variance)
    )
    assert_allclose(np.polyval(beta, t), fit.mean(), atol=1e-4)
    assert_allclose(
        np.exp(np.polyval(theta, t)), fit.variance(), rtol=1e-7 if method == "dmrr" else 0.2
    )


def test_lack_of_fit_is_never_negative():
    noise = np.random.default_rng(0).standard_normal((30, 60))
    curves = [dmrr.fit(x, x / 59 + e, "dmrr+").summary().variance for e in noise]
    assert min(curve.degrees_of_freedom for curve in curves) < 2  # the slope was shrunk
    assert min(curve.lack_of_fit_df for curve in curves) == 0


def test_fixed_settings_are_used():
    settings = {
        "bandwidth_mean": 0.2,
        "bandwidth_variance": 0.3,
        "lambda_mean": 0.4,
        "lambda_variance": 0.5,
    }
    fit = dmrr.fit(x, y, **settings)
    assert {name: getattr(fit, name) for name in settings} == settings


@every_method
def test_pickles_and_ignores_later_changes_to_the_data(method):
    mine = y.copy()
    fit = dmrr.fit(x, mine, method)
    mine[:] = 0
    again = pickle.loads(pickle.dumps(fit))
    assert_allclose(again.prediction_interval(), dmrr.fit(x, y, method).prediction_interval())
    assert again.mean([]).shape == (0,)


@pytest.mark.parametrize(
    "arguments", [arrays(pd.Series(days, name="$x_^$")), formula("y ~ a + group", "~ c")]
)
def test_plots_draw_the_fit(arguments):
    fit = dmrr.fit(**arguments)
    figure, diagnostics = fit.plot(), fit.plot_diagnostics()
    figure.canvas.draw()
    assert len(figure.axes) == 2 * len(fit.predictor.supports)
    assert_allclose(diagnostics.axes[0].lines[0].get_ydata(), fit.standardised_residuals())
    plt.close("all")


def test_compare_holds_rows_out():
    table = dmrr.compare(x, y, ["dmrr", "par"], folds=3)
    errors = [y[k::3] - dmrr.fit(x[x % 3 != k], y[x % 3 != k]).mean(x[k::3]) for k in range(3)]
    assert table.rmse["dmrr"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert table.log_score["dmrr"] < table.log_score["par"]
    assert (
        "one regressor"
        in dmrr.compare(frame[["a", "b"]], frame.y, ["par", "npar1"]).problem["npar1"]
    )


def test_import_loads_only_numpy_and_scipy():
    heavy = "{'pandas', 'matplotlib', 'formulaic', 'joblib'} & set(sys.modules)"
    code = (
        f"import sys, dmrr_lib; dmrr_lib.fit(range(20), [0, 1, 5, 2] * 5); sys.exit(bool({heavy}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
