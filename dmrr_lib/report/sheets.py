"""Find the table in a text file or a workbook, by the names of the columns asked for."""

import csv
import io
import math
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd

MAX_MEGABYTES = 200  # of text, or of a workbook once unpacked
TOP_ROWS = 200  # the header must be among these
SHEET_ROWS = 2**20  # all that the xlsx format allows
STARTS_A_VALUE = re.compile(r"(?i)\W*\d|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w* \d")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

Rows = list[list[str]]


@dataclass(frozen=True)
class Sheet:
    """A header and the cells below it, not yet interpreted."""

    header: list[str]
    cells: pd.DataFrame  # indexed by row number in the file; columns are numbered from 0
    top: Rows  # the first rows as written, which show how the file spells numbers
    separator: str = ""  # none in a workbook
    comments: int = 0  # lines below the header that start with "# "


def read_sheet(path: Path, names: Sequence[str], tab: str | None, encoding: str | None) -> Sheet:
    """The table that has all of `names` in its header."""
    _check_size(path.stat().st_size)
    with path.open("rb") as file:
        data = file.read(MAX_MEGABYTES * 10**6 + 1)  # a pipe has no size to check beforehand
    _check_size(len(data))
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(data, names, tab)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("this is an old (.xls) or encrypted workbook; save it as .xlsx or CSV")
    # Numbers are no language, and judging them as one picks code pages at random. A sample of
    # one byte leaves only the test that the whole file decodes.
    allowed = [encoding] if encoding else ENCODINGS
    text = charset_normalizer.from_bytes(data, steps=1, chunk_size=1, cp_isolation=allowed).best()
    if text is None:
        raise ValueError(f"this is not .xlsx, or text in {' or '.join(allowed)}; see --encoding")
    return _read_text(re.sub(r"\r\n?", "\n", str(text)).replace("\0", ""), names)


def columns_named(name: str, header: Sequence[str]) -> list[int]:
    """Exact matches or, if there are none, matches up to letter case, spacing and brackets."""

    def plain(text: str) -> str:
        return re.sub(r"^#|[\s_.()\[\]-]", "", unicodedata.normalize("NFKC", text).casefold())

    exact = [i for i, cell in enumerate(header) if cell.strip() == name.strip()]
    return exact or [i for i, cell in enumerate(header) if plain(cell) == plain(name) != ""]


def _check_size(size: int) -> None:
    if size > MAX_MEGABYTES * 10**6:
        raise ValueError(f"it holds more than the limit of {MAX_MEGABYTES} MB of (unpacked) data")


def _find_header(rows: Rows, names: Sequence[str]) -> int | None:
    """The last row with all the names before the data begin; a title may name them too."""
    found = None
    for number, row in enumerate(rows):
        if all(columns_named(name, row) for name in names):
            found = number
        elif found is not None and sum(bool(STARTS_A_VALUE.match(cell)) for cell in row) > 1:
            break
    return found


def _no_header(tables: Iterable[Rows], names: Sequence[str]) -> ValueError:
    """Say which name is missing from the row that looks most like a header."""

    def promise(row: list[str]) -> tuple[int, int]:
        words = sum(cell.strip()[:1].isalpha() for cell in row)
        return sum(bool(columns_named(name, row)) for name in names), words

    best = max((row for rows in tables for row in rows if "".join(row)), key=promise, default=[])
    if not best:
        return ValueError("the file is empty")
    absent = " or ".join(repr(name) for name in names if not columns_named(name, best))
    seen = ", ".join(repr(cell.strip()[:40]) for cell in best[:30])
    hint = "" if (absent + seen).isascii() else "; if that is garbled, give --encoding"
    return ValueError(f"no column is named {absent}; the likeliest header row has {seen}{hint}")


def _read_text(text: str, names: Sequence[str]) -> Sheet:
    lines = [line[:100_000] + "\n" for line in text[:2_000_000].split("\n")[:TOP_ROWS]]
    tables = {}
    for separator in "\t;|, ":
        spaced = (line.expandtabs(1).strip(" \n") for line in lines)
        reader = csv.reader(
            spaced if separator == " " else lines,
            delimiter=separator,
            skipinitialspace=True,
        )
        try:
            ends = [(row, reader.line_num) for row in reader]
        except csv.Error:  # a quotation mark never closes when the lines are split this way
            continue
        rows = tables[separator] = [row for row, _ in ends]
        at = _find_header(rows, names)
        if at is not None:
            body = "".join(text.split("\n", ends[at][1])[ends[at][1] :])
            return _split_body(body, rows[at], rows[at + 1 :], at + 2, separator, names)
    splits = [rows for rows in tables.values() if 2 * sum(len(r) > 1 for r in rows) >= len(rows)]
    raise _no_header(splits[:1] or tables.values(), names)


def _split_body(
    body: str, header: list[str], top: Rows, first: int, separator: str, names: Sequence[str]
) -> Sheet:
    widths = {len(row) for row in top if row and row[0] != "#"}
    if header[0] == "#" and widths == {len(header) - 1}:  # as numpy.savetxt writes it
        header = header[1:]
    elif separator != "," and body.startswith('"') and widths == {len(header) + 1}:
        header = ["", *header] if all(row[-1] for row in top if row) else header  # R's row names
    body, comments = ("\n" + body, 0) if header[0] == "#" else re.subn("\n# .*", "\n", "\n" + body)
    # One spare column catches the rows that have too many fields.
    columns = range(len(header) + 1)
    as_text = [columns[-1], *(i for name in names for i in columns_named(name, header))]
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                io.BytesIO((separator.join(map(str, columns)) + body).encode()),
                sep=r"\s+" if separator == " " else separator,
                usecols=columns,
                index_col=False,
                dtype={str(i): object for i in as_text},
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        opened = re.search(r"EOF inside string starting at row (\d+)", str(error))
        if opened is None:
            raise
        row = int(opened[1]) + first - 1
        raise ValueError(f"row {row}: a quotation mark is never closed") from None
    cells = cells.set_axis(columns, axis=1).set_axis(range(first, first + len(cells)))
    if len(cells) < body.count("\n") - 1:
        _check_quotes(cells, separator, len(header))
    return Sheet(header, cells, top, separator, comments)


def _check_quotes(cells: pd.DataFrame, separator: str, width: int) -> None:
    """Two stray quotation marks turn the rows between them into a single cell."""
    for _, column in cells.select_dtypes(exclude="number").items():
        for row, cell in column[column.astype(str).str.contains("\n")].items():
            if cell.count(separator) == cell.count("\n") * (width - 1) and re.search(r"\d", cell):
                raise ValueError(f"row {row}: a quotation mark is not closed until a later row")


def _read_workbook(data: bytes, names: Sequence[str], tab: str | None) -> Sheet:
    import openpyxl

    def read(sheet: Any, rows: int, width: int | None = None) -> Rows:
        sheet.reset_dimensions()  # some programs record the wrong extent
        cells = sheet.iter_rows(max_col=width, values_only=True)
        return [list(map(_as_text, row)) for row in islice(cells, rows)]

    try:
        _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and other unused parts
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            shown = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if tab is not None and tab not in book.sheetnames:
                raise ValueError(f"no sheet is named {tab!r}; it has {book.sheetnames}")
            tops = {title: read(book[title], TOP_ROWS) for title in ([tab] if tab else shown)}
            headers = {title: _find_header(rows, names) for title, rows in tops.items()}
            found = {title: at for title, at in headers.items() if at is not None}
            if not found:
                raise _no_header(tops.values(), names)
            if len(found) > 1:
                raise ValueError(f"sheets {list(found)} all have these columns; choose a --sheet")
            title, at = found.popitem()
            width = max(i for i, name in enumerate(tops[title][at]) if name) + 1
            header, *rows = read(book[title], SHEET_ROWS, width)[at:]
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError) as error:
        raise ValueError(f"this is not a readable .xlsx workbook ({error})") from None
    index = range(at + 2, at + 2 + len(rows))
    return Sheet(header, pd.DataFrame(rows, index, range(width), object), rows[:TOP_ROWS])


def _as_text(value: object) -> str:
    if isinstance(value, float) and math.isfinite(value):
        # 1.234 becomes 1234e-3, which no convention for decimal marks can misread.
        mantissa, _, exponent = repr(value).partition("e")
        whole, _, fraction = mantissa.partition(".")
        return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"
    return "" if value is None else str(value)
