"""The commands behind `make assignments` and `make grade`."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from course.grade import grade
from course.release import release


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="python -m course")
    commands = parser.add_subparsers(dest="command", required=True)

    releasing = commands.add_parser("release", help="write the student versions")
    add = releasing.add_argument
    add("--seed", type=int, default=1, help="of the class (1)")
    add("--roster", type=Path, help="a text file with one name a line; each gets other data")
    add("--handouts", type=Path, default=Path("build/assignments"), help="where they go")

    grading = commands.add_parser("grade", help="grade a folder of submissions; runs their code")
    add = grading.add_argument
    add("--submissions", type=Path, default=Path("submissions"), help="NAME.ipynb or NAME/*.ipynb")
    add("--timeout", type=int, default=60, help="seconds for each cell (60)")
    add("--jobs", type=int, default=2, help="submissions at a time (2)")

    for command in (releasing, grading):
        command.add_argument("--assignment", help="its number; default: all")
        command.add_argument("--grades", type=Path, default=Path("grades"), help="your records")

    options = vars(parser.parse_args(argv))
    try:
        if options.pop("command") == "release":
            release(**options)
        else:
            grade(**options)
    except (ValueError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
