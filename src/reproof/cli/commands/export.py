from argparse import Namespace

from reproof.cli.arguments import Parser, add_output, add_overrides, read_overrides, shell_line
from reproof.cli.commands.run import exit_code
from reproof.cli.documents import emit, run_document
from reproof.cli.progress import showing_progress
from reproof.cli.summary import details, failure_text
from reproof.cli.text import one_line, rows
from reproof.commands.export.export import export
from reproof.repro.redaction.secrets import Secrets
from reproof.verdict.judge import Verdict


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET")
    add_output(parser)
    add_overrides(parser)


def execute(options: Namespace) -> int:
    with showing_progress() as progress:
        result = export(options.target, options.output, read_overrides(options), progress, force=options.force)
    check, name = result.check, one_line(result.check.repro.name)
    if options.json:
        emit({"repro": check.repro.name, "path": result.path, "files": result.files, "check": run_document(check)})
    elif result.path:
        facts = [
            ("fails with", failure_text(check, Secrets.of(check.experiment))),
            ("holds", ", ".join(result.files)),
            ("note", "\n".join(check.notes)),
        ]
        print(
            f"{name}: exported", *rows([*facts, ("run it", shell_line(["uv", "run", str(options.output)]))]), sep="\n"
        )
    else:
        print(f"{name}: not exported, as the file would be {check.verdict} on its own", *rows(details(check)), sep="\n")
    return exit_code(check.verdict, Verdict.REPRODUCED)
