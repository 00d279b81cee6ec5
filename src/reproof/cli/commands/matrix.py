import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from reproof.cli import codes
from reproof.cli.advice import with_advice
from reproof.cli.arguments import Parser, add_overrides, read_overrides
from reproof.cli.documents import Document, emit
from reproof.cli.matrix.document import matrix_document
from reproof.cli.matrix.earlier import EarlierMatrix, compared, may_have_missed_a_regression, read_earlier
from reproof.cli.matrix.folder import PAGE, check_folder, write_folder
from reproof.cli.matrix.summary import matrix_report
from reproof.cli.progress import showing_progress
from reproof.cli.scopes import add_release_flags, read_release_flags
from reproof.cli.text import counted, one_line
from reproof.commands.matrix.matrix import attempt_matrix
from reproof.commands.matrix.results import Row, Workload
from reproof.errors import ReproofError
from reproof.search.probe import Gap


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
    about = "leave out the cells that would download more than this in all (default: %(default)g)"
    add("--max-download", type=float, default=Workload().max_download, metavar="GB", help=about)
    add_release_flags(parser)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    scope = replace(read_release_flags(options), first=options.first, last=options.last, pre=options.pre)
    workload = Workload(
        newest=options.newest, max_download=options.max_download, jobs=options.jobs, scheduler=options.scheduler
    )
    earlier = read_earlier(options.compare) if options.compare else None
    check_folder(options.out)
    with showing_progress() as progress:
        result = attempt_matrix(options.targets, scope, read_overrides(options), workload, progress)
    # With a comparison the files are written even so, or the page would go on showing last night's all-clear.
    if result.failure and not earlier:
        raise result.failure

    document = matrix_document(replace(result, rows=tuple(map(_advised, result.rows))), scope)
    if earlier:
        document = compared(document, earlier)
    errors = _errors(document)
    # An unfinished run must not replace what its next attempt is to be compared with.
    is_whole = result.complete and not errors and not result.failure
    write_folder(options.out, document, spare=None if is_whole else options.compare)
    if not result.complete:
        raise KeyboardInterrupt
    _print(document, options)
    if errors:
        raise ReproofError(f"{counted(len(errors), 'error')}, the first in {errors[0]}")
    if result.failure:
        raise result.failure
    return _exit_code(document, earlier)


def _advised(row: Row) -> Row:
    return replace(row, problem=with_advice(row.problem, row.advice)) if row.problem else row


def _print(document: Document, options: Namespace) -> None:
    if options.json:
        for row in document["repros"]:
            emit(row)
    else:
        print(matrix_report(document))
        print(f"\nThe page is {one_line(str(options.out / PAGE))}", file=sys.stderr)


def _errors(document: Document) -> list[str]:
    errors = []
    for row in document["repros"]:
        if row["error"]:
            errors.append(f"{row['repro']}: {row['error']}")
        for cell in row["cells"]:
            if cell["not_run"] == Gap.ERROR:
                errors.append(f"{row['repro']} with {cell['version']}: {cell['reason']}")
    return errors


def _exit_code(document: Document, earlier: EarlierMatrix | None) -> int:
    rows = document["repros"]
    if any(change["regression"] for row in rows for change in row["changes"]):
        return codes.OPPOSITE
    if any(cell["not_run"] == Gap.TOO_LARGE for row in rows for cell in row["cells"]):
        return codes.CANNOT_TELL
    if earlier:
        return codes.CANNOT_TELL if may_have_missed_a_regression(document, earlier) else codes.EXPECTED
    return codes.CANNOT_TELL if any(row["problem"] for row in rows) else codes.EXPECTED
