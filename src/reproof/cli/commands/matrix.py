import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, read_overrides
from reproof.cli.documents import emit
from reproof.cli.matrix.document import Document, matrix_document
from reproof.cli.matrix.earlier import Earlier, compared, has_lost_sight, read_earlier
from reproof.cli.matrix.folder import PAGE, check_folder, write_folder
from reproof.cli.matrix.summary import matrix_report
from reproof.cli.progress import showing_progress
from reproof.cli.scopes import add_release_flags, read_release_flags
from reproof.cli.text import counted, one_line
from reproof.commands.matrix.matrix import matrix
from reproof.commands.matrix.results import Interrupted, NoRowListed, Workload
from reproof.errors import ReproofError


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="default: all in the nearest repros/, or else the corpus")
    add("--out", type=Path, required=True, metavar="DIR", help="gets index.html, results.json, summary.md, junit.xml")
    add("--from", dest="first", metavar="VERSION", help="the oldest release to look at")
    add("--to", dest="last", metavar="VERSION", help="the newest")
    add("--newest", type=int, metavar="N", help="run only the newest N releases, and the pinned one")
    add("--pre", action="store_true", help="include pre-releases and nightlies")
    add("--compare", type=Path, metavar="OLD.json", help="list what changed since, and exit with 1 on a regression")
    add("--jobs", type=int, metavar="N", help="cells at a time (default: one for each core, up to 8)")
    add("--scheduler", metavar="ADDRESS", help="run the cells on this Dask scheduler's workers")
    add(
        "--max-download",
        type=float,
        default=Workload().max_download,
        metavar="GB",
        help="leave out the cells that would download more than this in all (default: %(default)g)",
    )
    add_release_flags(parser)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    scope = replace(read_release_flags(options), first=options.first, last=options.last, pre=options.pre)
    workload = Workload(**{key: getattr(options, key) for key in ("newest", "max_download", "jobs", "scheduler")})
    earlier = read_earlier(options.compare) if options.compare else None
    check_folder(options.out)
    try:
        with showing_progress() as progress:
            result = matrix(options.targets, scope, read_overrides(options), workload, progress)
    except Interrupted as interruption:
        result = interruption.so_far
    except NoRowListed as failure:
        if not earlier:
            raise
        result = failure.so_far  # or the page would go on showing the last comparison
    document = matrix_document(result, scope)
    document = compared(document, earlier) if earlier else document
    errors = _errors(document)
    # An unfinished run must not replace what its next attempt is to be compared with.
    write_folder(options.out, document, but=options.compare if errors or not result.complete else None)
    if not result.complete:
        raise KeyboardInterrupt
    if options.json:
        for row in document["repros"]:
            emit(row)
    else:
        print(matrix_report(document))
        print(f"\nThe page is {one_line(str(options.out / PAGE))}", file=sys.stderr)
    if errors:
        raise ReproofError(f"{counted(len(errors), 'error')}, the first in {errors[0]}")
    return _exit_code(document, earlier)


def _errors(document: Document) -> list[str]:
    errors = []
    for row in document["repros"]:
        errors += [f"{row['repro']}: {row['error']}"] if row["error"] else []
        broken = [cell for cell in row["cells"] if cell["not_run"] == "error"]
        errors += [f"{row['repro']} with {cell['version']}: {cell['reason']}" for cell in broken]
    return errors


def _exit_code(document: Document, earlier: Earlier | None) -> int:
    rows = document["repros"]
    if any(change["regression"] for row in rows for change in row["changes"]):
        return codes.OPPOSITE
    if earlier:
        return codes.CANNOT_TELL if has_lost_sight(document, earlier) else codes.EXPECTED
    held_back = any(cell["not_run"] == "too-large" for row in rows for cell in row["cells"])
    return codes.CANNOT_TELL if held_back or any(row["problem"] for row in rows) else codes.EXPECTED
