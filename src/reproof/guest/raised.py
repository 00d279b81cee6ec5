"""An exception and its chain as plain values, which outlive the process that raised them."""

import builtins
import os
import traceback
from typing import Any, List, NamedTuple, Optional, Sequence, Tuple

MESSAGE_LIMIT = 200_000  # characters: this many from each end of a longer message
CHAIN_LIMIT = 100

_GUEST = os.path.dirname(os.path.abspath(__file__)).replace("\\", "/") + "/"
_RUNNERS = (_GUEST, "/_pytest/", "/pluggy/", "<frozen importlib", "/importlib/__init__.py", "/unittest/case.py")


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

    @property
    def name(self) -> str:
        return self.types[0].rpartition(".")[2]


def describe(error: BaseException) -> List[Raised]:
    """The exception, then all that Python would print with it: causes, contexts and members of groups."""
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
    return [Raised(_type_names(each), _message(each), _frames(each)) for each in errors]


def from_json(chain: Sequence[Any]) -> Tuple[Raised, ...]:
    return tuple(
        Raised(tuple(types), message, tuple(Frame(*frame) for frame in frames)) for types, message, frames in chain
    )


def without_runner(frames: Sequence[Frame]) -> Tuple[Frame, ...]:
    """Drop the frames that led up to the repro's own code."""
    start = next((index for index, frame in enumerate(frames) if not frame.is_runner), 0)
    return tuple(frames[start:])


def _type_names(error: BaseException) -> Tuple[str, ...]:
    names = [f"{base.__module__}.{base.__name__}" for base in type(error).__mro__[:-1]]
    if isinstance(error, OSError):  # reports from old code use its former names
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


def _frames(error: BaseException) -> Tuple[Frame, ...]:
    # An explicit limit, because a library may have set sys.tracebacklimit.
    stack = traceback.extract_tb(error.__traceback__, limit=-5000)
    return without_runner([Frame(f.filename.replace("\\", "/"), f.lineno or 0, f.name, f.line or "") for f in stack])
