import sys
from argparse import Namespace

from reproof.cli import codes
from reproof.cli.arguments import Parser
from reproof.cli.documents import Document, emit
from reproof.cli.text import one_line
from reproof.errors import UsageError
from reproof.repro.targets import load, named_paths
from reproof.repro.values import Repro


def add_arguments(parser: Parser) -> None:
    """It has none of its own."""


def execute(options: Namespace) -> int:
    code = codes.EXPECTED
    paths = named_paths()
    width = max(map(len, paths), default=0)
    for path in paths.values():
        try:
            repro = load(path)
        except UsageError as error:  # one broken header must not hide the others
            print(f"reproof: {one_line(str(error))}", file=sys.stderr)
            code = codes.ERROR
            continue
        if options.json:
            emit(_document(repro))
        else:
            print(one_line(f"{repro.name:{width}}  {repro.outline.summary}").rstrip())
    return code


def _document(repro: Repro) -> Document:
    return {
        "repro": repro.name,
        "issue": repro.issue,
        "package": repro.setup().package,
        "path": repro.path,
        "summary": repro.outline.summary,
        "envs": list(repro.setups),
        "expect": repro.expect,
    }
