import sys
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser
from reproof.cli.documents import emit
from reproof.cli.text import one_line
from reproof.errors import UsageError
from reproof.repro.targets import load, named_paths


def add_arguments(parser: Parser) -> None:
    """It has none of its own."""


def execute(options: Namespace) -> int:
    code, paths = codes.EXPECTED, named_paths()
    width = max(map(len, paths), default=0)
    for path in paths.values():
        try:
            repro = load(path)
        except UsageError as error:  # one broken header must not hide the others
            print(f"reproof: {one_line(str(error))}", file=sys.stderr)
            code = codes.ERROR
            continue
        if options.json:
            facts = {"repro": repro.name, "issue": repro.issue, "package": repro.setup().package, "path": repro.path}
            emit(facts | {"summary": repro.outline.summary, "envs": list(repro.setups), "expect": repro.expect})
        else:
            print(one_line(f"{repro.name:{width}}  {repro.outline.summary}").rstrip())
    return code
