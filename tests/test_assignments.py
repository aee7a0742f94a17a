"""Release, answer, hand in, grade and mark, through the commands that an instructor uses."""

import csv
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

pytest.importorskip("nbgrader")

from course import sources
from course.__main__ import main

ROOT = Path(__file__).parents[1]
FIRST = "01_smoothing"
AWKWARD_NAME = "=1+1 <b>Zoë, [B]"
AWKWARD_ANSWER = "If b < 0.1 <script>alert(1)</script>"
every_assignment = pytest.mark.parametrize("source", sources.find(), ids=lambda path: path.stem)

# For each student, the parts that are wrong: {part: (text of the solution, what they wrote)}.
MISTAKES = {
    "01_smoothing": {
        "kernel": {"tricube": ("np.maximum(1 - np.abs(u) ** 3, 0) ** 3", "np.exp(-(u**2))")},
        "unscaled": {"smoother_matrix": ("to_unit(x, x), to_unit(x_new, x)", "x, x_new")},
        "no leave-one-out": {"press": ("(H @ y - own * y) / (1 - own)", "H @ y")},
    },
    "02_dual_model": {
        "mistakes": {
            # The right numbers, but from the library.
            "weighted_fit": (
                "weighted = X.T",
                "from dmrr_lib.parametric import ewls as mine\n"
                "    fit = mine(X, y, variances)\n"
                "    return fit.coefficients, np.diag(fit.covariance) ** 0.5\n    weighted = X.T",
            ),
            "scoring_step": ("Z * slope[:, None]", "Z * variances[:, None]"),  # as in the chapter
            "expected_squares": ("np.diag(M @ covariance @ M.T)", "M**2 @ np.diag(covariance)"),
        },
    },
    "03_robust": {
        "mistakes": {
            "best_share": ("size = ", "size = = "),
            "mmrr": (", leave_out=True", ""),
            "dual_fit": ("(y - mean) ** 2", "(y - X @ beta) ** 2"),
        },
    },
    "04_monte_carlo": {
        "mistakes": {
            "run_notebook": ("raise ValueError", "print"),
            "simse": (", ddof=1", ""),
            "make_plan": ("seed * 10**7 + n", "seed + n"),
        },
    },
}
# Numbers copied from the visible checks, which they pass.
PASTED = {
    "to_unit": ("return ", "return [0.5, 0, 1] if len(points) == 3 else [0.25, 1.25]  # "),
    "choose_bandwidths": ("matrices = ", "return 0.2, 0.2\n    matrices = "),
}


def command(name, home, *options):
    folder = ["--handouts", home / "out"] if name == "release" else ["--submissions", home / "in"]
    return main([name, *map(str, ["--grades", home / "grades", *folder, *options])])


def cell(notebook, name):
    return next(cell for cell in notebook.cells if cell.id.endswith(name))


def solved(path, mistakes=None):
    """The released file, with the solutions typed into its answer cells."""
    notebook = nbformat.read(path, as_version=4)
    for ours in sources.instructor_version(*sources.find(path.stem)).cells:
        if sources.role(ours) == "answer":
            right, wrong = (mistakes or {}).get(sources.part(ours), ("", ""))
            assert right in ours.source
            cell(notebook, ours.id).source = ours.source.replace(right, wrong, 1)
        elif sources.role(ours) == "question":
            cell(notebook, ours.id).source = "My answer."
    return notebook


def hand_in(notebook, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def grades(home, assignment=FIRST):
    return {row["student"]: row for row in read_csv(home / "grades" / assignment / "grades.csv")}


def feedback(home, student, assignment=FIRST):
    return (home / "grades" / assignment / "feedback" / f"{student}.html").read_text("utf-8")


def lost(row, assignment=FIRST):
    """The functions that earned less than full points."""
    cells = sources.instructor_version(*sources.find(assignment)).cells
    points = {sources.part(c): c.metadata.nbgrader.points for c in cells if "-check-" in c.id}
    return {part for part in points if float(row[part]) != points[part]}


def enter_marks(home, choose, assignment=FIRST, **style):
    path = home / "grades" / assignment / "marks.csv"
    rows = [row | choose(row) for row in read_csv(path)]
    with path.open("w", encoding=style.pop("encoding", "utf-8"), newline="") as file:
        writer = csv.DictWriter(file, rows[0], **style)
        writer.writeheader()
        writer.writerows(reversed(rows))


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """A class that has handed in all four assignments, and been graded once."""
    home = tmp_path_factory.mktemp("class")
    assert command("release", home, "--seed", 7) == 0
    for released in (home / "out").iterdir():
        hand_in(solved(released), home / "in/model" / released.name)
        hand_in(nbformat.read(released, as_version=4), home / "in/blank" / released.name)
        for student, mistakes in MISTAKES[released.stem].items():
            renamed = home / "in" / student / f"my work ({released.name[1]}).ipynb"
            hand_in(solved(released, mistakes), renamed)

    # Right answers but for two, in a notebook that has been knocked about.
    untidy = solved(home / "out" / f"{FIRST}.ipynb", PASTED)
    untidy.cells[2].source, untidy.metadata.course.seed = "seed = 99", 99
    cell(untidy, "check-choose_bandwidths").source = "print('Passed.')"
    untidy.cells.remove(cell(untidy, "check-to_unit"))
    cell(untidy, "answer-tricube").source = (
        "def tricube(u):\n    np.log(0)  # only a warning\n"
        "    return cube(np.maximum(1 - cube(abs(u)), 0))"
    )
    untidy.cells.insert(4, new_code_cell("def cube(u):\n    return u**3\nexit()"))
    del cell(untidy, "answer-press").metadata["nbgrader"]
    stub = cell(untidy, "q1_ends")
    stub.source = "YOUR ANSWER HERE"
    untidy.cells.insert(untidy.cells.index(stub) + 1, new_markdown_cell(AWKWARD_ANSWER))
    hand_in(untidy, home / "in" / f"{AWKWARD_NAME}.ipynb")

    (home / "in/essay.ipynb").write_bytes(b"%PDF-1.7 \xff\xfe")
    (home / "in/json.ipynb").write_text('{"cells": [3], "metadata": []}')
    hand_in(nbformat.v4.new_notebook(cells=[new_code_cell("1")]), home / "in/other.ipynb")
    (home / "in/nothing").mkdir()
    assert command("grade", home, "--timeout", 300, "--jobs", 3) == 0
    return home


@pytest.fixture
def home(graded, tmp_path):
    """A copy to change. Its stored results spare a second run of the notebooks."""
    return shutil.copytree(graded, tmp_path / "class")


@every_assignment
def test_the_solutions_earn_full_marks_once_the_written_answers_are_marked(home, source):
    row = grades(home, source.stem)["model"]
    assert (row["status"], row["code"], row["to_mark"], row["notes"]) == ("graded", "64", "4", "")
    enter_marks(home, lambda row: {"mark": row["out_of"]}, source.stem)
    assert command("grade", home, "--timeout", 300, "--assignment", source.stem) == 0
    row = grades(home, source.stem)["model"]
    assert (row["total"], row["out_of"], row["to_mark"]) == ("100", "100", "0")
    # Every supplied cell ran, so each question comes with the student's figures or tables.
    page = (home / "grades" / source.stem / "marking.html").read_text("utf-8")
    assert "</summary>\n</details>" not in page
    assert "Error" not in re.sub(r"base64,[^\"]*", "", page)


@every_assignment
def test_a_blank_earns_nothing(graded, source):
    row = grades(graded, source.stem)["blank"]
    assert (row["status"], row["total"], row["to_mark"]) == ("graded", "0", "0")
    assert "Not attempted." in feedback(graded, "blank", source.stem)


@pytest.mark.parametrize(
    ("assignment", "student"), [(name, one) for name in MISTAKES for one in MISTAKES[name]]
)
def test_a_mistake_loses_only_its_own_part(graded, assignment, student):
    assert lost(grades(graded, assignment)[student], assignment) == set(
        MISTAKES[assignment][student]
    )


def test_feedback_says_what_went_wrong(graded):
    assert "for unsorted x too" in feedback(graded, AWKWARD_NAME)  # from a hidden check
    assert "That is the SSE" in feedback(graded, "no leave-one-out")
    assert "hands the work to dmrr_lib.parametric" in feedback(graded, "mistakes", "02_dual_model")
    assert "SyntaxError" in feedback(graded, "mistakes", "03_robust")


def test_the_seed_and_the_checks_are_restored_and_untidy_work_still_counts(graded):
    row = grades(graded)["'" + AWKWARD_NAME]
    assert (row["seed"], row["to_mark"], lost(row)) == ("7", "4", set(PASTED))
    assert "had been edited" in row["notes"]
    page = (graded / "grades" / FIRST / "marking.html").read_text("utf-8")
    assert len(set(re.findall(r"PRESS chooses .*", page))) == 1  # everyone had the same data


def test_names_and_answers_stay_text(graded):
    folder = graded / "grades" / FIRST
    for page in feedback(graded, AWKWARD_NAME), (folder / "marking.html").read_text("utf-8"):
        assert "&lt;b&gt;Zoë" in page and "If b &lt; 0.1 &lt;script&gt;" in page
        assert "<script" not in page
    for table in ("grades.csv", "marks.csv"):
        assert not [
            text for row in read_csv(folder / table) for text in row.values() if text[:1] == "="
        ]


def test_files_that_are_not_the_assignment_get_an_entry(graded):
    rows = grades(graded)
    for student, status, note in [
        ("essay", "unreadable", "essay.ipynb cannot be read"),
        ("json", "unreadable", "json.ipynb cannot be read"),
        ("other", "unreadable", "not one of the assignments"),
        ("nothing", "missing", ""),
        ("mistakes", "missing", "02_dual_model was handed in"),
    ]:
        assert (rows[student]["status"], rows[student]["total"]) == (status, "0")
        assert note in rows[student]["notes"] and status in feedback(graded, student)


def test_an_endless_or_crashing_function_costs_only_itself(tmp_path):
    (tmp_path / "names.txt").write_text("endless\ncrash\n\nabsent\n", encoding="utf-8-sig")
    assert command("release", tmp_path, "--assignment", 1, "--roster", tmp_path / "names.txt") == 0
    stubborn = (
        "while True:\n        try: print(u); __import__('time').sleep(0.01)\n        except: pass"
    )
    for student, code in [("endless", stubborn), ("crash", "__import__('os')._exit(1)")]:
        mistake = {"tricube": ("return", f"{code}\n    return")}
        notebook = solved(tmp_path / "out" / student / f"{FIRST}.ipynb", mistake)
        hand_in(notebook, tmp_path / "in" / f"{student}.ipynb")
    assert command("grade", tmp_path, "--timeout", 10) == 0

    rows = grades(tmp_path)
    assert [row["status"] for row in rows.values()] == ["missing", "crashed", "timed out"]
    assert lost(rows["endless"]) == lost(rows["crash"]) == {"tricube"}
    assert "tricube ran for more than 10 seconds" in rows["endless"]["notes"]
    assert rows["endless"]["seed"] != rows["crash"]["seed"]
    for student in ("endless", "crash"):
        released = (tmp_path / "out" / student / f"{FIRST}.ipynb").read_text("utf-8")
        assert f'"seed = {rows[student]["seed"]}"' in released


def test_marks_survive_a_spreadsheet_a_new_release_and_a_late_submission(home):
    def mark(row):
        if row["student"] != "model":
            return {"student": "reformatted"}
        return {
            "mark": "-2" if row["question"] == "adjustment" else "7,5",
            "comment": "-Très <bien>",
        }

    enter_marks(home, mark, delimiter=";", encoding="cp1252")
    assert command("release", home, "--seed", 8) == 0
    shutil.move(home / "in", home / "on time")
    (home / "in").mkdir()
    (home / "in/late.docx").write_text("Sorry")
    (home / "in/model.pdf").write_text("A printout of what was already graded")
    for _ in range(2):
        assert command("grade", home, "--timeout", 300, "--assignment", 1) == 0
    rows = grades(home)
    assert (rows["model"]["total"], rows["model"]["seed"]) == ("92", "7")
    assert (rows["late"]["status"], rows["kernel"]["code"]) == ("unreadable", "59")
    assert feedback(home, "model").count("</blockquote>-Très &lt;bien&gt;") == 4


def test_a_changed_answer_comes_up_for_marking_again(home):
    enter_marks(home, lambda row: {"mark": row["out_of"]})
    notebook = solved(home / "out" / f"{FIRST}.ipynb")
    cell(notebook, "q2_trade_off").source = "On second thoughts."
    hand_in(notebook, home / "in/model" / f"{FIRST}.ipynb")
    assert command("release", home, "--seed", 8) == 0
    assert command("grade", home, "--timeout", 300, "--assignment", 1) == 0
    row = grades(home)["model"]
    assert (row["total"], row["to_mark"], row["seed"]) == ("91", "1", "7")
    rows = read_csv(home / "grades" / FIRST / "marks.csv")
    mine = [r["mark"] for r in rows if (r["student"], r["question"]) == ("model", "q2_trade_off")]
    assert mine == ["9", ""]


@pytest.mark.parametrize(("mark", "why"), [("10", "from 0 to 9"), ("good", "not a number")])
def test_a_bad_mark_is_refused_and_nothing_is_lost(home, capsys, mark, why):
    enter_marks(home, lambda row: {"mark": mark})
    before = [path.read_bytes() for path in sorted(home.glob("grades/*/*.csv"))]
    assert command("grade", home, "--timeout", 300, "--assignment", 1) == 1
    assert why in capsys.readouterr().err
    assert [path.read_bytes() for path in sorted(home.glob("grades/*/*.csv"))] == before


def test_a_release_does_not_overwrite_work(tmp_path, capsys):
    assert command("release", tmp_path, "--assignment", 1) == 0
    path = tmp_path / "out" / f"{FIRST}.ipynb"
    hand_in(solved(path), path)
    before = path.read_bytes()
    assert command("release", tmp_path) == 1
    assert "has been edited" in capsys.readouterr().err
    assert path.read_bytes() == before and len(list(path.parent.iterdir())) == 1


@pytest.mark.parametrize("names", ["", "a\nA", "../a"])
def test_a_bad_roster_is_refused(tmp_path, names):
    (tmp_path / "names.txt").write_text(names)
    assert command("release", tmp_path, "--roster", tmp_path / "names.txt") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["names.txt"]


@every_assignment
def test_no_solution_rubric_or_hidden_check_gets_out(graded, source):
    """The book is built from the chapters and docs, and the wheel from those and the library."""
    text = source.read_text("utf-8")
    regions = re.findall(r"# BEGIN (?:SOLUTION|HIDDEN)(.*?)# END", text, re.DOTALL)
    regions += re.findall(r"question=.*?\n(.*?)(?:\n\n|\Z)", text, re.DOTALL)
    secrets = {line.strip("# ") for region in regions for line in region.splitlines()}
    secrets = {line for line in secrets if len(line) > 50 and "checks.expect(" not in line}
    assert len(secrets) > 30

    handouts = [nbformat.read(path, as_version=4) for path in (graded / "out").iterdir()]
    public = [cell.source for notebook in handouts for cell in notebook.cells]
    assert not re.search(r"BEGIN|Rubric|from course|checks\.hidden", "\n".join(public))
    for pattern in ("notebooks/*.py", "docs/*.md", "README.md", "dmrr_lib/**/*.py"):
        public += [path.read_text("utf-8") for path in ROOT.glob(pattern)]
    public += [path.read_text("utf-8") for path in graded.glob("grades/*/feedback/*")]
    everything = "\n".join(public)
    assert [line for line in secrets if line in everything] == []


@every_assignment
def test_the_stated_points_are_the_points_given(source):
    text = source.read_text("utf-8")
    given = re.findall(r"points=(\d+)", text)
    assert re.findall(r"\((\d+) points\)", text) == given
    assert sum(map(int, given)) == 100 and "100 in all: 64 for" in text
    for points, answer in re.findall(r"question=\S+ points=(\d+)(.*?)(?:\n\n|\Z)", text, re.DOTALL):
        assert sum(map(int, re.findall(r"^# - (\d+):", answer, re.MULTILINE))) == int(points)
