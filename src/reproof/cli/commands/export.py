from argparse import Namespace
from pathlib import Path

from reproof.cli.arguments import Parser, add_output, add_overrides, read_overrides, shell_line
from reproof.cli.commands.run import exit_code
from reproof.cli.documents import cause_keys, emit, public_document, run_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import details, failure_text
from reproof.cli.text import one_line, rows
from reproof.commands.export.export import export
from reproof.commands.export.results import Export
from reproof.repro.redaction.secrets import Secrets
from reproof.verdict.judge import Verdict


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    add_output(parser)
    about = "put this small file or folder into the export: data, or a module that git ignores"
    parser.add_argument("--embed", type=Path, action="append", default=[], metavar="FILE", help=about)
    parser.add_argument("--test", action="store_true", help="write a plain pytest test for the project's own suite")
    about = "with --test: a release without the bug, on which the test must pass"
    parser.add_argument("--good", action="append", default=[], metavar="REQ", help=about)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides = read_overrides(options)
    with showing_progress() as progress:
        result = export(
            options.target,
            options.output,
            overrides,
            embed=options.embed,
            force=options.force,
            test=options.test,
            good=tuple(options.good),
            progress=progress,
        )
    check = result.check
    secrets = Secrets(overrides, check.repro)
    if options.json:
        document = {"repro": check.repro.name, "path": result.path, "files": result.files, "needs": result.needs}
        if options.test:
            document["passes_with"] = result.passes_with
        emit(document | cause_keys(check.cause) | {"check": public_document(run_document(check), secrets)})
    else:
        print(*_summary(result, options.output, options.test, secrets), sep="\n")
    return exit_code(check.verdict, Verdict.REPRODUCED)


def _summary(result: Export, output: Path, is_a_test: bool, secrets: Secrets) -> list[str]:
    check = result.check
    name = one_line(check.repro.name)
    if result.path is None:
        why = f"the file would be {check.verdict} on its own"
        if is_a_test:
            why = f"no test was seen to fail with the bug ({check.verdict})"
        return [f"{name}: not exported, as {why}", *rows(details(check, secrets))]
    command = ["pytest"] if is_a_test else ["uv", "run"]
    facts = [
        ("fails with", failure_text(check, secrets)),
        ("passes on", ", ".join(result.passes_with)),
        ("holds", ", ".join(result.files)),
        ("note", secrets.hide("\n".join(check.notes))),
        ("run it", shell_line([*command, str(output)])),
    ]
    return [f"{name}: exported", *rows(facts)]
