from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import (
    Parser,
    add_overrides,
    flag_words,
    override_words,
    read_overrides,
    shell_line,
    signature_words,
)
from reproof.cli.documents import emit, finding_document, run_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import details, finding_lines, target_word
from reproof.cli.text import coloured, one_line, rows, short_path
from reproof.commands.verify.verify import Verification, verify
from reproof.execution.result import RunResult
from reproof.repro.credentials import redact

_HEADLINES = {True: ("verified", "absent"), False: ("not verified", "reproduced"), None: ("cannot tell", "different")}


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument("--base", metavar="REV|REQ", help="the baseline: a requirement, or a revision of the checkout")
    parser.add_argument(
        "--fresh", action="store_true", help="run the baseline even if nothing that it used has changed"
    )
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides = read_overrides(options)
    with showing_progress() as progress:
        result = verify(options.target, overrides, options.base, progress, fresh=options.fresh)
    repro = result.before.repro
    if options.json:
        sides = {"before": run_document(result.before) | {"cached": result.cached}, "after": run_document(result.after)}
        facts: dict[str, object] = {"repro": repro.name, "verified": result.verified, "reason": result.reason}
        findings = list(map(finding_document, result.findings))
        facts["learned"] = result.learned and result.learned.table
        emit(facts | sides | {"changed": result.changed, "notes": result.notes, "findings": findings})
    else:
        base = flag_words([("base", options.base and redact(options.base))])
        command = ["reproof", "verify", target_word(repro), *base, *override_words(overrides)]
        learned = shell_line(signature_words(result.learned)) if result.learned else ""
        facts_shown = [
            ("why", result.reason),
            ("learned", learned),
            ("changed", _changes(result)),
            ("note", "\n".join(result.notes)),
        ]
        print(f"{one_line(repro.name)}: {coloured(*_HEADLINES[result.answer])}")
        print(*rows([*facts_shown, ("again", shell_line(command))]), sep="\n")
        for finding in result.findings:
            print(*finding_lines(finding), sep="\n")
        print(*_side("before", result.before, result.cached), *_side("after", result.after), sep="\n")
    return codes.for_answer(result.answer)


def _changes(result: Verification) -> str:
    def version(side: RunResult, name: str) -> str:
        own = side.environment and side.environment.replaced == name and side.environment.source
        return own or side.packages.get(name, "none")

    return "\n".join(
        f"{name}: {version(result.before, name)} -> {version(result.after, name)}" for name in result.changed
    )


def _side(name: str, result: RunResult, cached: bool = False) -> list[str]:
    facts = [*details(result), ("log", short_path(result.log) if result.log else "")]
    when = "in an earlier run" if cached else f"in {result.seconds:.1f} s"
    return [f"{name}: {coloured(result.verdict, result.verdict)} {when}", *rows(facts)]
