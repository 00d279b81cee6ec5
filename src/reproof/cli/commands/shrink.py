import sys
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_output, add_overrides, read_overrides, shell_line, signature_words
from reproof.cli.commands.run import exit_code
from reproof.cli.documents import emit
from reproof.cli.progress import showing_progress
from reproof.cli.text import one_line, rows, short_path
from reproof.commands.shrink.shrink import shrink
from reproof.verdict.judge import Verdict


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    add_output(parser)
    about = "a release without the bug, on which every version must pass"
    parser.add_argument("--good", action="append", default=[], metavar="REQ", help=about)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides, good = read_overrides(options), tuple(options.good)
    try:
        with showing_progress() as progress:
            result = shrink(options.target, options.output, overrides, progress, good=good, force=options.force)
    except KeyboardInterrupt:
        if options.output.exists():
            print(one_line(f"the best so far, not yet confirmed, is in {options.output}"), file=sys.stderr)
        raise
    if options.json:
        keys = ("path", "verdict", "problem", "lines_before", "lines_after", "dropped", "tries", "notes")
        learned = {
            "learned": result.learned and result.learned.table,
            "seconds": round(result.seconds, 3),
        }
        emit({"repro": result.repro.name} | {key: getattr(result, key) for key in keys} | learned)
    else:
        done = (
            f"{result.lines_before} lines to {result.lines_after}, in {result.tries} tries"
            if result.path
            else "not shrunk"
        )
        facts = [
            ("why", result.problem or ""),
            ("learned", shell_line(signature_words(result.learned)) if result.learned else ""),
            ("dropped", ", ".join(result.dropped)),
            ("note", "\n".join(result.notes)),
            ("written", short_path(result.path) if result.path else ""),
        ]
        print(f"{one_line(result.repro.name)}: {done} ({result.seconds:.1f} s)", *rows(facts), sep="\n")
    return codes.CANNOT_TELL if result.path and result.problem else exit_code(result.verdict, Verdict.REPRODUCED)
