import dataclasses
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.advice import with_advice
from reproof.cli.arguments import Parser, add_overrides, override_words, read_overrides
from reproof.cli.documents import Document, cause_keys, emit, public_document
from reproof.cli.explanation_report import explanation_report
from reproof.cli.layer_report import layers_document
from reproof.cli.origin_report import origin_report
from reproof.cli.progress import showing_progress
from reproof.cli.scopes import add_release_flags, read_release_flags, scope_words
from reproof.cli.summary import target_word
from reproof.commands.explain.explain import Explanation, explain
from reproof.commands.explain.one_release import find_origin
from reproof.commands.explain.origin import Origin
from reproof.errors import UsageError
from reproof.repro.redaction.secrets import Secrets


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    about = "leave out PACKAGE, BAD and GOOD to find where one release first goes wrong"
    parser.add_argument("name", nargs="?", metavar="PACKAGE", help=about)
    parser.add_argument("bad", nargs="?", metavar="BAD", help="a release that has the bug")
    parser.add_argument("good", nargs="?", metavar="GOOD", help="an older or newer one that does not")
    add_release_flags(parser)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    if options.name is None:
        return _explain_one_release(options)
    if options.good is None:
        raise UsageError("GOOD: is missing; give PACKAGE, BAD and GOOD, or none of the three")
    return _explain_two_releases(options)


def _explain_one_release(options: Namespace) -> int:
    if options.index or options.companion:
        raise UsageError("--index and --companion: choose among releases; give PACKAGE, BAD and GOOD, or use --with")
    overrides = dataclasses.replace(read_overrides(options), deps=options.deps)
    with showing_progress() as progress:
        origin = find_origin(options.target, overrides, progress=progress)
    secrets = Secrets(overrides, origin.repro)
    command = ["reproof", "explain", target_word(origin.repro), *override_words(overrides, secrets)]
    report = origin_report(origin, command, secrets)
    if options.json:
        emit(public_document(_origin_document(origin), secrets) | {"markdown": report})
    else:
        print(report)
    return codes.CANNOT_TELL if origin.problem else codes.EXPECTED


def _explain_two_releases(options: Namespace) -> int:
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
        **cause_keys(result.cause),
        "notes": result.notes,
        "runs": result.runs,
        "divergence": result.divergence and dataclasses.asdict(result.divergence),
        "seconds": round(result.seconds, 3),
    }


def _origin_document(origin: Origin) -> Document:
    return {
        "repro": origin.repro.name,
        "verdict": origin.verdict,
        "problem": origin.problem,
        **cause_keys(origin.cause),
        "notes": origin.notes,
        "runs": origin.runs,
        "divergence": origin.divergence and dataclasses.asdict(origin.divergence),
        "growth": origin.course and origin.course.growth,
        "layers": layers_document(origin.course) if origin.course else [],
        "stage": origin.stage,
        "seconds": round(origin.seconds, 3),
    }
