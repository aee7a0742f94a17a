"""Build the book: python book/build.py FOLDER

Sphinx sees only copies of the chapters and docs, so no link can pull in an assignment's solution.
"""

import shutil
import sys
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbformat.v4 import new_markdown_cell
from sphinx.cmd.build import build_main

BOOK = Path(__file__).resolve().parent
ROOT = BOOK.parent


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", [])


def for_the_book(cells):
    """Put each run of solution cells in one fold, and let computed prose read as prose."""
    for is_solution, run in groupby(cells, lambda cell: tagged(cell, "solution")):
        if is_solution:
            yield new_markdown_cell('<details class="solution"><summary>Solution</summary>')
        for cell in run:
            if tagged(cell, "prose"):
                cell.metadata.tags.append("remove-input")
            yield cell
        if is_solution:
            yield new_markdown_cell("</details>")


def build(out):
    with TemporaryDirectory() as folder:
        pages = Path(folder, "pages")
        shutil.copytree(ROOT / "docs", pages / "docs")
        shutil.copy(BOOK / "index.md", pages)
        (pages / "notebooks").mkdir()
        for file in ROOT.glob("notebooks/[0-9][0-9]_*.ipynb"):
            notebook = nbformat.read(file, as_version=4)
            notebook.cells = list(for_the_book(notebook.cells))
            nbformat.write(notebook, pages / "notebooks" / file.name)
        html = Path(folder, "html")
        status = build_main(
            ["-qW", "-c", str(BOOK), "-d", f"{folder}/cache", str(pages), str(html)]
        )
        if status == 0:
            shutil.copytree(html, out, dirs_exist_ok=True)
            print(f"Open {Path(out, 'index.html')}")
    return status


if __name__ == "__main__":
    sys.exit(build(sys.argv[1]))
