import sys
from argparse import Namespace
from pathlib import Path
from typing import BinaryIO

from reproof.cli import codes
from reproof.cli.arguments import Parser, shell_line
from reproof.cli.documents import emit
from reproof.cli.progress import showing_progress
from reproof.cli.text import one_line, rows, short_path
from reproof.commands.new.new import NewRepro, new
from reproof.errors import UsageError


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="writes NAME.py in the nearest repros/ folder")
    add("--from-report", metavar="FILE", help="the report's text, up to 20 MB (default: standard input, if piped)")
    add("--offline", action="store_true", help="do not ask the index whether the pinned versions exist")


def execute(options: Namespace) -> int:
    report = _report(options.from_report)
    with showing_progress() as progress:
        result = new(options.name, report, options.offline, progress)
    if options.json:
        emit(_document(result))
    else:
        print(*_lines(result), sep="\n")
    return codes.EXPECTED


def _report(given: str | None) -> Path | BinaryIO | None:
    if given and given.startswith(("http://", "https://")):
        raise UsageError("--from-report: takes a file, not an address; save the issue's text, or pipe it in")
    if given is not None and given != "-":
        return Path(given).expanduser()
    return sys.stdin.buffer if sys.stdin and (given or not sys.stdin.isatty()) else None


def _document(result: NewRepro) -> dict[str, object]:
    report = result.report
    return {
        "repro": result.path.stem,
        "path": result.path,
        "signature": [each.table for each in report.signatures],
        "python": report.python,
        "platform": report.platform,
        "packages": {each.name: each.version for each in report.dependencies if each.version},
        "unpinned": [each.name for each in report.dependencies if not each.version],
        "package": report.package,
        "issue": report.issue,
        "has_code": report.code.parses,
        "notes": report.notes,
    }


def _lines(result: NewRepro) -> list[str]:
    report, name = result.report, result.path.stem
    keys = [f"{key}: {value}" for each in report.signatures for key, value in each.table.items()]
    facts = [
        ("signature", "\n".join(map(one_line, keys))),
        ("python", report.python or ""),
        ("platform", report.platform or ""),
        ("packages", ", ".join(map(str, report.dependencies))),
        ("issue", report.issue or ""),
        *(("note", one_line(note)) for note in report.notes),
        ("next", f"{'read' if report.code.parses else 'write'} its code, then {shell_line(['reproof', 'run', name])}"),
    ]
    return [f"{one_line(name)}: wrote {one_line(short_path(result.path))}", *rows(facts)]
