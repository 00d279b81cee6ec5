import codecs
import contextlib
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from reproof.cli import codes
from reproof.cli.arguments import Parser, add_overrides, flag_words, read_overrides
from reproof.cli.documents import emit, run_document
from reproof.cli.progress import showing_progress
from reproof.cli.text import printable
from reproof.commands.run import run
from reproof.errors import UsageError
from reproof.execution.result import RunResult
from reproof.repro.experiment import resolve
from reproof.repro.header_table import EXPECTATIONS
from reproof.repro.overrides import Overrides
from reproof.repro.targets import load
from reproof.repro.values import Repro
from reproof.verdict.judge import Verdict

ShowOutput = Callable[[bytes], None]


def add_arguments(parser: Parser) -> None:
    parser.add_argument("targets", nargs="+", metavar="TARGET", help="a repro's name, a file's path, or FILE::TEST")
    parser.add_argument("--expect", choices=EXPECTATIONS, help="the verdict that exits with 0")
    parser.add_argument("--git-bisect", action="store_true", help="exit as `git bisect run` expects")
    about = 'run a repro with expect = "absent" against the project that holds it, as its nox session does'
    parser.add_argument("--own-tree", action="store_true", help=about)
    about = "copy the files that the run writes into this new folder"
    parser.add_argument("--keep-files", type=Path, metavar="DIR", help=about)
    parser.add_argument("-s", "--show-output", action="store_true", help="show the repro's output as it comes")
    parser.add_argument("--pdb", action="store_true", help="open the debugger at the failure, or at a breakpoint()")
    add_overrides(parser)


def execute(options: Namespace) -> int:
    if options.git_bisect and options.expect:
        raise UsageError("--git-bisect: has exit codes of its own; leave out --expect")
    overrides = read_overrides(options)
    repros = [load(target) for target in options.targets]
    for repro in repros:  # a mistake should not wait behind a long run
        repro.setup(overrides.env)
    exit_codes = []
    for repro in repros:
        result = _run(repro, _own_tree(repro, overrides) if options.own_tree else overrides, options)
        expected = options.expect or repro.expect
        if options.json:
            emit(run_document(result))
        else:
            from reproof.cli.summary import summary  # it loads the redaction, which a quick run with --json can skip

            print(*summary(result, expected, flag_words([("expect", options.expect)])), sep="\n")
        exit_codes.append(exit_code(result.verdict, Verdict.ABSENT if options.git_bisect else expected))
    return codes.overall(exit_codes)


def _run(repro: Repro, overrides: Overrides, options: Namespace) -> RunResult:
    keep_files = options.keep_files
    if keep_files and len(options.targets) > 1:
        keep_files /= repro.name
    stream = sys.stderr if options.json else sys.stdout
    ends_a_line = True

    def show(output: bytes) -> None:
        nonlocal ends_a_line
        display.close()  # progress would write over the output
        stream.buffer.write(output)
        stream.flush()
        if output:
            ends_a_line = output.endswith(b"\n")

    output: ShowOutput | None = show if options.show_output or options.pdb else None
    if output and resolve(repro, overrides).isolated:
        output = _without_control_characters(show)
    with contextlib.ExitStack() as display:
        progress = display.enter_context(showing_progress())
        result = run(repro, overrides, progress=progress, keep_files=keep_files, output=output, pdb=options.pdb)
    if not ends_a_line:
        show(b"\n")
    return result


def _without_control_characters(show: ShowOutput) -> ShowOutput:
    """With escape sequences, a stranger's code could drive the terminal."""
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    return lambda output: show(printable(decoder.decode(output).replace("\r\n", "\n")).encode())


def _own_tree(repro: Repro, overrides: Overrides) -> Overrides:
    from reproof.commands.own_tree import against_own_tree

    return against_own_tree(resolve(repro, overrides))


def exit_code(verdict: Verdict, expected: str) -> int:
    if verdict in (Verdict.DIFFERENT, Verdict.UNTESTABLE):
        return codes.CANNOT_TELL
    return codes.EXPECTED if verdict == expected else codes.OPPOSITE
