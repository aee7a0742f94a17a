"""Read a column of cells as numbers or dates, and stop where there are two readings.

Patterns run over a whole column at once, joined into lines: far quicker than cell by cell.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

MISSING = (
    r"|n/?a|n\.a\.?|<na>|-?nan|nat|null|none|nil|missing|\\n|\?|\*|\.+|[-\u2013\u2014]+"
    r"|#(?:n/a|nv|div/0!|value!|num!|ref!|name\?|null!)"
)
# By decimal mark. The other mark, a space or an apostrophe may group thousands.
NUMBER = {
    mark: rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    for mark, other in (".,", ",.")
}
TYPOGRAPHY = {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"}
UNIT = re.compile(r"[$€£¥]|(?<=\d) ?(?:%|°?[^\W\d_]+)$")
DAYS = [
    *(s.join(order) for s in "/-" for y in ("%Y", "%y") for order in (
        ("%d", "%m", y), ("%m", "%d", y), ("%d", "%b", y))),
    "%y-%m-%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y",
    "%b %Y", "%B %Y",
]  # fmt: skip
TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def matching(cells: pd.Series, pattern: str) -> pd.Series:
    """Which cells match the pattern in full, in any letter case. Plain numbers never do."""
    search = f"\n(?!-?[0-9][0-9.,]*+\n)((?i:{pattern}))(?=\n)"
    return cells.isin(set(re.findall(search, f"\n{_lines(cells)}\n")))


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell can only be read with: "," for 1,5, but not for 1,500."""
    fits = ([m for m in NUMBER if re.fullmatch(NUMBER[m], cell.strip())] for cell in cells)
    return {marks[0] for marks in fits if len(marks) == 1}


def read_numbers(cells: pd.Series, marks: str, likely: str | None, notes: list[str]) -> pd.Series:
    """Numbers with one of the decimal `marks`; `likely` settles a column that fits both."""
    text = _lines(cells)
    for fancy, plain in TYPOGRAPHY.items():
        text = text.replace(fancy, plain)
    unit = UNIT.search(cells.iloc[0])
    if unit and text.count(symbol := unit[0].strip()) == len(cells):
        text = re.sub(f" ?{re.escape(symbol)} ?", "", text)
        notes.append(f"Column {cells.name!r}: read without the unit {symbol!r}.")

    misfits = {mark: re.search(f"\n(?!{NUMBER[mark]}\n)(?!\\Z)", f"\n{text}\n") for mark in marks}
    fitting = [mark for mark, misfit in misfits.items() if misfit is None]
    if not fitting:  # blame the cell that stops the reading which gets furthest
        at = text.count("\n", 0, max(misfit.start() for misfit in misfits.values() if misfit))
        if marks_shown([cells.iloc[at]]):
            raise fault(cells, at, "has a different decimal mark from the other numbers")
        raise fault(cells, at, "is not a finite number; correct it, or name it with --missing")
    if len(fitting) == 2 and (doubt := re.search("[.,]", text)):
        # A point in every cell is what three fixed decimals look like, whatever other columns do.
        if likely is None or (likely == "," and text.count(".") == len(cells)):
            cause = "could have a decimal mark or a thousands mark; give --decimal point or comma"
            raise fault(cells, text.count("\n", 0, doubt.start()), cause)
        fitting = [likely]
        if doubt[0] != likely:
            notes.append(f"Column {cells.name!r}: {doubt[0]!r} read as a thousands mark.")
    for grouping in " ',.".replace(fitting[0], ""):
        text = text.replace(grouping, "")
    numbers = np.array(text.replace(",", ".").split("\n"), dtype=float)
    if np.isinf(numbers).any():
        raise fault(cells, int(np.isinf(numbers).argmax()), "is too large for a number")
    return pd.Series(numbers, cells.index)


def date_formats(cell: str, given: str | None) -> list[str]:
    """The formats in which a cell is a date; none for a number."""
    if given and _as_dates(pd.Series([cell]), given).notna().all():
        return [given]
    if any(re.fullmatch(number, cell) for number in NUMBER.values()):
        return []
    if re.match(r"\d{4}([-/]\d|\.\d\d?\.\d)", cell):
        return ["ISO8601"]
    formats = (day + time for day in DAYS for time in TIMES)
    return [form for form in formats if _as_dates(pd.Series([cell]), form).notna().all()]


def read_dates(cells: pd.Series, formats: list[str]) -> pd.Series:
    """Dates in whichever of the formats fits every cell."""
    readings = {form: _as_dates(cells, form) for form in formats}
    best, *others = sorted(formats, key=lambda form: readings[form].isna().sum())
    dates = readings[best]
    if dates.isna().any():
        raise fault(cells, int(dates.isna().argmax()), f"is not a date in the format {best}")
    for other in others:
        if readings[other].notna().all() and (differs := readings[other] != dates).any():
            cause = f"could be either of two dates; give --date-format '{best}' or '{other}'"
            raise fault(cells, int(differs.argmax()), cause)
    return dates


def fault(cells: pd.Series, at: int, cause: str) -> ValueError:
    """An error that names the row, the column, the cell and the cause."""
    cell = cells.iloc[at][:40]
    return ValueError(f"row {cells.index[at]}, column {cells.name!r}: {cell!r} {cause}")


def _as_dates(cells: pd.Series, form: str) -> pd.Series:
    dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    return dates.mask(cells.isin(["now", "today"]))  # pandas would read these off the clock


def _lines(cells: pd.Series) -> str:
    return "\0".join(cells.tolist()).replace("\n", "\u21b5").replace("\0", "\n")
