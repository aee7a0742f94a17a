"""The grade table, each student's feedback, and the instructor's page for marking.

nbgrader's own feedback shows the hidden checks and renders the students' HTML; these do neither.
"""

from html import escape
from pathlib import Path

import mistune
from nbformat import NotebookNode

from course import sources
from course.autograde import Result, Score
from course.marks import row_id
from course.storage import replace, write_csv

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
td, th { border-top: 1px solid #ccc; padding: .4rem .6rem; text-align: left; vertical-align: top }
td:nth-child(2) { white-space: nowrap }
pre, blockquote { white-space: pre-wrap; overflow-wrap: anywhere }
blockquote { margin: .5rem 0; padding-left: 1rem; border-left: 3px solid #ccc }
aside { background: #f3f5f7; padding: .1rem 1rem }
img { max-width: 100% }
"""
_markdown = mistune.create_markdown(escape=True, plugins=["table"])


def total(scores: list[Score]) -> float:
    return float(sum(score.earned or 0 for score in scores))


def to_mark(result: Result) -> int:
    return sum(score.earned is None for score in result.scores)


def write_grades(path: Path, results: list[Result]) -> None:
    names = list(dict.fromkeys(score.name for result in results for score in result.scores))
    rows: list[list[object]] = [
        [
            "student",
            "status",
            "total",
            "out_of",
            "code",
            "written",
            "to_mark",
            *names,
            "seed",
            "notes",
        ]
    ]
    for result in results:
        scores = result.scores
        earned = {score.name: score.earned for score in scores}
        code = total([score for score in scores if not score.written])
        written = total([score for score in scores if score.written and score.out_of])
        sums = [total(scores), sum(score.out_of for score in scores), code, written]
        parts = [to_mark(result), *map(earned.get, names)]
        rows.append(
            [result.student, result.status, *sums, *parts, result.seed, " ".join(result.notes)]
        )
    write_csv(path, rows)


def write_feedback(path: Path, master: NotebookNode, result: Result) -> None:
    out_of = sum(score.out_of for score in result.scores)
    waiting = " so far (answers shown as ? have yet to be marked)" if to_mark(result) else ""
    body = [
        f"<p><b>{escape(result.student)}</b>: {total(result.scores):g} of {out_of:g} points"
        f"{waiting}. Status: {result.status}.</p>",
        *(f"<p>{escape(note)}</p>" for note in result.notes),
        "<table><tr><th>Part</th><th>Points</th><th>Comments</th></tr>",
    ]
    for score in result.scores:
        if score.out_of or score.earned or score.message:
            points = "?" if score.earned is None else f"{score.earned:g}"
            points += f" of {score.out_of:g}" if score.out_of else ""
            answer = f"<blockquote>{escape(score.answer)}</blockquote>" if score.answer else ""
            cells = [score.name, points, answer + escape(score.message)]
            body.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    _write_page(path, _title(master), [*body, "</table>"])


def write_marking_page(path: Path, master: NotebookNode, results: list[Result]) -> None:
    body = ["<p>For instructors only. Enter the marks in <code>marks.csv</code>.</p>"]
    for prompt, cell in zip(master.cells, master.cells[1:]):
        if sources.role(cell) != "question":
            continue
        body += [f"<hr>{_markdown(prompt.source)}<aside>{_markdown(cell.source)}</aside>"]
        for result in results:
            for score in result.scores:
                if score.name == sources.part(cell) and score.answer:
                    state = "to mark" if score.earned is None else f"marked {score.earned:g}"
                    body += [
                        f"<p><b>{escape(result.student)}</b> · {score.name} · "
                        f"<code>{row_id(result.student, score)}</code> · {state}</p>",
                        f"<blockquote>{escape(score.answer)}</blockquote>",
                        "<details><summary>This student's figures</summary>",
                        *map(_output, score.shown),
                        "</details>",
                    ]
    _write_page(path, f"{_title(master)} (marking)", body)


def _output(shown: dict[str, str]) -> str:
    if "png" in shown:
        return f'<img alt="figure" src="data:image/png;base64,{escape(str(shown["png"]))}">'
    return f"<pre>{escape(str(shown['text']))}</pre>"


def _title(master: NotebookNode) -> str:
    return master.cells[0].source.splitlines()[0].lstrip("# ")


def _write_page(path: Path, title: str, body: list[str]) -> None:
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style>'
    lines = ['<!DOCTYPE html><html lang="en">', head, f"<h1>{escape(title)}</h1>", *body, "</html>"]
    replace(path, "\n".join(lines))
