import dataclasses
import sys
from argparse import Namespace
from pathlib import Path

from packaging.version import Version

from reproof.cli.arguments import Parser, add_overrides, read_overrides
from reproof.cli.commands.run import exit_code
from reproof.cli.documents import Document, cause_keys, emit, public_document
from reproof.cli.progress import showing_progress
from reproof.cli.text import one_line, short_path
from reproof.cli.triage.comment import triage_comment
from reproof.cli.triage.quoting import Quoting
from reproof.commands.new.report_text import ReportSource
from reproof.commands.triage.results import DOWNLOAD_LIMIT, Budget, Triage, Unfinished
from reproof.commands.triage.triage import triage
from reproof.errors import UsageError
from reproof.repro.redaction.secrets import Secrets
from reproof.verdict.judge import Verdict


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("report", metavar="REPORT", help="a file with the issue's text, or - for standard input")
    add(
        "--name", metavar="NAME", help="writes NAME.py in the nearest repros/ folder (default: after the report's file)"
    )
    about = "stop after this long, and give what is known by then (default: %(default)s)"
    add("--seconds", type=float, default=Budget().seconds, metavar="N", help=about)
    about = f"download no more than this in all (default: {DOWNLOAD_LIMIT:g})"
    add("--max-download", dest="download_limit", type=float, metavar="GB", help=about)
    about = "look for the commit in this repository (default: the current one, if it is the package's)"
    add("--git", type=Path, metavar="PATH", help=about)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides = read_overrides(options)
    budget = Budget(options.seconds)
    report = _report_source(options.report)
    with showing_progress() as progress:
        result = triage(report, overrides, budget, name=options.name, repository=options.git, progress=progress)
    secrets = Secrets(overrides, result.run.repro)
    comment = triage_comment(result, Quoting(result, secrets))
    if options.json:
        document = public_document(_document(result), result.draft.report.secrets)
        emit(public_document(document, secrets) | {"markdown": comment})
    else:
        print(comment)
        print(one_line(f"reproof: wrote {short_path(result.draft.path)}"), file=sys.stderr)
    return exit_code(result.run.verdict, Verdict.REPRODUCED)


def _report_source(typed: str) -> ReportSource:
    if typed == "-":
        return sys.stdin.buffer if sys.stdin else None
    if typed.startswith(("http://", "https://")):
        raise UsageError("REPORT: is a file, not an address; save the issue's text, or pipe it in and give -")
    return Path(typed).expanduser()


def _document(result: Triage) -> Document:
    newest = result.newest
    return {
        "repro": result.run.repro.name,
        "path": result.draft.path,
        "package": result.package,
        "version": result.reported_version,
        "verdict": result.run.verdict,
        "reason": result.run.reason,
        **cause_keys(result.run.cause),
        "needs": result.needs,
        "newest": newest and newest.verdict,
        "newest_version": newest and newest.version,
        "windows": list(map(dataclasses.asdict, result.windows)),
        "seen_in": sorted(result.seen_in, key=Version),
        **_change_document(result),
        "unfinished": list(map(_unfinished_document, result.unfinished)),
        "seconds": round(result.seconds, 3),
    }


def _change_document(result: Triage) -> Document:
    diff = result.hunks.diff if result.hunks else ""
    return {
        "change": result.change and dataclasses.asdict(result.change),
        "commit": result.commit and result.commit.sha,
        "diff": diff or None,
    }


def _unfinished_document(unfinished: Unfinished) -> Document:
    return {"stage": unfinished.stage, "problem": unfinished.problem, **cause_keys(unfinished.cause)}
