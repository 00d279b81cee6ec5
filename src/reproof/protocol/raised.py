"""An exception and its chain as plain values, which outlive the process that raised them."""

import builtins
import contextlib
import linecache
import os
import re
import traceback
from typing import Any, Iterable, List, NamedTuple, Optional, Sequence, Tuple

MESSAGE_LIMIT = 200_000  # characters: this many from each end of a longer message
CHAIN_LIMIT = 100

_GUEST = os.path.dirname(os.path.dirname(os.path.abspath(__file__))).replace("\\", "/") + "/guest/"
_RUNNERS = (_GUEST, "/_pytest/", "/pluggy/", "<frozen importlib", "/importlib/__init__.py", "/unittest/case.py")
_WRAPPERS = (
    _GUEST + "confinement/",
    _GUEST + "runner/",
    _GUEST + "watching/",
    _GUEST + "values/",
)  # a traceback is the same with them and without
_HEADING = "Traceback (most recent call last):"
_QUOTED = re.compile(r"^((?: .*\n)+)([\w.<>]+)(?:: ?|$)", re.MULTILINE)  # frames, then a class
_QUOTED_FRAME = re.compile(r'^ +File "(.*)", line (\d+), in (.*)(?:\n    +(?!File ")(.*))?', re.MULTILINE)
# Addresses, paths and long numbers differ from one run or machine to the next.
VARYING = re.compile(
    r"0x[0-9a-fA-F]+|(?<![\w.])(?:[A-Za-z]:)?(?:[/\\][\w.@+~-]+){2,}[/\\]?(?::\d+)?|\d{5,}|\d+\.\d{3,}"
)


class Frame(NamedTuple):
    path: str
    line: int
    function: str
    source: str

    def __str__(self) -> str:
        """The text that a signature's `where` is searched in."""
        return f"{self.path}:{self.function}: {self.source}"

    @property
    def is_runner(self) -> bool:
        return any(part in self.path for part in _RUNNERS)


class Raised(NamedTuple):
    types: Tuple[str, ...]  # the class, then its bases, each as "module.name"
    message: str
    frames: Tuple[Frame, ...]  # outermost first
    quoted: bool = False  # a worker's, read from the traceback in another exception's message

    @property
    def name(self) -> str:
        return self.types[0].rpartition(".")[2]


def describe(error: BaseException) -> List[Raised]:
    """The exception, then all that Python would print with it: causes, contexts, members of groups, and
    the exceptions of workers whose tracebacks these quote."""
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
    chain = [
        Raised(type_names(type(each)), _message(each), frames_of(traceback.walk_tb(each.__traceback__)))
        for each in errors
    ]
    for raised in chain:
        if not raised.quoted:
            chain += _quoted_in(raised.message, chain)
    return chain


def original(chain: Sequence[Raised]) -> Raised:
    """The exception that is the failure itself: not one that only reports a worker's error, nor an exit after one."""
    if chain[0].name == "SystemExit" and chain[1:]:
        return original(chain[1:])
    return next((raised for raised in reversed(chain) if raised.quoted), chain[0])


def from_json(chain: Sequence[Any]) -> Tuple[Raised, ...]:
    return tuple(
        Raised(tuple(types), message, tuple(Frame(*frame) for frame in frames), *rest)
        for types, message, frames, *rest in chain
    )


def without_runner(frames: Sequence[Frame]) -> Tuple[Frame, ...]:
    """Drop the frames that led up to the repro's own code."""
    start = next((index for index, frame in enumerate(frames) if not frame.is_runner), 0)
    return tuple(frames[start:])


def escape(text: str) -> str:
    """Like re.escape, but it leaves spaces and dashes readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)


def _quoted_in(message: str, chain: Sequence[Raised]) -> List[Raised]:
    """Each traceback in a message, in the order of the text, which ends with the exception that left the worker."""
    found = []
    for block in message.replace("\r\n", "\n").split(_HEADING)[1:][-CHAIN_LIMIT:]:
        parts = _QUOTED.match(block.lstrip("\n"))
        frames = _QUOTED_FRAME.findall(parts.group(1)) if parts else []
        if not parts or not frames:
            continue
        name, text = parts.group(2), parts.string[parts.end() :]
        text = re.split(r'\n(?:"""|During handling of the above|The above exception was)', text)[0].strip()
        known = [each.types for each in chain if each.name == name.rpartition(".")[2]]
        builtin = getattr(builtins, name, None)
        unknown = (name if "." in name else f"__main__.{name}", "builtins.Exception", "builtins.BaseException")
        types = known[0] if known else type_names(builtin) if isinstance(builtin, type) else unknown
        stack = [Frame(path.replace("\\", "/"), int(line), function, code) for path, line, function, code in frames]
        found.append(Raised(types, text, without_runner(stack), quoted=True))
    return found


def type_names(kind: type) -> Tuple[str, ...]:
    names = [f"{base.__module__}.{base.__name__}" for base in kind.__mro__[:-1]]
    if issubclass(kind, OSError):  # reports from old code use its former names
        names += [f"builtins.{name}" for name, value in vars(builtins).items() if value is OSError]
    return tuple(names)


def _message(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        return "<str() failed>"
    if len(message) > 2 * MESSAGE_LIMIT:
        return message[:MESSAGE_LIMIT] + "\n...\n" + message[-MESSAGE_LIMIT:]
    return message


def frames_of(stack: Iterable[Tuple[Any, int]]) -> Tuple[Frame, ...]:
    # Not extract_tb, which obeys sys.tracebacklimit, and cannot import what it needs while Python ends.
    frames = []
    for frame, line in list(stack)[-5000:]:
        path, source = frame.f_code.co_filename, ""
        with contextlib.suppress(ImportError):
            source = linecache.getline(path, line or 0, frame.f_globals).strip()
        frames.append(Frame(path.replace("\\", "/"), line or 0, frame.f_code.co_name, source))
    return without_runner([frame for frame in frames if not frame.path.startswith(_WRAPPERS)])
