import dataclasses
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, override_words, read_overrides
from reproof.cli.documents import emit
from reproof.cli.markdown import explanation_report
from reproof.cli.progress import showing_progress
from reproof.cli.scopes import add_release_flags, read_release_flags, scope_words
from reproof.cli.summary import target_word
from reproof.commands.explain.explain import explain


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument("name", metavar="PACKAGE")
    parser.add_argument("bad", metavar="BAD", help="a release that has the bug")
    parser.add_argument("good", metavar="GOOD", help="an older or newer one that does not")
    add_release_flags(parser)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides, scope, words = (
        read_overrides(options),
        read_release_flags(options),
        [options.name, options.bad, options.good],
    )
    with showing_progress() as progress:
        result = explain(options.target, options.name, options.bad, options.good, scope, overrides, progress)
    command = ["reproof", "explain", target_word(result.repro), *words, *scope_words(scope), *override_words(overrides)]
    report = explanation_report(result, command)
    if options.json:
        keys = ("package", "dependencies", "files", "diff", "problem", "notes", "runs")
        facts = {key: getattr(result, key) for key in keys}
        facts["divergence"] = result.divergence and dataclasses.asdict(result.divergence)
        emit({"repro": result.repro.name} | facts | {"seconds": round(result.seconds, 3), "markdown": report})
    else:
        print(report)
    return codes.CANNOT_TELL if result.problem else codes.EXPECTED
