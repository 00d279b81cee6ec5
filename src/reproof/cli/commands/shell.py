import contextlib
import sys
from argparse import Namespace
from dataclasses import replace

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, read_overrides
from reproof.cli.progress import showing_progress
from reproof.cli.text import one_line
from reproof.commands.shell import shell
from reproof.errors import Untestable, UsageError
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment, resolve


def add_arguments(parser: Parser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a repro's name, a file's path, or FILE::TEST")
    add_overrides(parser)
    parser.epilog = "What follows `--` is one command to run, in place of a shell."


def execute(options: Namespace) -> int:
    if options.json:
        raise UsageError("--json: a shell has no result; `reproof run --json` gives the interpreter's path")
    overrides = replace(read_overrides(options), arguments=())

    def ready(environment: Environment) -> None:
        display.close()
        if options.arguments:
            return
        welcome = _welcome(resolve(options.target, overrides), environment)
        print(f"reproof: {welcome}", file=sys.stderr, flush=True)

    try:
        with contextlib.ExitStack() as display:
            progress = display.enter_context(showing_progress())
            return shell(options.target, options.arguments, overrides, progress=progress, ready=ready)
    except Untestable as reason:
        print(f"reproof: there is no environment: {one_line(str(reason))}", file=sys.stderr)
        return codes.CANNOT_TELL


def _welcome(experiment: Experiment, environment: Environment) -> str:
    sentences = [f"`python` is now the repro's Python {environment.python}."]
    if experiment.isolated:
        sentences.append("The repro is isolated, so this shell has no network and none of your files;")
        sentences.append("--no-isolated lifts that.")
    else:
        sentences.append("Your own files are the real ones.")
    if not experiment.overrides.interpreter:
        sentences.append("Changes to its packages end with this shell.")
    return " ".join(sentences)
