"""The signatures for a reported failure: tight enough to refuse another bug, and true on another machine."""

import re

from reproof.commands.new.reports.mentions import Mention
from reproof.commands.new.reports.messages import pattern_for
from reproof.commands.new.reports.origins import Kind, Origin
from reproof.guest.kinds.patterns import VARYING, escape
from reproof.guest.kinds.signature import Signature
from reproof.protocol.failure import Frame

# One file has many functions of these names, so only the line tells them apart.
_COMMON = re.compile(r"forward|backward|call|apply|wrapper|inner|run|__\w+__|<.*>|")


def signatures_for(failure: Mention, stack: list[Origin]) -> tuple[Signature, ...]:
    if failure.signal:
        return (Signature(signal=failure.signal),)
    match = pattern_for(failure)
    direct = Signature(_class_name(failure), match, _where(failure, stack, match is not None))
    if failure.carrier is None:
        return (direct,)
    # From a worker process, the frames and the class arrive as text in another exception's message.
    source = _source(failure.frames[-1], failure) if failure.frames else ""
    quoted = rf"{failure.short_name}:\s+{match.removeprefix('(?i)')}" if match else source or failure.short_name
    return direct, Signature(_class_name(failure.carrier), quoted)


def _class_name(failure: Mention) -> str:
    """Without its module, which may move, unless the name alone says nothing, as in struct.error."""
    module, name = failure.name.partition(".")[0], failure.short_name
    return f"{module}.{name}" if "." in failure.name and name in ("error", "Error") and module != "__main__" else name


def _where(failure: Mention, stack: list[Origin], has_message: bool) -> str | None:
    # Compiled code is named differently by each printer, and Python's own changes with its version.
    usable = [
        each for each in stack if each.kind is not Kind.STANDARD and not re.search(r"\.p(yx|xi)$", each.frame.path)
    ]
    if not usable:
        return None
    frame, kind, _ = usable[-1]
    source = _source(frame, failure)
    if kind is Kind.OWN:  # a repro has another name and other functions, but may well have this line
        return f": {source}" if source and not has_message else None

    file, function = escape(frame.path.rpartition("/")[2]), escape(frame.function)
    if failure.rendered:
        file = file.replace(r"init\.py", r"init_*\.py")
        function = f"_*{function}_*" if function and "_" not in (function[0], function[-1]) else function
    needs_source = not has_message or (_COMMON.fullmatch(frame.function) and not frame.source.startswith("raise "))
    if source and needs_source:
        return f"{file}:{function or '.*'}: {source}"
    return f"{file}:{function}:" if function else f"{file}:"


def _source(frame: Frame, failure: Mention) -> str:
    """The frame's line as a regex. Empty for the middle of a statement, where Pythons differ on which line to show."""
    line = frame.source.partition("  #")[0].strip()
    opened, closed = (sum(map(line.count, brackets)) for brackets in ("([{", ")]}"))
    if opened != closed and not (opened > closed and line.startswith(("assert ", "raise "))):
        return ""
    if "\ufffd" in line or (failure.retyped and "..." in line) or line.endswith(","):
        return ""
    if failure.rendered and not line.startswith("assert "):
        line = "".join(line.partition("(")[:2])  # Markdown may have removed the * of *args
    return escape(VARYING.split(line[:120], maxsplit=1)[0])
