"""Grade a folder of submissions. A stored result is run again only if it could differ."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from course import reports, sources
from course.autograde import Result, Score, autograde, without_running
from course.marks import Marks
from course.seeds import Seeds
from course.storage import replace
from course.submissions import Submission, collect


def grade(submissions: Path, assignment: str | None, grades: Path, timeout: int, jobs: int) -> None:
    if timeout < 1 or jobs < 1:
        raise ValueError("the timeout and the number of jobs must be 1 or more")
    if not submissions.is_dir():
        raise ValueError(f"there is no folder {submissions}; name one with SUBMISSIONS=")
    if grades.resolve().is_relative_to(submissions.resolve()):
        raise ValueError(f"{grades} cannot be inside {submissions}")
    chosen, handed_in, seeds = sources.find(assignment), collect(submissions), Seeds(grades)
    if assignment is None:
        chosen = [s for s in chosen if any(s.stem in one.copies for one in handed_in.values())]
    if not chosen or not handed_in:
        raise ValueError(
            f"{submissions} holds none of the assignments; to record what it does hold, "
            "add ASSIGNMENT=1"
            if handed_in
            else f"{submissions} is empty"
        )

    students = {name: Submission() for name in seeds.roster} | handed_in
    for source in chosen:
        folder = grades / source.stem
        with ThreadPoolExecutor(jobs) as pool:
            tasks = [(name, students[name], source, folder, seeds, timeout) for name in students]
            for result in pool.map(lambda task: _grade_one(*task), tasks):
                points = reports.total(result.scores)
                print(f"{source.stem}  {result.student!r}: {result.status}, {points:g} for code")
        _report(source, folder)


def _grade_one(
    student: str, submission: Submission, source: Path, folder: Path, seeds: Seeds, timeout: int
) -> Result:
    record = folder / "runs" / f"{student}.json"
    earlier = _load(record) if record.exists() else None
    if copies := submission.copies.get(source.stem):
        file, work = max(copies, key=lambda copy: len(copy[1].answers))
        seed, notes = seeds.for_grading(student, work.stamped_seed)
        if work.edited:
            notes.append("The seed, a check or a supplied cell had been edited, and was restored.")
        if len(copies) > 1:
            notes.append(f"Of {len(copies)} copies, {file} was graded.")
        master = sources.instructor_version(source, seed)
        fingerprint = hashlib.sha256(repr((master, work, notes, timeout)).encode()).hexdigest()
        if earlier and earlier.fingerprint == fingerprint:
            return earlier
        try:
            result = autograde(student, master, work, timeout)
            result.notes, result.fingerprint = notes + result.notes, fingerprint
        except Exception as error:  # one submission must not stop the rest
            note = f"Grading failed ({error!r:.200}); it will be tried again next time."
            result = without_running(student, master, "not graded", [note])
    else:
        others = [f"{name} was handed in." for name in submission.copies]
        status = "unreadable" if submission.unusable and not others else "missing"
        notes = submission.unusable[:5] + others
        result = without_running(student, sources.instructor_version(source), status, notes)

    if earlier and earlier.seed is not None and result.seed is None:
        print(f"{source.stem}  {student!r}: now {result.status}, so the earlier result stands")
        return earlier
    replace(record, json.dumps(asdict(result)))
    return result


def _load(record: Path) -> Result:
    fields = json.loads(record.read_text("utf-8"))
    return Result(**fields | {"scores": [Score(**score) for score in fields["scores"]]})


def _report(source: Path, folder: Path) -> None:
    """Covers everyone graded so far, so that a late submission can be graded on its own."""
    results = sorted(map(_load, folder.glob("runs/*.json")), key=lambda r: r.student.casefold())
    marks = Marks(folder / "marks.csv")
    marks.add_rows(results)
    results = [marks.applied_to(result) for result in results]

    master = sources.instructor_version(source)
    reports.write_grades(folder / "grades.csv", results)
    reports.write_marking_page(folder / "marking.html", master, results)
    for result in results:
        reports.write_feedback(folder / "feedback" / f"{result.student}.html", master, result)
    print(f"Wrote {folder / 'grades.csv'} and {folder / 'feedback'}")
    if waiting := sum(map(reports.to_mark, results)):
        print(f"To mark: {waiting}. Read marking.html there, fill in marks.csv and grade again.")
