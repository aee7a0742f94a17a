"""`dmrr fit`: a report and predictions from a data file. Imports wait, so that --help is quick."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

OUTPUTS = ("report.html", "predictions.csv")
MARKS = {"point": ".", "comma": ","}
SETTINGS = ("bandwidth_mean", "bandwidth_variance", "lambda_mean", "lambda_variance")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV, space-separated text or xlsx")
    add("--x", required=True, nargs="+", action="extend", metavar="COLUMN", help="the regressors")
    add("--y", required=True, metavar="COLUMN", help="the response")
    add("--out", required=True, type=Path, metavar="DIR", help=f"for {' and '.join(OUTPUTS)}")

    add = parser.add_argument_group("the model").add_argument
    add("--method", default="dmrr", help="dmrr (the default), dmrr+, par, npar1, npar2 or npar3")
    add("--mean", type=int, default=2, metavar="DEGREE", help="of the mean's polynomial (2)")
    add("--variance", type=int, default=1, metavar="DEGREE", help="of the log variance's (1)")
    add("--z", nargs="+", action="extend", metavar="COLUMN", help="the variance's regressors (x)")
    add("--level", type=float, default=0.95, help="of the intervals (0.95)")
    for setting in SETTINGS:
        what = "from 0 to 1" if "lambda" in setting else "as a share of the regressor's range"
        add("--" + setting.replace("_", "-"), type=float, metavar="N", help=f"fix it, {what}")

    add = parser.add_argument_group("when the file is ambiguous").add_argument
    add("--decimal", choices=MARKS, help="the decimal mark")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--missing", action="append", default=[], metavar="MARK", help="such as -999; repeatable")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or cp1252; such as cp1251")


def run(args: Namespace) -> None:
    if not 0 < args.level < 1:
        raise ValueError(f"--level must lie between 0 and 1, such as 0.95; not {args.level:g}")
    if args.y in args.x + (args.z or []):
        raise ValueError(f"column {args.y!r} cannot be both the response and a regressor")
    home = _check_destination(args.file, args.out)

    from dmrr_lib.report.analysis import Model, analyse
    from dmrr_lib.report.predictions import write_predictions
    from dmrr_lib.report.table import read_table

    model = Model(list(dict.fromkeys(args.x)), args.y, args.z or args.x, args.mean, args.variance)
    table = read_table(
        args.file,
        [*model.regressors, model.y],
        decimal=MARKS.get(args.decimal),
        date_format=args.date_format,
        missing=args.missing,
        sheet=args.sheet,
        encoding=args.encoding,
    )
    settings = {name: getattr(args, name) for name in ("method", *SETTINGS)}
    analysis = analyse(args.file.name, table, model, args.level, **settings)

    from dmrr_lib.report.page import write_page

    # Both files are finished out of sight, on the same disk, before either is moved into place.
    with TemporaryDirectory(prefix=".dmrr-", dir=home) as scratch:
        report, predictions = (Path(scratch, name) for name in OUTPUTS)
        # The page mostly waits on another process. The fit's warnings are already in the notes.
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as beside:
            written = beside.submit(write_predictions, analysis, table.frame, predictions)
            write_page(analysis, report)
            written.result()
        args.out.mkdir(parents=True, exist_ok=True)
        for finished in (report, predictions):
            finished.replace(args.out / finished.name)
    for note in analysis.notes:
        print(note, file=sys.stderr)
    print(f"Fitted {len(analysis.rows):,} rows. Wrote {' and '.join(OUTPUTS)} to {args.out}")


def _check_destination(file: Path, out: Path) -> Path:
    """Refuse what would lose data, and return the nearest folder that exists already."""
    if not file.exists() or file.is_dir():
        raise ValueError(f"there is no file {file}")
    for target in (out.resolve() / name for name in OUTPUTS):
        if target.exists() and target.samefile(file):
            raise ValueError(f"writing {target} would overwrite the input; choose another --out")
        if target.is_dir():
            raise ValueError(f"{target} is a folder; choose another --out")
    home = next(path for path in (out.resolve(), *out.resolve().parents) if path.exists())
    if not home.is_dir():
        raise ValueError(f"--out must be a folder, but {home} is a file")
    return home
