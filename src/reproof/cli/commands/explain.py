import dataclasses
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.advice import with_advice
from reproof.cli.arguments import Parser, add_overrides, override_words, read_overrides
from reproof.cli.documents import Document, emit, public_document
from reproof.cli.explanation_report import explanation_report
from reproof.cli.progress import showing_progress
from reproof.cli.scopes import add_release_flags, read_release_flags, scope_words
from reproof.cli.summary import target_word
from reproof.commands.explain.explain import Explanation, explain
from reproof.repro.redaction.secrets import Secrets


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument("name", metavar="PACKAGE")
    parser.add_argument("bad", metavar="BAD", help="a release that has the bug")
    parser.add_argument("good", metavar="GOOD", help="an older or newer one that does not")
    add_release_flags(parser)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides = read_overrides(options)
    scope = read_release_flags(options)
    with showing_progress() as progress:
        result = explain(options.target, options.name, options.bad, options.good, scope, overrides, progress=progress)
    if result.problem:
        result = dataclasses.replace(result, problem=with_advice(result.problem, result.advice))
    secrets = Secrets(overrides, result.repro)
    secrets.collect_from_index(scope.index or "")
    command = ["reproof", "explain", target_word(result.repro), options.name, options.bad, options.good]
    command += scope_words(scope) + override_words(overrides, secrets)
    report = explanation_report(result, command, secrets)
    if options.json:
        emit(public_document(_document(result), secrets) | {"markdown": report})
    else:
        print(report)
    return codes.CANNOT_TELL if result.problem else codes.EXPECTED


def _document(result: Explanation) -> Document:
    return {
        "repro": result.repro.name,
        "package": result.package,
        "dependencies": result.dependencies,
        "files": result.files,
        "diff": result.diff,
        "problem": result.problem,
        "notes": result.notes,
        "runs": result.runs,
        "divergence": result.divergence and dataclasses.asdict(result.divergence),
        "seconds": round(result.seconds, 3),
    }
