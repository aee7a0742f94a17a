"""An assignment's source as nbgrader notebooks: the instructor's and the student's.

A cell of the source is marked answer="name" (code to write), check="name" points=N (its checks) or
question="name" points=N (a written answer). Every other cell is supplied and locked.
"""

import re
from copy import deepcopy
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors, utils

FOLDER = Path(__file__).resolve().parents[1] / "notebooks" / "assignments"
INSTRUCTIONS = Path(__file__).with_name("instructions.md")
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}

_FOR_STUDENTS = (
    preprocessors.LockCells,
    preprocessors.ClearSolutions,
    preprocessors.ClearHiddenTests,
    preprocessors.ComputeChecksums,
    preprocessors.CheckCellMetadata,
)


def find(assignment: str | None = None) -> list[Path]:
    """The source that "1", "01" or "01_smoothing" means, or all of them."""
    every = sorted(FOLDER.glob("[0-9][0-9]_*.py"))
    if assignment is None:
        return every
    if found := [path for path in every if assignment.zfill(2) in (path.stem, path.stem[:2])]:
        return found
    names = ", ".join(path.stem for path in every)
    raise ValueError(f"no assignment {assignment!r}; choose from {names}")


def instructor_version(source: Path, seed: int = 1) -> NotebookNode:
    """With solutions, rubrics and hidden checks. Cell ids read like "01-check-press"."""
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL, "course": {"seed": seed}})
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell(INSTRUCTIONS.read_text("utf-8").strip()))
    for number, cell in enumerate(notebook.cells):
        given = cell.metadata
        role = next((key for key in ("answer", "check", "question") if key in given), "supplied")
        cell.id = f"{source.stem[:2]}-{role}-{given.get(role, number)}"
        if "parameters" in given.get("tags", []):
            cell.source = re.sub(r"\bseed = \d+", f"seed = {seed}", cell.source)
        for_nbgrader = {
            "schema_version": 3,
            "grade_id": cell.id,
            "solution": role in ("answer", "question"),
            "grade": role in ("check", "question"),
            "locked": role in ("check", "supplied"),
        }
        points = {"points": given["points"]} if "points" in given else {}
        cell.metadata = nbformat.from_dict({"nbgrader": for_nbgrader | points})
    return notebook


def student_version(notebook: NotebookNode) -> NotebookNode:
    notebook = deepcopy(notebook)
    for step in _FOR_STUDENTS:
        notebook, _ = step().preprocess(notebook, {})
        for cell in notebook.cells:
            cell.source = cell.source.rstrip()  # the gap before the hidden checks
    return notebook


def identity(cell: NotebookNode) -> str:
    """Editors differ in which of the two they keep."""
    return str(cell.metadata.get("nbgrader", {}).get("grade_id") or cell.get("id", ""))


def role(cell: NotebookNode) -> str:
    return identity(cell).split("-")[1]


def part(cell: NotebookNode) -> str:
    return identity(cell).split("-", 2)[2]


def is_untouched(cell: NotebookNode) -> bool:
    """Whether a cell is still as it was released."""
    return cell.metadata.get("nbgrader", {}).get("checksum") == utils.compute_checksum(cell)
