"""The `reproof` command: parse, call one command, and print errors in one place."""

import atexit
import functools
import gc
import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from reproof.cli import codes
from reproof.cli.commands import COMMANDS
from reproof.cli.text import printable
from reproof.errors import ReproofError, UsageError, WeakConfinement
from reproof.processes import keepers


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    error_code = codes.GIT_ABORT if "--git-bisect" in words else codes.ERROR
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    if argv is None:  # the process is ours
        if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
            for stream in (sys.stdout, sys.stderr):  # once redirected, they have a code page that lacks most letters
                if isinstance(stream, io.TextIOWrapper):
                    stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
        gc.set_threshold(100_000)  # imports make no garbage, and collecting during them and at exit costs 20 ms
        atexit.register(gc.freeze)
        keepers.start_ahead()
    try:
        with warnings.catch_warnings(action="always", category=WeakConfinement):
            say_once = functools.cache(lambda text: print(f"reproof: {text}", file=sys.stderr, flush=True))
            warnings.showwarning = lambda message, *_, **__: say_once(str(message))
            return _dispatch(words)
    except KeyboardInterrupt:
        print("reproof: interrupted", file=sys.stderr, flush=True)
        if argv is None:  # all is cleaned up, and if the interrupt fell in an eval(), Python would end by SIGINT
            os._exit(codes.INTERRUPTED)
        return codes.INTERRUPTED
    except (ReproofError, OSError) as error:
        print("reproof: " + printable(" ".join(str(error).splitlines())), file=sys.stderr)
        return error_code
    except Exception:  # Python's own exit code, 1, would read as an answer
        sys.excepthook(*sys.exc_info())
        return error_code


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["--version"]:
        from importlib.metadata import version

        print("reproof", version("reproof"))
        return 0
    if not words or words[0] in ("-h", "--help"):
        listing = "\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items())
        usage = f"usage: reproof COMMAND [--help] ...\n\nTurn a bug report into an experiment.\n\n{listing}"
        print(usage, file=sys.stdout if words else sys.stderr)
        return 0 if words else codes.ERROR
    name, *rest = words
    if name not in COMMANDS:
        from reproof.guest.kinds.keys import suggest

        raise UsageError(f"{name}: unknown command; {suggest(name, list(COMMANDS))}")
    from reproof.cli.arguments import Parser

    command = importlib.import_module(f"reproof.cli.commands.{name}")
    parser = Parser(prog=f"reproof {name}", description=COMMANDS[name].capitalize() + ".", allow_abbrev=False)
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    code: int = command.execute(parser.read(rest))
    return code
