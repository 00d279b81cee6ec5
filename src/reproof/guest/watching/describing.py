"""Turns a live exception into values: its chain, each one's frames, and the workers' tracebacks that it quotes."""

import builtins
import contextlib
import linecache
import re
import traceback
from types import FrameType
from typing import Iterable, List, Optional, Sequence, Tuple

from reproof.protocol.failure import GUEST, Frame, Raised, without_runner

MESSAGE_LIMIT = 200_000  # characters: this many from each end of a longer message
CHAIN_LIMIT = 100
_FRAME_LIMIT = 5000

_FUZZ_KIT = GUEST + "fuzzing/"
_HEADING = "Traceback (most recent call last):"
_QUOTED = re.compile(r"^((?: .*\n)+)([\w.<>]+)(?:: ?|$)", re.MULTILINE)  # frames, then a class
_QUOTED_FRAME = re.compile(r'^ +File "(.*)", line (\d+), in (.*)(?:\n    +(?!File ")(.*))?', re.MULTILINE)
_END_OF_QUOTE = re.compile(r'\n(?:"""|During handling of the above|The above exception was)')


def describe(error: BaseException) -> Tuple[Raised, ...]:
    """The exception, then all that Python would print with it: causes, contexts, members of groups, and
    the exceptions of workers whose tracebacks these quote."""
    chain = [
        Raised(type_names(type(link)), message_of(link), frames_of(traceback.walk_tb(link.__traceback__)))
        for link in linked_to(error)
    ]
    for raised in list(chain):
        chain += _quoted_in(raised.message, chain)
    return tuple(chain)


def linked_to(error: BaseException) -> List[BaseException]:
    """The exception itself, its causes, its contexts and the members of its groups."""
    errors = [error]
    for current in errors:
        linked: List[Optional[BaseException]] = [current.__cause__]
        if not current.__suppress_context__:
            linked.append(current.__context__)
        if any(base.__name__ == "BaseExceptionGroup" for base in type(current).__mro__):
            linked.extend(getattr(current, "exceptions", ()))
        for other in linked:
            if other is not None and len(errors) < CHAIN_LIMIT and not any(other is seen for seen in errors):
                errors.append(other)
    return errors


def type_names(error_class: type) -> Tuple[str, ...]:
    names = [f"{base.__module__}.{base.__name__}" for base in error_class.__mro__[:-1]]
    if issubclass(error_class, OSError):  # reports from old code use its former names
        names += [f"builtins.{name}" for name, value in vars(builtins).items() if value is OSError]
    return tuple(names)


def message_of(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        return "<str() failed>"
    if len(message) > 2 * MESSAGE_LIMIT:
        return message[:MESSAGE_LIMIT] + "\n...\n" + message[-MESSAGE_LIMIT:]
    return message


def frames_of(stack: Iterable[Tuple[FrameType, int]]) -> Tuple[Frame, ...]:
    """Without the guest's own wrappers, so that a traceback is the same with them and without."""
    # Not extract_tb, which obeys sys.tracebacklimit, and cannot import what it needs while Python ends.
    frames = []
    for frame, line in list(stack)[-_FRAME_LIMIT:]:
        path = frame.f_code.co_filename.replace("\\", "/")
        if path.startswith(GUEST) and not path.startswith(_FUZZ_KIT):
            continue
        source = ""
        with contextlib.suppress(ImportError):
            source = linecache.getline(frame.f_code.co_filename, line or 0, frame.f_globals).strip()
        frames.append(Frame(path, line or 0, frame.f_code.co_name, source))
    return without_runner(frames)


def _quoted_in(message: str, chain: Sequence[Raised]) -> List[Raised]:
    """Each traceback in a message, in the order of the text, which ends with the exception that left the worker."""
    quoted = []
    for block in message.replace("\r\n", "\n").split(_HEADING)[1:][-CHAIN_LIMIT:]:
        parts = _QUOTED.match(block.lstrip("\n"))
        if parts is None:
            continue
        frames = [
            Frame(path.replace("\\", "/"), int(line), function, source)
            for path, line, function, source in _QUOTED_FRAME.findall(parts.group(1))
        ]
        if frames:
            text = _END_OF_QUOTE.split(parts.string[parts.end() :])[0].strip()
            quoted.append(Raised(_types_named(parts.group(2), chain), text, without_runner(frames), quoted=True))
    return quoted


def _types_named(name: str, chain: Sequence[Raised]) -> Tuple[str, ...]:
    """A traceback gives only the class's name. Its bases are known if it is in the chain, or built in."""
    for raised in chain:
        if raised.name == name.rpartition(".")[2]:
            return raised.types
    builtin = getattr(builtins, name, None)
    if isinstance(builtin, type):
        return type_names(builtin)
    return name if "." in name else f"__main__.{name}", "builtins.Exception", "builtins.BaseException"
