"""The `reproof` command: parse, call one command, and print errors in one place."""

import atexit
import contextlib
import gc
import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence

from reproof.cli import codes
from reproof.cli.commands import COMMANDS
from reproof.cli.text import printable
from reproof.errors import ReproofError, UsageError, WeakConfinement
from reproof.processes import keepers


def main(argv: Sequence[str] | None = None) -> int:
    """With `argv`, the process belongs to another program, and its settings are left alone."""
    owns_the_process = argv is None
    words = list(sys.argv[1:] if argv is None else argv)
    error_code = codes.GIT_ABORT if "--git-bisect" in words else codes.ERROR
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    if owns_the_process:
        _set_up_the_process()
    try:
        with _showing_each_warning_once():
            return _dispatch(words)
    except KeyboardInterrupt:
        print("reproof: interrupted", file=sys.stderr, flush=True)
        if owns_the_process:
            # If the interrupt fell in an eval(), an ordinary exit would go on to end by SIGINT.
            atexit._run_exitfuncs()  # some remove temporary files
            os._exit(codes.INTERRUPTED)
        return codes.INTERRUPTED
    except (ReproofError, OSError) as error:
        print("reproof: " + printable(" ".join(str(error).splitlines())), file=sys.stderr)
        return error_code
    except Exception:  # Python's own exit code, 1, would read as an answer
        sys.excepthook(*sys.exc_info())
        return error_code


def _set_up_the_process() -> None:
    if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
        for stream in (sys.stdout, sys.stderr):  # once redirected, they have a code page that lacks most letters
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a kill cleans up as Ctrl-C does
    gc.set_threshold(100_000)  # imports make no garbage, and collecting during them and at exit costs 20 ms
    atexit.register(gc.freeze)
    keepers.start_ahead()


@contextlib.contextmanager
def _showing_each_warning_once() -> Iterator[None]:
    shown: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"reproof: {message}", file=sys.stderr, flush=True)

    with warnings.catch_warnings(action="always", category=WeakConfinement):
        warnings.showwarning = show
        yield


def _dispatch(words: list[str]) -> int:
    if not words:
        print(_usage(), file=sys.stderr)
        return codes.ERROR
    name, *rest = words
    if name in ("-h", "--help"):
        print(_usage())
        return codes.EXPECTED
    if name == "--version":
        from importlib.metadata import version

        print("reproof", version("reproof"))
        return codes.EXPECTED
    if name not in COMMANDS:
        from reproof.guest.kinds.keys import suggest

        raise UsageError(f"{name}: unknown command; {suggest(name, list(COMMANDS))}")
    return _run_command(name, rest)


def _usage() -> str:
    listing = "\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items())
    return f"usage: reproof COMMAND [--help] ...\n\nTurn a bug report into an experiment.\n\n{listing}"


def _run_command(name: str, words: list[str]) -> int:
    from reproof.cli.arguments import Parser

    command = importlib.import_module(f"reproof.cli.commands.{name}")
    parser = Parser(prog=f"reproof {name}", description=COMMANDS[name].capitalize() + ".", allow_abbrev=False)
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    code: int = command.execute(parser.read(words))
    return code
