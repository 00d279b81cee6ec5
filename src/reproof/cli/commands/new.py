import contextlib
import sys
from argparse import Namespace
from pathlib import Path
from typing import BinaryIO

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, override_words, read_overrides, shell_line
from reproof.cli.commands.run import exit_code
from reproof.cli.documents import emit, run_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import summary
from reproof.cli.text import one_line, printable, rows, short_path
from reproof.commands.new.new import NewRepro, finish, prepare
from reproof.commands.new.reports.reading import Report
from reproof.errors import UsageError
from reproof.verdict.judge import Verdict


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="writes NAME.py in the nearest repros/ folder")
    add("--from-report", metavar="FILE", help="the report's text, up to 20 MB (default: standard input, if piped)")
    add("--offline", action="store_true", help="do not ask the index whether the pinned versions exist")
    add("--run", action="store_true", help="show the report's code, then try it to settle what reading cannot")
    add_overrides(parser)


def execute(options: Namespace) -> int:
    report, overrides = _report(options.from_report), read_overrides(options)
    with showing_progress() as progress:
        drafted = prepare(options.name, report, options.offline, progress, overrides)
    run = options.run and _may_run(drafted.report)
    with showing_progress() as progress:
        result = finish(drafted, run, progress)
    if options.json:
        emit(_document(result))
    else:
        print(*_lines(result), sep="\n")
    return exit_code(result.run.verdict, Verdict.REPRODUCED) if result.run else codes.EXPECTED


def _may_run(report: Report) -> bool:
    """Shows all that may run, and asks where there is a terminal."""
    from reproof.commands.new.trial import programs_of

    if not report.code.parses:
        return True
    sources = dict.fromkeys("\n".join([*each.opening, each.source]) for each in programs_of(report))
    said = [f"This is a stranger's code. It will run with {', '.join(map(str, report.dependencies)) or 'no packages'}:"]
    said += ["\n".join(f"  | {line}" for line in source.split("\n")) for source in sources]
    print(printable(said[0] + "\n" + "\nor:\n".join(said[1:])), file=sys.stderr, flush=True)
    with contextlib.ExitStack() as stack:
        terminal = sys.stdin if sys.stdin and sys.stdin.isatty() else None
        if terminal is None and sys.stderr.isatty():  # the report was piped in
            with contextlib.suppress(OSError):
                terminal = stack.enter_context(Path("CON" if sys.platform == "win32" else "/dev/tty").open())
        if terminal is None:
            return True
        question = "Its writes stay private, but it can read your files and use the network. Run it? [y/N] "
        print(question, end="", file=sys.stderr, flush=True)
        return terminal.readline().strip().lower() in ("y", "yes")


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
        "verdict": result.run and result.run.verdict,
        "reason": result.run and result.run.reason,
        "run": result.run and run_document(result.run),
        "next": _next(result),
    }


def _lines(result: NewRepro) -> list[str]:
    report, name = result.report, result.path.stem
    keys = [f"{key}: {value}" for each in report.signatures for key, value in each.table.items()]
    facts = [
        ("signature", "\n".join(map(one_line, keys))),
        ("python", report.python_release or report.python or ""),
        ("platform", report.platform or ""),
        ("packages", ", ".join(map(str, report.dependencies))),
        ("issue", report.issue or ""),
        *(("note", one_line(note)) for note in report.notes),
    ]
    tried = (
        [line for line in summary(result.run, Verdict.REPRODUCED) if not line.startswith("  again ")]
        if result.run
        else []
    )
    written = f"{one_line(name)}: wrote {one_line(short_path(result.path))}"
    return [written, *rows(facts), *tried, *rows([("next", _next(result))])]


def _next(result: NewRepro) -> str:
    report, name, flags = result.report, result.path.stem, override_words(result.overrides)
    if result.run and result.run.verdict == Verdict.REPRODUCED and report.package:
        good = [
            word
            for each in report.dependencies
            if each.name == report.package and each.good
            for word in ("--good", each.good)
        ]
        return shell_line(["reproof", "bisect", name, report.package, *good, *flags])
    again = shell_line(["reproof", "run", name, *flags])
    if result.run and result.run.verdict == Verdict.REPRODUCED:
        return again
    return f"{('edit' if result.run else 'read') if report.code.parses else 'write'} its code, then {again}"
