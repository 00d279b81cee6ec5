import contextlib
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, override_words, read_overrides, shell_line
from reproof.cli.commands.run import exit_code
from reproof.cli.documents import cause_keys, emit, run_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import summary
from reproof.cli.text import one_line, printable, rows, short_path
from reproof.commands.new.flags import is_isolated
from reproof.commands.new.needs import Need, capture_line
from reproof.commands.new.new import NewRepro, PendingRepro, finish, prepare
from reproof.commands.new.report_text import ReportSource
from reproof.commands.new.reports.report import BugReport
from reproof.commands.new.trial.candidates import programs_to_try
from reproof.errors import UsageError
from reproof.execution.result import RunResult
from reproof.verdict.judge import Verdict

_ISOLATED = (
    "it gets no network and none of your files; once you have read the code, delete `isolated = true` to lift that"
)
_ASK_TO_CAPTURE = "the reporter to run this around the command that fails; it writes a repro without their data"
_QUESTION_IF_ISOLATED = "It gets no network and none of your files. Run it? [y/N] "
_QUESTION_IF_NOT_ISOLATED = "Its writes stay private, but it can read your files and use the network. Run it? [y/N] "


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="writes NAME.py in the nearest repros/ folder")
    add("--from-report", metavar="FILE", help="the report's text, up to 20 MB (default: standard input, if piped)")
    add("--offline", action="store_true", help="do not ask the index whether the pinned versions exist")
    add("--run", action="store_true", help="show the report's code, then try it to settle what reading cannot")
    add_overrides(parser)


def execute(options: Namespace) -> int:
    source = _report_source(options.from_report)
    flags = read_overrides(options)
    with showing_progress() as progress:
        pending = prepare(options.name, source, flags, offline=options.offline, progress=progress)
    run = options.run and _may_run(pending)
    with showing_progress() as progress:
        result = finish(pending, run=run, progress=progress)
    if options.json:
        emit(_document(result))
    else:
        print(*_lines(result), sep="\n")
    return exit_code(result.run.verdict, Verdict.REPRODUCED) if result.run else codes.EXPECTED


def _report_source(from_report: str | None) -> ReportSource:
    if from_report is None:
        is_piped = sys.stdin is not None and not sys.stdin.isatty()
        return sys.stdin.buffer if is_piped else None
    if from_report == "-":
        return sys.stdin.buffer if sys.stdin else None
    if from_report.startswith(("http://", "https://")):
        raise UsageError("--from-report: takes a file, not an address; save the issue's text, or pipe it in")
    return Path(from_report).expanduser()


def _may_run(pending: PendingRepro) -> bool:
    """Show all the code that may run, and ask if there is a terminal."""
    if not pending.report.program.parses:
        return True
    print(printable(_code_to_run(pending.report)), file=sys.stderr, flush=True)
    with _keyboard() as keyboard:
        if keyboard is None:
            return True
        question = _QUESTION_IF_ISOLATED if is_isolated(pending.flags) else _QUESTION_IF_NOT_ISOLATED
        print(question, end="", file=sys.stderr, flush=True)
        return keyboard.readline().strip().lower() in ("y", "yes")


def _code_to_run(report: BugReport) -> str:
    packages = ", ".join(map(str, report.dependencies)) or "no packages"
    sources = dict.fromkeys(program.whole_source for program in programs_to_try(report))
    heading = f"This is a stranger's code. It will run with {packages}, or other releases:"
    programs = "\nor:\n".join(map(_with_a_margin, sources))
    files = [f"If it asks for {file.path}, it gets:\n{_with_a_margin(file.text)}" for file in report.files]
    return "\n".join([heading, programs, *files])


def _with_a_margin(text: str) -> str:
    return "  | " + text.replace("\n", "\n  | ")


@contextlib.contextmanager
def _keyboard() -> Iterator[TextIO | None]:
    """None where there is no terminal. If the report was piped in, standard input is not the terminal."""
    if sys.stdin and sys.stdin.isatty():
        yield sys.stdin
        return
    with contextlib.ExitStack() as stack:
        terminal = None
        if sys.stderr.isatty():
            with contextlib.suppress(OSError):
                terminal = stack.enter_context(Path("CON" if sys.platform == "win32" else "/dev/tty").open())
        yield terminal


def _document(result: NewRepro) -> dict[str, object]:
    report = result.report
    signatures = [signature.table for signature in report.signatures]
    unpinned = [dependency.name for dependency in report.dependencies if not dependency.version]
    return {
        "repro": result.path.stem,
        "path": result.path,
        "signature": signatures,
        "python": report.python,
        "platform": report.platform,
        "packages": {pin.name: pin.version for pin in report.pinned},
        "unpinned": unpinned,
        "package": report.package,
        "issue": report.issue,
        "has_code": report.program.parses,
        "isolated": result.is_isolated,
        "notes": [note.text for note in report.notes],
        "needs": list(result.needs),
        "capture": _capture_line(result),
        **_trial_document(result.run),
        "next": _next_step(result),
    }


def _trial_document(run: RunResult | None) -> dict[str, object]:
    if run is None:
        return {"verdict": None, "reason": None, "cause": None, "run": None}
    cause = cause_keys(run.cause)["cause"]  # this command's `next` is a command of its own
    return {"verdict": run.verdict, "reason": run.reason, "cause": cause, "run": run_document(run)}


def _lines(result: NewRepro) -> list[str]:
    report = result.report
    keys = [f"{key}: {value}" for signature in report.signatures for key, value in signature.table.items()]
    facts = [
        ("signature", "\n".join(map(one_line, keys))),
        ("python", report.python_release or report.python or ""),
        ("platform", report.platform or ""),
        ("packages", ", ".join(map(str, report.dependencies))),
        ("issue", report.issue or ""),
    ]
    if result.is_isolated:
        facts.append(("isolated", _ISOLATED))
    facts += [("note", one_line(note.text)) for note in report.notes]
    headline = f"{one_line(result.path.stem)}: wrote {one_line(short_path(result.path))}"
    lines = [headline, *rows(facts), *_trial_lines(result), *rows([("next", _next_step(result))])]
    if capture := _capture_line(result):
        lines += rows([("or ask", f"{_ASK_TO_CAPTURE}\n{capture}")])
    return lines


def _capture_line(result: NewRepro) -> str | None:
    """For a report with no code. Without a report, there is no reporter to ask."""
    if Need.CODE not in result.needs or not result.report.has_text:
        return None
    return capture_line(result.path.stem, result.report.package)


def _trial_lines(result: NewRepro) -> list[str]:
    """The run's summary. Its `again` row gives way to `next`, and the report may know of more secrets than it does."""
    if result.run is None:
        return []
    lines = summary(result.run, Verdict.REPRODUCED)
    return [result.report.secrets.hide(line) for line in lines if not line.startswith("  again ")]


def _next_step(result: NewRepro) -> str:
    """The command has the trial's own flags, and the header has the rest. So it is as safe as the trial."""
    report = result.report
    name = result.path.stem
    flags = override_words(result.overrides)
    run_command = shell_line(["reproof", "run", name, *flags])
    if result.run is None or result.run.verdict != Verdict.REPRODUCED:
        return f"{_work_on_the_code(result)} its code, then {run_command}"
    if report.package is None or result.overrides.interpreter:
        return run_command
    good_version = report.own_dependency.good_version if report.own_dependency else None
    good = ["--good", good_version] if good_version else []
    return shell_line(["reproof", "bisect", name, report.package, *good, *flags])


def _work_on_the_code(result: NewRepro) -> str:
    if not result.report.program.parses:
        return "write"
    return "edit" if result.run else "read"
