"""The signatures for a reported failure: tight enough to refuse another bug, and true on another machine."""

import re

from reproof.commands.new.reports.failures.homes import Home, PlacedFrame
from reproof.commands.new.reports.failures.messages import pattern_for
from reproof.commands.new.reports.failures.reported import ReportedFailure
from reproof.guest.kinds.patterns import VARYING, escape
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Frame
from reproof.repro.redaction.secrets import Secrets

# One file has many functions of these names, so only the line tells them apart.
_COMMON_FUNCTION = re.compile(r"forward|backward|call|apply|wrapper|inner|run|__\w+__|<.*>|")


def signatures_for(failure: ReportedFailure, stack: list[PlacedFrame], secrets: Secrets) -> tuple[Signature, ...]:
    if failure.signal:
        return (Signature(signal=failure.signal),)
    match = pattern_for(failure, secrets)
    where = _where(failure, stack, secrets, has_message=match is not None)
    direct = Signature(raises=_class_name(failure), match=match, where=where)
    if failure.carrier is None:
        return (direct,)
    carried = Signature(raises=_class_name(failure.carrier), match=_quoted_by_a_carrier(failure, match, secrets))
    return direct, carried


def _quoted_by_a_carrier(failure: ReportedFailure, match: str | None, secrets: Secrets) -> str:
    """From a worker process, the frames and the class arrive as text in another exception's message."""
    if match:
        return rf"{failure.short_name}:\s+{match.removeprefix('(?i)').removeprefix('^')}"
    source = _source_pattern(failure.frames[-1], failure, secrets) if failure.frames else ""
    return source or failure.short_name


def _class_name(failure: ReportedFailure) -> str:
    """Without its module, which may move, unless the name alone says nothing, as in struct.error."""
    package, dot, _ = failure.name.partition(".")
    if dot and package != "__main__" and failure.short_name in ("error", "Error"):
        return f"{package}.{failure.short_name}"
    return failure.short_name


def _where(failure: ReportedFailure, stack: list[PlacedFrame], secrets: Secrets, has_message: bool) -> str | None:
    innermost = next(filter(_is_alike_everywhere, reversed(stack)), None)
    if innermost is None:
        return None
    frame = innermost.frame
    source = _source_pattern(frame, failure, secrets)
    if innermost.home is Home.REPORTER:  # a repro has another name and other functions, but may well have this line
        return f": {source}" if source and not has_message else None

    file = escape(frame.path.rpartition("/")[2])
    function = escape(frame.function)
    if failure.is_rendered:  # Markdown shows __init__ as a bold "init"
        file = file.replace(r"init\.py", r"init_*\.py")
        function = _with_any_underscores(function)
    is_ambiguous = _COMMON_FUNCTION.fullmatch(frame.function) and not frame.source.startswith("raise ")
    if source and (is_ambiguous or not has_message):
        return f"{file}:{function or '.*'}: {source}"
    return f"{file}:{function}:" if function else f"{file}:"


def _is_alike_everywhere(placed: PlacedFrame) -> bool:
    """Python's own frames change with its version, and each printer names Cython's in another way."""
    return placed.home is not Home.PYTHON and not placed.frame.path.endswith((".pyx", ".pxi"))


def _with_any_underscores(function: str) -> str:
    if not function or function.startswith("_") or function.endswith("_"):
        return function
    return f"_*{function}_*"


def _source_pattern(frame: Frame, failure: ReportedFailure, secrets: Secrets) -> str:
    """The frame's line as a regex, up to what varies or is secret. It is empty where runs may differ on it."""
    line = frame.source.partition("  #")[0].strip()
    is_damaged = "\ufffd" in line or (failure.is_retyped and "..." in line)
    if is_damaged or _is_part_of_a_statement(line):
        return ""
    if failure.is_rendered and not line.startswith("assert "):
        called, bracket, _ = line.partition("(")  # Markdown may have removed the * of *args
        line = called + bracket
    if spots := secrets.spots_in(line):
        line = line[: spots[0].start]
    return escape(VARYING.split(line[:120], maxsplit=1)[0])


def _is_part_of_a_statement(line: str) -> bool:
    """Pythons differ on which line of a long statement they show, except for an `assert` or a `raise`."""
    if line.endswith(","):
        return True
    opened = sum(map(line.count, "([{"))
    closed = sum(map(line.count, ")]}"))
    if opened > closed:
        return not line.startswith(("assert ", "raise "))
    return opened < closed
