from argparse import Namespace

from reproof.cli import codes
from reproof.cli.advice import with_advice
from reproof.cli.arguments import (
    Parser,
    add_overrides,
    flag_words,
    override_words,
    read_overrides,
    shell_line,
    signature_words,
)
from reproof.cli.documents import Document, cause_keys, emit, finding_document, public_document, run_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import details, finding_lines, target_word
from reproof.cli.text import coloured, one_line, rows, short_path
from reproof.commands.verify.verification import ChangedOutput, Verification, changed_files
from reproof.commands.verify.verify import verify
from reproof.execution.result import RunResult
from reproof.repro.credentials import redact
from reproof.repro.projects.values import UNNAMED
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature

# Each answer's words, and the verdict whose colour they get.
_HEADLINES = {True: ("verified", "absent"), False: ("not verified", "reproduced"), None: ("cannot tell", "different")}


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("target", metavar="TARGET")
    add(
        "--base",
        metavar="REV|REQ",
        help="the baseline: a requirement, or a revision of your tree",
    )
    add("--fresh", action="store_true", help="run the baseline even if nothing that it used has changed")
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides = read_overrides(options)
    with showing_progress() as progress:
        result = verify(options.target, overrides, options.base, progress=progress, fresh=options.fresh)
    repro = result.before.repro
    secrets = Secrets(overrides, repro)
    if options.json:
        emit(public_document(_document(result, secrets), secrets))
        return codes.for_answer(result.answer)

    base = flag_words([("base", options.base and redact(options.base))])
    command = ["reproof", "verify", target_word(repro), *base, *override_words(overrides, secrets)]
    print(*_summary(result, shell_line(command), secrets), sep="\n")
    return codes.for_answer(result.answer)


def _document(result: Verification, secrets: Secrets) -> Document:
    return {
        "repro": result.before.repro.name,
        "verified": result.verified,
        "reason": _reason(result, _public_output(result, secrets)),
        **cause_keys(result.cause),
        "learned": result.learned and hide_in_signature(result.learned, secrets).table,
        "before": run_document(result.before) | {"cached": result.cached},
        "after": run_document(result.after),
        "changed": result.changed,
        "output": result.output and _output_document(result.output),
        "notes": result.notes,
        "findings": list(map(finding_document, result.findings)),
    }


def _output_document(output: ChangedOutput) -> Document:
    return {"before": output.before, "after": output.after, "instead": output.after or None}


def _summary(result: Verification, command: str, secrets: Secrets) -> list[str]:
    """People paste it into issues, so it holds no secret."""
    output = _public_output(result, secrets)
    learned = signature_words(hide_in_signature(result.learned, secrets)) if result.learned else []
    facts = [("why", secrets.hide(_reason(result, output)))]
    if output:
        facts += [("old output", output.before), ("new output", output.after or "(nothing)")]
    facts += [
        ("learned", shell_line(learned)),
        ("changed", _changes(result)),
        ("note", secrets.hide("\n".join(result.notes))),
        ("again", command),
    ]
    lines = [f"{one_line(result.before.repro.name)}: {coloured(*_HEADLINES[result.answer])}", *rows(facts)]
    for finding in result.findings:
        lines += map(secrets.hide, finding_lines(finding))
    return lines + _side("before", result.before, result.cached, secrets) + _side("after", result.after, False, secrets)


def _public_output(result: Verification, secrets: Secrets) -> ChangedOutput | None:
    """It is redacted before it is quoted for a shell, since that could leave a secret unrecognisable."""
    return result.output and ChangedOutput(secrets.hide(result.output.before), secrets.hide(result.output.after))


def _reason(result: Verification, output: ChangedOutput | None) -> str:
    if output and output.after:
        return f"{result.reason}; if it is, add {shell_line(flag_words([('instead', output.after)]))}"
    return with_advice(result.reason, result.advice)


def _changes(result: Verification) -> str:
    files = changed_files(result.before, result.after)
    packages = [name for name in result.changed if name not in files]
    lines = [f"{name}: {_version(name, result.before)} -> {_version(name, result.after)}" for name in packages]
    return "\n".join([*lines, *files])


def _version(package: str, side: RunResult) -> str:
    """For the user's own code, where that is from."""
    environment = side.environment
    if environment and environment.replaced == package and environment.source:
        return environment.source
    test = side.repro.test
    if test and package in (*test.own_names, UNNAMED):
        return "working tree"
    return side.packages.get(package, "none")


def _side(name: str, result: RunResult, is_cached: bool, secrets: Secrets) -> list[str]:
    facts = [*details(result, secrets), ("log", short_path(result.log) if result.log else "")]
    when = "in an earlier run" if is_cached else f"in {result.seconds:.1f} s"
    return [f"{name}: {coloured(result.verdict, result.verdict)} {when}", *rows(facts)]
