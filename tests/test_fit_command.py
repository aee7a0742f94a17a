"""`dmrr fit`, from a file to its report and predictions."""

import csv
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import dmrr_lib as dmrr
from dmrr_lib import cli
from dmrr_lib.datasets import lidar
from dmrr_lib.methods import METHODS
from dmrr_lib.report import analysis, page

AWKWARD = r"=1+1 <script>$\frac$ *a* [b](c) | &amp; `d` {e}"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command on a frame, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(frame, *options, file="data.csv", out="out"):
        frame.to_csv(file, index=False)
        return cli.main(["fit", file, "--out", out, *options])

    return run


@pytest.fixture
def no_notebook(monkeypatch):
    """For tests of everything but the page, which takes seconds."""
    monkeypatch.setattr(page, "write_page", lambda analysis, path: path.write_text("page"))


def test_report_and_predictions(run, tmp_path, capsys):
    frame = lidar()
    frame.loc[3, "logratio"] = frame.loc[7, "range"] = np.nan
    assert run(frame, "--x", "range", "--y", "logratio") == 0
    assert capsys.readouterr().err == "Left out 2 of 221 rows for missing values: rows 5, 9.\n"
    assert {path.name for path in tmp_path.rglob("*")} == {
        "data.csv", "out", "report.html", "predictions.csv"
    }  # fmt: skip

    fit, rows = dmrr.fit(frame.dropna()["range"], frame.dropna().logratio), frame.drop(7)
    lower, upper = fit.prediction_interval(rows)
    expected = rows.assign(mean=fit.mean(rows), variance=fit.variance(rows), lower=lower)
    expected = expected.assign(upper=upper).reset_index(drop=True)
    written = pd.read_csv("out/predictions.csv")
    pd.testing.assert_frame_equal(written, expected, check_dtype=False, rtol=1e-10, atol=0)

    report = Page(tmp_path / "out/report.html")
    assert report.tags.count("img") == 2
    assert all(link.startswith("data:") for link in report.links)
    assert str(fit.summary()) in report.text
    assert "rows 5, 9" in report.text
    assert set(METHODS) <= set(report.texts)
    assert "Exercises" not in report.text


def test_names_stay_text(run, tmp_path):
    rng = np.random.default_rng(0)
    days, other = pd.date_range("2024-01-01", periods=60), rng.uniform(size=60)
    frame = pd.DataFrame({AWKWARD: other, "open('ran', 'w')": days, "Mean": rng.normal(other)})
    names = list(frame)
    assert run(frame, "--x", *names[:2], "--y", "Mean", "--z", names[1], file="<i>$a$.csv") == 0

    report = Page(tmp_path / "out/report.html")
    assert AWKWARD in report.texts  # a whole cell of the table
    assert "<i>$a$.csv" in report.text
    assert not {"script", "i", "a"} & set(report.tags)
    assert not list(tmp_path.rglob("ran"))
    with open("out/predictions.csv", encoding="utf-8") as file:
        header, first, *_ = csv.reader(file)
    assert header[:4] == ["'" + AWKWARD, names[1], "Mean_observed", "mean"]
    assert first[1] == "2024-01-01"


def test_options_reach_the_fit(run, no_notebook):
    frame = lidar()
    options = "--mean 3 --variance 2 --level 0.8 --bandwidth-mean 0.2 --lambda-variance 0.5"
    assert run(frame, "--x", "range", "--y", "logratio", *options.split()) == 0
    fit = dmrr.fit(
        frame["range"], frame.logratio, mean=3, variance=2, bandwidth_mean=0.2, lambda_variance=0.5
    )
    written = pd.read_csv("out/predictions.csv")
    np.testing.assert_allclose(written.upper, fit.prediction_interval(level=0.8)[1], rtol=1e-10)


def test_a_large_mean_keeps_its_noise(run, no_notebook):
    frame = lidar().assign(logratio=lambda frame: frame.logratio + 1e12)
    assert run(frame, "--x", "range", "--y", "logratio") == 0
    written = pd.read_csv("out/predictions.csv", converters={"logratio": float})
    assert written.logratio.equals(frame.logratio)
    assert (written.lower < written["mean"]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--x range --y height", "no column is named 'height'"),
        ("--x range --y range", "both the response and a regressor"),
        ("--x range --y Range", "asked for twice"),
        ("--x one --y logratio", "'one' is constant"),
        ("--x range --y logratio --method best", "method must be one of"),
        ("--x range --y logratio --level 95", "--level must lie between 0 and 1"),
        ("--x range --y logratio --out data.csv/out", "must be a folder"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(run, tmp_path, capsys, options, message):
    assert run(lidar().assign(one=1), *options.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@pytest.mark.parametrize("out", [".", "new/.."])
def test_the_input_is_never_overwritten(run, capsys, out):
    assert run(lidar(), "--x", "range", "--y", "logratio", file="predictions.csv", out=out) == 1
    assert "overwrite the input" in capsys.readouterr().err
    assert pd.read_csv("predictions.csv").equals(lidar())


def test_a_late_failure_keeps_the_earlier_results(run, tmp_path, monkeypatch, no_notebook):
    def full_disk(analysis, path):
        raise OSError("no space left")

    assert run(lidar(), "--x", "range", "--y", "logratio") == 0
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    monkeypatch.setattr(page, "write_page", full_disk)
    assert run(lidar(), "--x", "range", "--y", "logratio", "--method", "par") == 1
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_large_table_is_compared_on_a_sample(monkeypatch):
    monkeypatch.setattr(analysis, "COMPARED_ROWS", 50)
    model = analysis.Model(["range"], "logratio", ["range"], 2, 1)
    result = analysis.analyse("lidar", analysis.Table(lidar(), []), model, 0.95)
    assert (len(result.compared_rows()), result.fit.summary().rows) == (50, 221)
