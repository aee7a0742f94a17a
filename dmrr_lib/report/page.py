"""Run the cells of chapter 9 that are tagged "report", and set their outputs as one page."""

import html
import pickle
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from string import Template

import jupytext
import mistune
from nbformat import NotebookNode

from dmrr_lib import chapters
from dmrr_lib.report.analysis import Analysis


def write_page(analysis: Analysis, path: Path) -> None:
    """Write a page that needs no other file. Working files are left beside it."""
    template, source = chapters.read("own_data"), path.with_suffix(".py")
    kept = {"parameters", "report"}
    template.cells = [cell for cell in template.cells if kept & set(cell.metadata.get("tags", []))]
    jupytext.write(template, source, fmt="py:percent")
    # The fit travels whole, so it is made once and none of the user's text enters a cell.
    path.with_name("analysis.pickle").write_bytes(pickle.dumps(analysis))
    notebook = chapters.execute(source, {"saved": "analysis.pickle"}, cwd=path.parent)

    frame = Template(files("dmrr_lib.report").joinpath("page.html").read_text(encoding="utf-8"))
    body = "\n".join(part for cell in notebook.cells for part in _parts(cell))
    page = frame.substitute(title=html.escape(str(analysis.model)), body=body)
    path.write_text(page, encoding="utf-8")


def _parts(cell: NotebookNode) -> Iterator[str]:
    if cell.cell_type == "markdown":
        yield _from_markdown(cell.source)
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "image/png" in data:
            source = "data:image/png;base64," + data["image/png"].strip()
            yield f'<img alt="A figure, described in the text beside it" src="{source}">'
        elif "text/markdown" in data:
            yield _from_markdown(data["text/markdown"])
        elif output.get("name") == "stdout":
            yield f"<pre>{html.escape(output.text)}</pre>"


def _from_markdown(text: str) -> str:
    text = re.sub("(?m)^###", "##", text)  # the chapter's subsections are the report's sections
    return str(mistune.markdown(text, escape=True, plugins=("table",)))
