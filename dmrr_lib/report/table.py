"""Read named columns from a file as people save it, and say what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmrr_lib.report import values
from dmrr_lib.report.sheets import STARTS_A_VALUE, TOP_ROWS, Sheet, columns_named, read_sheet

SUMMARY = (
    "(?:(?:grand |sub-? ?)?totals?|totale|totaal|sum|summe|somme|suma|gesamt|итого|合计|合計"
    "|average|avg|mean|median|mittelwert|moyenne|min|max|count|sd|std[. ]*dev)"
)
SUMMARY_LABEL = rf"{SUMMARY}\b.*|.* (?:sub)?total"
PLACEHOLDERS = [-999, -9999, -99999, -999.9, -999.99]


@dataclass(frozen=True)
class Table:
    """The columns asked for. Missing values are NaN; the index is the row number in the file."""

    frame: pd.DataFrame
    notes: list[str]  # whatever was left out or interpreted


def read_table(
    path: str | Path,
    names: Sequence[str],
    *,
    decimal: str | None = None,
    date_format: str | None = None,
    missing: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read columns of numbers or dates from a CSV, TSV, space-separated or xlsx file.

    The options settle what a file leaves open: `decimal` is "." or ",", `date_format` is as for
    `strptime`, and `missing` adds marks for missing values. Without the one that it needs, the
    reader raises a ValueError that names the row, the column and the cause.
    """
    notes: list[str] = []
    try:
        found = read_sheet(Path(path), names, sheet, encoding)
        cells, labels = _data_rows(found, _positions(names, found.header), notes)
        if found.comments:
            notes.append(f"Left out as comments: {found.comments} line(s) that start with '# '.")
        likely = _likely_mark(found)
        frame = pd.DataFrame(index=cells.index.rename("row"))
        for name in names:
            column = cells[name]
            column = column[~(values.matching(column, values.MISSING) | column.isin(missing))]
            if column.empty:
                raise ValueError(f"column {name!r} has no values")
            if formats := values.date_formats(column.iloc[0], date_format):
                frame[name] = values.read_dates(column, formats)
                continue
            numbers = values.read_numbers(column, decimal or ".,", likely, notes)
            frame[name] = numbers.mask(numbers.isin(pd.to_numeric(list(missing), errors="coerce")))
            if (low := frame[name].min()) in PLACEHOLDERS:
                notes.append(f"Column {name!r}: {low:g} kept as a value; see --missing.")
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {error}") from None
    return Table(_without_totals(frame, labels, notes), notes)


def list_rows(rows: pd.Index) -> str:
    """Row numbers for a message: all of a few, or the first few of many."""
    more = f" and {len(rows) - 8:,} more" if len(rows) > 8 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:8]))}{more}"


def _positions(names: Sequence[str], header: list[str]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for name in names:
        first, *others = columns_named(name, header)
        if others:
            raise ValueError(f"columns {first + 1} and {others[0] + 1} are both named {name!r}")
        if first in positions.values():
            raise ValueError(f"column {name!r} is asked for twice")
        positions[name] = first
    return positions


def _likely_mark(sheet: Sheet) -> str | None:
    """The decimal mark that the rest of the table uses, or else the one its form implies."""
    cells = [cell for cell in chain.from_iterable(sheet.top) if STARTS_A_VALUE.match(cell)]
    shown = values.marks_shown(cells)
    if len(shown) == 1:
        return shown.pop()
    return None if sheet.separator == ";" or any("," in cell for cell in cells) else "."


def _leave_out(frame: pd.DataFrame, rows: pd.Series, why: str, notes: list[str]) -> pd.DataFrame:
    if rows.any():
        notes.append(f"Left out as {why}: {list_rows(frame.index[rows])}.")
    return frame[~rows]


def _data_rows(
    sheet: Sheet, positions: dict[str, int], notes: list[str]
) -> tuple[pd.DataFrame, list[pd.Series]]:
    """The wanted cells of the rows that hold data, and the other columns of text beside them."""
    text = {
        i: pd.Series(list(map(str.strip, map(str, column.tolist()))), column.index, object)
        for i, column in sheet.cells.select_dtypes(exclude="number").items()
    }
    cells = pd.DataFrame({name: text.pop(i) for name, i in positions.items()})
    cells = cells[cells.ne("").any(axis=1)]
    totals = cells.apply(values.matching, pattern=SUMMARY_LABEL).any(axis=1)
    cells = _leave_out(cells, totals, "totals", notes)
    header = [sheet.header[i].strip() for i in positions.values()]
    cells = _leave_out(cells, cells.eq(header).all(axis=1), "a repeated header", notes)

    def holds_value(row: int) -> bool:
        return any(STARTS_A_VALUE.match(cell) for cell in cells.loc[row])

    first = next(filter(holds_value, cells.index[:TOP_ROWS]), None)
    if first is None:
        raise ValueError(f"there are no numbers below the header, in columns {list(positions)}")
    last = next(filter(holds_value, cells.index[:-TOP_ROWS:-1]), cells.index[-1])
    outside = ~cells.index.to_series().between(first, last)
    cells = _leave_out(cells, outside, "text around the table", notes)

    width = len(sheet.header)
    if sheet.separator and (long := text.pop(width)[cells.index].ne("")).any():
        raise ValueError(
            f"row {long.idxmax()} has more fields than the header's {width}; "
            f"a value that contains {sheet.separator!r} needs quotation marks"
        )
    if sheet.separator == " " and (short := sheet.cells[width - 1][cells.index].eq("")).any():
        raise ValueError(
            f"row {short.idxmax()} has fewer fields than the header's {width}, and spaces "
            "don't show which is missing; write NA in its place"
        )
    return cells, list(text.values())


def _without_totals(frame: pd.DataFrame, labels: list[pd.Series], notes: list[str]) -> pd.DataFrame:
    """Drop totals whose own cells look like data. A label is no proof: "total" can be a group."""
    for column in labels:
        column = column[frame.index]
        labelled = values.matching(column, SUMMARY_LABEL)
        if not labelled.any() or labelled.all():
            continue
        at_foot = labelled.iloc[::-1].cummin().iloc[::-1]
        footer = at_foot & values.matching(column, f"{SUMMARY}[:.]?") & ~column.duplicated(False)
        totals = footer | (labelled & _sums_up(frame, labelled))
        if 2 * totals.sum() <= labelled.sum():  # those that add up do so by chance
            totals = footer
        if (kept := labelled & ~totals).any():
            notes.append(f"Kept, though labelled like totals: {list_rows(frame.index[kept])}.")
        frame = _leave_out(frame, totals, "totals", notes)
    above, last = frame.iloc[:-1].select_dtypes(float), frame.iloc[-1]
    if len(above) > 4 and above.shape[1] == frame.shape[1] and _close(last, above.sum()).all():
        return _leave_out(frame, frame.index.to_series() == last.name, "totals", notes)
    return frame


def _sums_up(frame: pd.DataFrame, labelled: pd.Series) -> pd.Series:
    """Rows with the sum or mean of all unlabelled rows, or of those since the last label."""
    numbers = frame.select_dtypes(float)
    data = numbers[~labelled].reindex(numbers.index)
    groups = data.groupby(labelled.cumsum() - labelled)
    sums = _close(numbers, data.sum()) | _close(numbers, groups.transform("sum"))
    means = _close(numbers, data.mean()) | _close(numbers, groups.transform("mean"))
    return pd.Series(sums.any(axis=1) | means.all(axis=1), frame.index)


def _close(found: pd.Series | pd.DataFrame, summary: pd.Series | pd.DataFrame) -> NDArray[np.bool_]:
    """Equal, up to the rounding of displayed values, and not merely 0."""
    return np.isclose(found, summary, rtol=1e-3, atol=0) & (np.asarray(summary) != 0)
