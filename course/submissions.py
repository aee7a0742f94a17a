"""Read what the students handed in. Notebooks are recognised by their cells, not their names."""

import json
import unicodedata
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course import sources

MAX_MEGABYTES = 50


@dataclass
class Work:
    """All that is taken from a submission. The rest comes from the instructor's version."""

    answers: dict[str, str] = field(default_factory=dict)  # by cell id
    added: dict[str, list[str]] = field(default_factory=dict)  # code, by the id of the cell above
    stamped_seed: int | None = None
    edited: bool = False  # whether the seed, a check or a supplied cell was changed


@dataclass
class Submission:
    """One student's files."""

    copies: dict[str, list[tuple[str, Work]]] = field(default_factory=dict)  # by assignment
    unusable: list[str] = field(default_factory=list)  # each file, with the reason


def collect(folder: Path) -> dict[str, Submission]:
    """A student is a file NAME.ipynb, or a folder NAME with their files anywhere inside."""
    blanks = {
        source.stem: sources.student_version(sources.instructor_version(source))
        for source in sources.find()
    }
    found: dict[str, Submission] = defaultdict(Submission)
    for entry in sorted(filter(_is_visible, folder.glob("*"))):
        name = unicodedata.normalize("NFC", entry.name if entry.is_dir() else entry.stem)
        submission = found[name]
        for path in sorted(entry.rglob("*")) if entry.is_dir() else [entry]:
            shown = path.relative_to(folder)
            if path.is_file() and all(map(_is_visible, [shown, *shown.parents[:-1]])):
                try:
                    assignment, work = _recognise(read_notebook(path), blanks)
                    submission.copies.setdefault(assignment, []).append((str(shown), work))
                except ValueError as error:
                    submission.unusable.append(f"{shown} {error}.")
    return dict(found)


def read_notebook(path: Path) -> NotebookNode:
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise ValueError(f"is larger than {MAX_MEGABYTES} MB")
    try:
        with warnings.catch_warnings(action="ignore"):  # about cell ids, which it mends
            notebook = nbformat.v4.to_notebook(json.loads(path.read_bytes()))
        for cell in notebook.cells:
            sources.identity(cell), cell.source.encode(), cell.cell_type.encode()
        notebook.metadata.get("course", {}).get("seed")
    except Exception:  # a damaged file can fail in any way
        raise ValueError("cannot be read as a Jupyter notebook") from None
    return notebook


def _is_visible(path: Path) -> bool:
    return not path.name.startswith((".", "__MACOSX"))


def _recognise(notebook: NotebookNode, blanks: dict[str, NotebookNode]) -> tuple[str, Work]:
    present = {sources.identity(cell) for cell in notebook.cells}
    shared = {name: sum(c.id in present for c in blank.cells) for name, blank in blanks.items()}
    name = max(shared, key=shared.__getitem__)
    if not shared[name]:
        raise ValueError("is a notebook, but not one of the assignments")
    return name, _extract(notebook, blanks[name])


def _extract(notebook: NotebookNode, blank: NotebookNode) -> Work:
    released = {cell.id: cell for cell in blank.cells}
    # Text in a new cell counts towards a question if it is just above or below the answer cell.
    question_near = {
        near.id: cell.id
        for above, cell in zip(blank.cells, blank.cells[1:])
        if sources.role(cell) == "question"
        for near in (above, cell)
    }
    stamped = notebook.metadata.get("course", {}).get("seed")
    work = Work(stamped_seed=stamped if type(stamped) is int and stamped >= 0 else None)
    above = blank.cells[0].id
    for cell in notebook.cells:
        name, text = sources.identity(cell), cell.source.strip("\n")
        if name in released:
            above, original = name, released[name]
            if original.metadata.nbgrader.locked:
                work.edited |= "nbgrader" in cell.metadata and not sources.is_untouched(cell)
            elif text.strip() not in (
                "",
                original.source,
            ):  # a duplicated cell carries the same id, and the copies add up
                work.answers[name] = f"{work.answers.get(name, '')}\n\n{text}".lstrip("\n")
        elif name.startswith(f"{above[:2]}-") or not text.strip():
            continue  # a cell that a later edition of the source no longer has
        elif cell.cell_type == "code":
            work.added.setdefault(above, []).append(text)
        elif question := question_near.get(above):
            work.answers[question] = f"{work.answers.get(question, '')}\n\n{text}".lstrip("\n")
    return work
