import dataclasses
import textwrap
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser
from reproof.cli.documents import emit
from reproof.cli.text import one_line, short_path
from reproof.commands.init import init


def add_arguments(parser: Parser) -> None:
    parser.add_argument("folder", nargs="?", default=".", metavar="FOLDER", help="your project's root (default: here)")
    about = "also write a SKILL.md, which tells a coding agent how to reproduce a bug and prove its fix"
    parser.add_argument("--skill", action="store_true", help=about)


def execute(options: Namespace) -> int:
    layout = init(options.folder, skill=options.skill)
    if options.json:
        emit(dataclasses.asdict(layout))
        return codes.EXPECTED
    for path in layout.created:
        slash = "/" if path.is_dir() else ""
        print(one_line(f"created {short_path(path)}{slash}"))
    for advice in layout.advice:
        lines = f":\n\n{textwrap.indent(advice.lines, '    ')}" if advice.lines else ""
        print(one_line(f"in {short_path(advice.path)}, {advice.what}") + lines)
    if not layout.has_skill:
        print("if you use a coding agent, `reproof init --skill` writes a SKILL.md for it")
    print("next: reproof new NAME --from-report FILE")
    return codes.EXPECTED
