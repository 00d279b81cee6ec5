from argparse import Namespace
from pathlib import Path

from reproof.cli.arguments import Parser, add_output, add_overrides, read_overrides, shell_line
from reproof.cli.commands.run import exit_code
from reproof.cli.documents import emit, public_document, run_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import details, failure_text
from reproof.cli.text import one_line, rows
from reproof.commands.export.export import Export, export
from reproof.repro.redaction.secrets import Secrets
from reproof.verdict.judge import Verdict


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    add_output(parser)
    about = "put this small file or folder into the export: data, or a module that git ignores"
    parser.add_argument("--embed", type=Path, action="append", default=[], metavar="FILE", help=about)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    overrides = read_overrides(options)
    with showing_progress() as progress:
        result = export(
            options.target, options.output, overrides, embed=options.embed, force=options.force, progress=progress
        )
    check = result.check
    secrets = Secrets(overrides, check.repro)
    if options.json:
        document = {"repro": check.repro.name, "path": result.path, "files": result.files, "needs": result.needs}
        emit(document | {"check": public_document(run_document(check), secrets)})
    else:
        print(*_summary(result, options.output, secrets), sep="\n")
    return exit_code(check.verdict, Verdict.REPRODUCED)


def _summary(result: Export, output: Path, secrets: Secrets) -> list[str]:
    check = result.check
    name = one_line(check.repro.name)
    if result.path is None:
        return [
            f"{name}: not exported, as the file would be {check.verdict} on its own",
            *rows(details(check, secrets)),
        ]
    facts = [
        ("fails with", failure_text(check, secrets)),
        ("holds", ", ".join(result.files)),
        ("note", secrets.hide("\n".join(check.notes))),
        ("run it", shell_line(["uv", "run", str(output)])),
    ]
    return [f"{name}: exported", *rows(facts)]
