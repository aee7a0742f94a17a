"""marks.csv, where the instructor marks written answers. Grading adds rows and never drops one.

A row's id stands for the student, the question and the answer's text. So a spreadsheet may sort
the rows or reformat the names, and an answer that changes comes up for marking again.
"""

import hashlib
import math
import re
from dataclasses import replace
from pathlib import Path

from course.autograde import Result, Score
from course.storage import write_csv
from dmrr_lib.report.sheets import read_sheet

COLUMNS = ["id", "question", "student", "out_of", "mark", "comment"]
ADJUSTMENT = Score("adjustment", 0.0, written=True)  # for lateness, or an appeal


class Marks:
    def __init__(self, path: Path) -> None:
        self.path, self.columns = path, COLUMNS
        self.rows: list[dict[str, str]] = []
        if path.exists():
            try:
                sheet = read_sheet(path, COLUMNS, None, None)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from None
            self.columns = [name.strip().lower() for name in sheet.header]
            rows = (dict(zip(self.columns, map(str, row))) for row in sheet.cells.to_numpy())
            self.rows = [row for row in rows if any(row.values())]
        self.marks = {row["id"]: (self._number(row), row["comment"]) for row in self.rows}

    def add_rows(self, results: list[Result]) -> None:
        """One for each answer that has none yet, question by question."""
        known = len(self.rows)
        waiting = [(s, r.student) for r in results for s in r.scores if s.earned is None]
        waiting.sort(key=lambda pair: pair[0].name)
        for score, student in waiting + [(ADJUSTMENT, result.student) for result in results]:
            if (name := row_id(student, score)) not in self.marks:
                out_of = f"{score.out_of:g}" if score.out_of else ""
                self.rows.append(dict(zip(COLUMNS, [name, score.name, student, out_of])))
        if len(self.rows) > known:
            rows = [row | {"mark": self._number(row)} for row in self.rows]
            write_csv(self.path, [self.columns, *([r.get(c) for c in self.columns] for r in rows)])

    def applied_to(self, result: Result) -> Result:
        scores = []
        for score in [*result.scores, ADJUSTMENT]:
            mark, comment = self.marks.get(row_id(result.student, score), (None, ""))
            if mark is not None:
                if score is not ADJUSTMENT and not 0 <= mark <= score.out_of:
                    raise ValueError(
                        f"{self.path}: the mark of {result.student!r} for {score.name} "
                        f"must be from 0 to {score.out_of:g}, not {mark:g}"
                    )
                score = replace(score, earned=mark)
            comment = re.sub(r"(^|[;\t])'(?=[\s\"]*[-+=@])", r"\1", comment)  # see write_csv
            scores.append(replace(score, message=comment or score.message))
        return replace(result, scores=scores)

    def _number(self, row: dict[str, str]) -> float | None:
        if not (text := row.get("mark", "").strip()):
            return None
        try:
            if math.isfinite(mark := float(text.replace(",", "."))):
                return mark
        except ValueError:
            pass
        raise ValueError(f"{self.path}: the mark {text!r} in row {row['id']} is not a number")


def row_id(student: str, score: Score) -> str:
    text = repr((student, score.name, score.answer.split()))
    return "m" + hashlib.sha256(text.encode()).hexdigest()[:10]  # the letter keeps it text
