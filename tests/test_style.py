import numpy as np
import pytest
from matplotlib.figure import Figure

from dmrr_lib.plots import style
from dmrr_lib.plots.digest import digest

X = np.linspace(1, 2, 60)
Y = 2 + np.sin(6 * X)
PLOTS = {
    "line": lambda ax, y: ax.plot(X, y),
    "log line": lambda ax, y: ax.loglog(X, y),
    "scatter": lambda ax, y: ax.scatter(X, y),
    "colours": lambda ax, y: ax.scatter(X, X, c=y),
    "band": lambda ax, y: ax.fill_between(X, 0, y),
    "bars": lambda ax, y: ax.bar(X, y),
    "error bars": lambda ax, y: ax.errorbar(X, X, y),
    "rule": lambda ax, y: (ax.plot(X, Y), ax.axhline(y[30])),
    "image": lambda ax, y: ax.imshow(y.reshape(6, 10)),
    "mesh": lambda ax, y: ax.pcolormesh(y.reshape(6, 10)),
    "inset": lambda ax, y: ax.inset_axes((0, 0, 0.5, 0.5)).plot(X, y),
    "title": lambda ax, y: ax.set_title(f"{y[30]:.2f}"),
    "left title": lambda ax, y: ax.set_title(f"{y[30]:.2f}", loc="left"),
    "legend": lambda ax, y: ax.figure.legend(ax.plot(X), [f"{y[30]:.2f}"]),
}


def drawn(plot, y, size=(4, 3)):
    figure = Figure(size)
    plot(figure.subplots(), y)
    return figure


@pytest.mark.parametrize("plot", PLOTS.values(), ids=PLOTS)
def test_the_digest_sees_one_moved_point_but_not_rounding_or_layout(plot):
    original = digest(drawn(plot, Y))
    assert digest(drawn(plot, Y + 0.02 * (np.arange(60) == 30))) != original
    assert digest(drawn(plot, Y + 1e-11 * np.cos(40 * X), size=(7, 2))) == original


def test_the_digest_sees_a_change_of_units():
    assert digest(drawn(PLOTS["line"], Y)) != digest(drawn(PLOTS["line"], 2 * Y))


def test_saved_files_do_not_depend_on_the_date(tmp_path, monkeypatch):
    for epoch in ("1000000000", "2000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
        style.save(drawn(PLOTS["title"], Y), tmp_path / epoch, "figure")
    for name in ("figure.png", "figure.pdf"):
        first, second = (path.read_bytes() for path in tmp_path.glob(f"*/{name}"))
        assert first == second


def test_the_methods_differ_without_colour():
    dashes = {style.line(method)["linestyle"] for method in style.MARKERS}
    assert len(dashes) == len(set(style.MARKERS.values())) == len(style.MARKERS)
