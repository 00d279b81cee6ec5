"""Notices a NaN or an infinity in what a run prints, and tells it from the word "NaN" in a message."""

import atexit
import contextlib
import io
import linecache
import re
import sys
from typing import Any, Callable, Iterator, List

from reproof.guest.nan.alarm import Alarm, Sound
from reproof.guest.nan.numbers import spoiled_in
from reproof.guest.watching.hooks import after_import, is_installed
from reproof.protocol.sightings import NanSink

# Python, NumPy and the frameworks print "nan" and "inf". pandas prints "NaN", and JSON has "Infinity".
NOT_FINITE = re.compile(r"(?<![A-Za-z0-9_])(?:(?P<nan>nan|NaN|NAN)|inf|INF|Infinity)j?(?![A-Za-z0-9_])")
_ENDS_WITH_A_LOSS = re.compile(r"""(?i)(?:loss|损失)[\w@/]*['"]?[\s:=：]*(?:[\w.]+\()?[\[-]*$""")
_SHORTENED_ARRAY = re.compile(r"[\d.\]],?\s+\.\.\.,?\s+[-\d\[]")
_PLACEHOLDER = re.compile(r"%[-+ #\d.]*[a-z]|\{[^{}]*\}|\n")
_MOST_FRAMES = 15  # in which the text of a message is looked for
_LONGEST_LABEL = 80


class Printing:
    def __init__(self, sound: Sound, on_the_word: Callable[[], None]) -> None:
        """`on_the_word` is called when a message speaks of NaN."""
        self.has_printed = False
        self._sound = sound
        self._on_the_word = on_the_word
        self._output: Any = None
        self._buffer: Any = None
        self._label = ""  # the last text that was no separator: `print("loss", x)` writes three times

    def install(self) -> None:
        with contextlib.suppress(AttributeError):  # a child may have been started without the streams
            self._watch(sys.stdout, is_error_stream=False)
            self._watch_buffer(sys.stdout.buffer)
            self._watch(sys.stderr, is_error_stream=True)

    def follow_the_stream(self) -> None:
        """A script may put a new stream on the old one's buffer, to choose its encoding."""
        stream = sys.stdout
        if stream is not self._output and type(stream) is io.TextIOWrapper and stream.buffer is self._buffer:
            self._watch(stream, is_error_stream=False)

    def finish(self) -> None:
        with contextlib.suppress(Exception):  # a closed stream, or an object of the script's
            sys.stdout.flush()

    def _watch_buffer(self, buffer: Any) -> None:
        """For the first text of such a new stream, which arrives only when that is flushed."""
        self._buffer = buffer
        plain_write = buffer.write

        def write(data: Any) -> Any:
            written = plain_write(data)
            if sys.stdout is not self._output and getattr(sys.stdout, "buffer", None) is buffer:
                self.has_printed = True
                self.follow_the_stream()
                self._read(bytes(data).decode(errors="replace"), is_error_stream=False)
            return written

        _replace_write(buffer, write)

    def _watch(self, stream: Any, is_error_stream: bool) -> None:
        """The stream stays the object that it was, so that `isinstance` and a logger that holds it see no change."""
        plain_write = stream.write
        has_word = re.compile(r"nan|inf|\.\.\.", re.IGNORECASE).search

        def write(text: str) -> Any:
            written = plain_write(text)
            if has_word(text):
                self._read(text, is_error_stream)
            if text != " ":
                self._label = text
            if not is_error_stream:
                self.has_printed = True
            return written

        _replace_write(stream, write)
        if not is_error_stream:
            self._output = stream

    def _read(self, text: str, is_error_stream: bool) -> None:
        if not NOT_FINITE.search(text):
            if _SHORTENED_ARRAY.search(text):
                self._look_behind_the_dots()
            return
        frames = _frames_from(sys._getframe(2))
        if _is_a_diagnostic(frames):
            return
        rest = _without_messages(text, frames)
        values = list(NOT_FINITE.finditer(rest))
        if not values:
            self._on_the_word()
            return
        labels = (self._label[-_LONGEST_LABEL:] + rest[: value.start()] for value in values)
        is_a_loss = any(_ENDS_WITH_A_LOSS.search(label[-_LONGEST_LABEL:]) for label in labels)
        if is_error_stream and not is_a_loss and not _is_the_users(frames):
            return
        is_nan = any(value.group("nan") for value in values)
        self._sound(Alarm(NanSink.OUTPUT, is_nan, is_certain=False, is_called_a_loss=is_a_loss))

    def _look_behind_the_dots(self) -> None:
        frame = next(iter(_frames_from(sys._getframe())), None)
        if frame is None or is_installed(frame.f_code.co_filename):
            return
        variables = {**frame.f_globals, **frame.f_locals}
        names = re.findall(r"\w+", linecache.getline(frame.f_code.co_filename, frame.f_lineno))
        for _, census in spoiled_in([variables.get(name) for name in names])[:1]:
            self._sound(Alarm(NanSink.OUTPUT, census.has_nan, is_certain=False, is_left_out=True))


def _replace_write(stream: Any, write: Callable[[Any], Any]) -> None:
    def hide_from_compiler(dynamo: Any) -> None:
        if stream.write is write:
            stream.write = dynamo.disable(write)

    stream.write = write
    after_import("torch._dynamo", hide_from_compiler)
    atexit.register(vars(stream).pop, "write", None)  # this module is torn down before the last output


def _frames_from(frame: Any) -> List[Any]:
    """The innermost comes first."""
    frames: List[Any] = []
    while frame is not None and len(frames) < _MOST_FRAMES:
        if not _module_of(frame).startswith(("reproof.guest", "torch._dynamo")):
            frames.append(frame)
        frame = frame.f_back
    return frames


def _module_of(frame: Any) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_a_diagnostic(frames: List[Any]) -> bool:
    """A warning or a traceback quotes source code, and pytest prints the names of tests."""
    for frame in frames:
        if not is_installed(frame.f_code.co_filename):
            return False
        if _module_of(frame).partition(".")[0] in ("warnings", "_py_warnings", "traceback", "_pytest", "pdb"):
            return True
    return not frames


def _is_the_users(frames: List[Any]) -> bool:
    """Whether the user's code prints, by itself or through `logging`."""
    paths = (frame.f_code.co_filename for frame in frames if not _module_of(frame).startswith("logging"))
    return not is_installed(next(paths, __file__))


def _without_messages(text: str, frames: List[Any]) -> str:
    """Without the words that stand in the printing code itself, as in `print("rows with NaN:", count)`."""
    messages = {message for frame in frames for message in _messages_in(frame.f_code.co_consts)}
    for message in sorted(messages, key=len, reverse=True):
        text = text.replace(message, NOT_FINITE.sub("_", message))
    return text


def _messages_in(constants: Any) -> Iterator[str]:
    """A bare "nan" is no message: it is what `float` is given."""
    for constant in constants:
        if isinstance(constant, tuple):
            yield from _messages_in(constant)
        elif isinstance(constant, str):
            for piece in _PLACEHOLDER.split(constant):
                if NOT_FINITE.search(piece) and not NOT_FINITE.fullmatch(piece.strip(" +-")):
                    yield piece
