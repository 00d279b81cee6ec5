import sys
from argparse import Namespace
from dataclasses import replace

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_output, add_overrides, read_overrides, shell_line, signature_words
from reproof.cli.commands.run import exit_code
from reproof.cli.documents import Document, cause_keys, emit, public_document
from reproof.cli.progress import showing_progress
from reproof.cli.text import one_line, rows, short_path
from reproof.commands.shrink.shrink import Shrinking, shrink
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.verdict.judge import Verdict


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    add_output(parser)
    about = "a release without the bug, on which every version must pass"
    parser.add_argument("--good", action="append", default=[], metavar="REQ", help=about)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides = read_overrides(options)
    good = tuple(options.good)
    try:
        with showing_progress() as progress:
            result = shrink(
                options.target, options.output, overrides, good=good, force=options.force, progress=progress
            )
    except KeyboardInterrupt:
        if options.output.exists():
            print(one_line(f"the best so far, not yet confirmed, is in {options.output}"), file=sys.stderr)
        raise
    secrets = Secrets(overrides, result.repro)
    if result.learned:
        result = replace(result, learned=hide_in_signature(result.learned, secrets))
    if options.json:
        emit(public_document(_document(result), secrets))
    else:
        print(*map(secrets.hide, _summary(result)), sep="\n")
    if result.path and result.problem:
        return codes.CANNOT_TELL
    return exit_code(result.verdict, Verdict.REPRODUCED)


def _document(result: Shrinking) -> Document:
    return {
        "repro": result.repro.name,
        "path": result.path,
        "verdict": result.verdict,
        "problem": result.problem,
        **cause_keys(result.cause),
        "lines_before": result.lines_before,
        "lines_after": result.lines_after,
        "dropped": result.dropped,
        "tries": result.tries,
        "notes": result.notes,
        "learned": result.learned and result.learned.table,
        "seconds": round(result.seconds, 3),
    }


def _summary(result: Shrinking) -> list[str]:
    outcome = "not shrunk"
    if result.path:
        outcome = f"{result.lines_before} lines to {result.lines_after}, in {result.tries} tries"
    facts = [
        ("why", result.problem or ""),
        ("learned", shell_line(signature_words(result.learned)) if result.learned else ""),
        ("dropped", ", ".join(result.dropped)),
        ("note", "\n".join(result.notes)),
        ("written", short_path(result.path) if result.path else ""),
    ]
    return [f"{one_line(result.repro.name)}: {outcome} ({result.seconds:.1f} s)", *rows(facts)]
