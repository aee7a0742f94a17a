"""Writing the instructor's records."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path


def replace(path: Path, text: str) -> None:
    """An interruption leaves the old file or the new one, never half of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem[:200]}.draft")
    draft.write_text(text, encoding="utf-8", errors="replace", newline="")
    draft.replace(path)


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """A spreadsheet opens this with its accents intact, and takes no text for a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    replace(path, "\N{BYTE ORDER MARK}" + text.getvalue())


def _inert(cell: object) -> object:
    if isinstance(cell, float):
        return f"{cell:g}"
    # Some spreadsheets start a new cell at a semicolon or a tab.
    return re.sub(r"(^|[;\t])(?=[\s\"]*[-+=@])", r"\1'", cell) if isinstance(cell, str) else cell
