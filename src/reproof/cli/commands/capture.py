import contextlib
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator

from reproof.cli import codes
from reproof.cli.arguments import Parser, shell_line, signature_words
from reproof.cli.documents import Document, cause_keys, emit
from reproof.cli.progress import showing_progress
from reproof.cli.text import coloured, one_line, rows, short_path
from reproof.commands.capture.capture import DEFAULT_TIMEOUT, Capture, capture
from reproof.guest.kinds.signature import KEYS, KINDS, Signature
from reproof.verdict.judge import Verdict


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="writes NAME.py in the nearest repros/ folder")
    add(
        "--package", metavar="NAME", help="the bug is in this package: use only its public calls, and none of your code"
    )
    add("--keep-values", action="store_true", help="save the real inputs beside the repro, for use in private")
    about = f"limit for one replay; the command has none (default: {DEFAULT_TIMEOUT:.0f})"
    add("--timeout", type=float, default=DEFAULT_TIMEOUT, metavar="SECONDS", help=about)
    add = parser.add_argument_group("which failure, where the run has several").add_argument
    for key in KINDS[0].keys:
        add(f"--{key.name}", metavar=key.metavar, help=key.help)
    add("--nan", action="store_const", const=True, help=KEYS["nan"].help)
    parser.takes_arguments = True
    parser.usage = "reproof capture NAME [options] -- COMMAND ..."
    parser.epilog = "The command runs once, as you typed it, and is not confined."


def execute(options: Namespace) -> int:
    signature = Signature(raises=options.raises, match=options.match, where=options.where, nan=options.nan)
    with _cleaning_up_after_a_hangup(), showing_progress() as progress:
        result = capture(
            options.name,
            options.arguments,
            package=options.package,
            signature=signature if signature.table else None,
            keep_values=options.keep_values,
            timeout=options.timeout,
            output=sys.stderr if options.json else None,
            progress=progress,
        )
    if options.json:
        emit(_document(result))
    else:
        print(*_summary(result), sep="\n")
    return codes.EXPECTED if result.verdict == Verdict.REPRODUCED else codes.CANNOT_TELL


@contextlib.contextmanager
def _cleaning_up_after_a_hangup() -> Iterator[None]:
    """A closed terminal must not leave the recording behind. Under nohup, the signal stays ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or not hasattr(signal, "SIGHUP") or signal.getsignal(signal.SIGHUP) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def _document(result: Capture) -> Document:
    return {
        "repro": result.name,
        "path": result.path,
        "verdict": result.verdict,
        "reason": result.reason,
        **cause_keys(result.cause),
        "call": result.call,
        "signature": result.signature and result.signature.table,
        "kept": result.kept,
        "tried": result.tried,
        "notes": result.notes,
        "status": result.status,
        "replays": result.replays,
        "seconds": round(result.seconds, 3),
    }


def _summary(result: Capture) -> list[str]:
    is_captured = result.verdict == Verdict.REPRODUCED
    facts = []
    if result.status >= 0:
        facts.append(("command", f"exited with {result.status}"))
    if not is_captured:
        facts += [("why", result.reason), ("tried", "\n".join(result.tried))]
    if result.path and result.call and result.signature:
        facts += [("call", result.call), ("signature", shell_line(signature_words(result.signature)))]
    facts += [("kept", "\n".join(result.kept)), ("note", "\n".join(result.notes))]
    if result.path:
        facts.append(("written" if is_captured else "draft", short_path(result.path)))
    if is_captured:
        facts.append(("next", "read it before you post it; " + shell_line(["reproof", "run", result.name])))
    outcome = coloured(result.verdict if is_captured else "not captured", result.verdict)
    return [f"{one_line(result.name)}: {outcome} in {result.seconds:.1f} s", *rows(facts)]
