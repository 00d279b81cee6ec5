"""A failure as Python would print it, cut down to what is worth storing with a verdict."""

from collections.abc import Sequence

from reproof.protocol.failure import Failure, Frame, Raised

_MOST_FRAMES = 40
_MOST_EXCEPTIONS = 4
_LONGEST_MESSAGE = 4000  # characters
_LONGEST_LINE = 300


def traceback_text(failure: Failure) -> str:
    if not failure.chain:
        return "\n".join([*_stack_lines(failure.stack), f"The process {failure.ending}"])
    newest_first = [raised for raised in failure.chain if not raised.quoted][:_MOST_EXCEPTIONS]
    return "\n\nThis led to:\n\n".join(map(_exception_text, reversed(newest_first)))


def _exception_text(raised: Raised) -> str:
    message = raised.message.strip()[:_LONGEST_MESSAGE]
    last_line = f"{raised.name}: {message}" if message else raised.name
    return "\n".join([*_stack_lines(raised.frames), last_line])


def _stack_lines(frames: Sequence[Frame]) -> list[str]:
    lines = [_frame_text(frame) for frame in frames if not frame.is_runner]
    if not lines:
        return []
    if len(lines) > _MOST_FRAMES:
        half = _MOST_FRAMES // 2
        lines = [*lines[:half], f"  ... {len(lines) - _MOST_FRAMES} more frames", *lines[-half:]]
    return ["Traceback (most recent call last):", *lines]


def _frame_text(frame: Frame) -> str:
    return f'  File "{frame.path}", line {frame.line}, in {frame.function}\n    {frame.source[:_LONGEST_LINE]}'.rstrip()
