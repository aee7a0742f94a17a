"""Write the student versions, for a class or for each student on a roster."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import nbformat

from course import sources
from course.seeds import CLASS, Seeds, personal
from course.storage import replace
from course.submissions import read_notebook


def release(
    seed: int, roster: Path | None, handouts: Path, assignment: str | None, grades: Path
) -> None:
    if seed < 0:
        raise ValueError(f"the seed must be 0 or more, not {seed}")
    if grades.resolve().is_relative_to(handouts.resolve()):
        raise ValueError(f"{grades} will hold solutions, so it cannot be inside {handouts}")
    seeds = {name: personal(seed, name) for name in _names(roster)} if roster else {CLASS: seed}
    copies = {
        handouts / name / f"{source.stem}.ipynb": (source, own_seed)
        for name, own_seed in seeds.items()
        for source in sources.find(assignment)
    }
    for path in copies:
        if path.exists() and _holds_work(path):
            raise ValueError(f"{path} has been edited; move it away first. Nothing was written.")

    Seeds(grades).record(seeds)
    for path, (source, own_seed) in copies.items():
        notebook = sources.student_version(sources.instructor_version(source, own_seed))
        replace(path, nbformat.writes(notebook))
    print(f"Wrote {len(copies)} notebooks to {handouts}. Keep {grades}: it records the seeds.")


def _names(roster: Path) -> list[str]:
    try:
        text = unicodedata.normalize("NFC", roster.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{roster} must be saved as UTF-8 text") from None
    names = [line.strip() for line in text.splitlines() if line.strip()]
    if not names:
        raise ValueError(f"{roster} has no names; give one a line")
    counts = Counter(name.casefold() for name in names)
    for name in names:
        if re.search(r"^\.|[/\\\0]", name) or len(name.encode()) > 200:
            raise ValueError(f"{roster}: {name!r} cannot be the name of a folder")
        if counts[name.casefold()] > 1:
            raise ValueError(f"{roster}: {name!r} appears twice")
    return names


def _holds_work(path: Path) -> bool:
    try:
        cells = read_notebook(path).cells
    except ValueError:
        return True
    return any(cell.source.strip() and not sources.is_untouched(cell) for cell in cells)
