"""Reads what a process printed from its journal and its native file, in the order in which it was printed."""

import codecs
import contextlib
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from reproof.execution.shelves import is_plain_file
from reproof.guest.values.shelf import FileShelf
from reproof.protocol import codec
from reproof.protocol.measures import (
    JOURNAL_FILE,
    NATIVE_FILE,
    NATIVE_HEADER,
    Passage,
    PrintSite,
    Value,
    ValueOrigin,
    Written,
)
from reproof.protocol.snapshots import LineOrder, PrintedText, StatementOutput

_CHUNK = 1 << 18
_MOST_SEARCHED = 2 << 20  # characters
_OF_WORKERS = "output of child processes"
_OF_COMPILED_CODE = "output of compiled code and other programs"


class OutputPiece(NamedTuple):
    passage: Passage
    writer: str = ""  # empty for the main thread, and for native output
    is_error_stream: bool = False


class ProcessOutput:
    def __init__(self, folder: Path) -> None:
        self._journal = folder / JOURNAL_FILE
        self._native = folder / NATIVE_FILE

    @property
    def exists(self) -> bool:
        return is_plain_file(self._journal) and is_plain_file(self._native)

    @property
    def was_truncated(self) -> bool:
        """A program that opens /dev/stdout for writing empties the native file."""
        with self._native.open("rb") as native:
            return native.read(len(NATIVE_HEADER)) != NATIVE_HEADER

    def native_chunks(self) -> Iterator[bytes]:
        with self._open_native() as native:
            while chunk := native.read(_CHUNK):
                yield chunk

    def pieces(self) -> Iterator[OutputPiece]:
        """A worker's line comes as one piece, however the writes of several workers were mixed."""
        unfinished: dict[tuple[str, bool], OutputPiece] = {}
        for piece in self._writes():
            if not piece.writer:
                yield piece
                continue
            key = piece.writer, piece.is_error_stream
            start = unfinished.pop(key).passage.text if key in unfinished else ""
            joined = piece._replace(passage=piece.passage._replace(text=start + piece.passage.text))
            if joined.passage.text.endswith("\n") or len(joined.passage.text) > _CHUNK:
                yield joined
            else:
                unfinished[key] = joined
        for piece in unfinished.values():
            yield piece._replace(passage=piece.passage._replace(text=piece.passage.text + "\n"))

    def _writes(self) -> Iterator[OutputPiece]:
        sites: dict[str, PrintSite] = {}
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        with self._open_native() as native:
            for entry in self._entries():
                if isinstance(entry, PrintSite):
                    sites[entry.key] = entry
                    continue
                while chunk := native.read(min(_CHUNK, max(0, entry.native_size - native.tell()))):
                    yield OutputPiece(Passage(decoder.decode(chunk), is_result=entry.is_working or bool(entry.writer)))
                if entry.text:
                    passage = Passage(entry.text, sites.get(entry.site), entry.is_result)
                    yield OutputPiece(passage, entry.writer, entry.is_error_stream)
            while chunk := native.read(_CHUNK):
                yield OutputPiece(Passage(decoder.decode(chunk)))

    def _entries(self) -> Iterator[PrintSite | Written]:
        with self._journal.open(encoding="utf-8", errors="replace") as journal:
            for line in journal:
                with contextlib.suppress(codec.Unreadable, TypeError):  # a kill or a full disk has cut it short
                    entry = codec.read(line, object)
                    yield entry if isinstance(entry, PrintSite) else Written(*entry)  # type: ignore[misc]

    def _open_native(self) -> IO[bytes]:
        native = self._native.open("rb")
        native.seek(0 if self.was_truncated else len(NATIVE_HEADER))
        return native


def passages_of(pieces: Iterable[OutputPiece]) -> tuple[list[Passage], bool]:
    """Standard output and then standard error, so that neither breaks up the other. Also whether that is all."""
    streams: dict[bool, list[tuple[Passage, io.StringIO]]] = {False: [], True: []}
    size = 0
    for piece in pieces:
        size += len(piece.passage.text)
        if size > _MOST_SEARCHED:
            break
        stream = streams[piece.is_error_stream]
        if not stream or stream[-1][0].site != piece.passage.site:
            stream.append((piece.passage, io.StringIO(newline="")))
        stream[-1][1].write(piece.passage.text)
    passages = [passage._replace(text=text.getvalue()) for passage, text in (*streams[False], *streams[True])]
    return passages, size <= _MOST_SEARCHED


@dataclass
class _GrowingText:
    """The text of one value. It goes to disk as it grows."""

    value: Value
    text: IO[bytes]
    order: LineOrder = LineOrder.AS_WRITTEN
    sites: dict[str, PrintSite] = field(default_factory=dict)


def output_values(pieces: Iterable[OutputPiece], arguments: Sequence[Value], shelf: FileShelf) -> list[Value]:
    """A value for each statement that printed. `arguments` are the guest's values of those that called `print`."""
    collected: dict[tuple[str, int], _GrowingText] = {}
    with contextlib.ExitStack() as stack:
        for piece in pieces:
            if not piece.passage.is_result:
                continue
            name, line = key = _name_and_line(piece)
            if key not in collected:
                spool = stack.enter_context(tempfile.SpooledTemporaryFile(_CHUNK))
                order = LineOrder.ANY if piece.writer else LineOrder.AS_WRITTEN
                collected[key] = _GrowingText(Value(name, ValueOrigin.OUTPUT, None, line), spool, order)
            collected[key].text.write(piece.passage.text.encode("utf-8", "surrogatepass"))
            if piece.passage.site:
                collected[key].sites[piece.passage.site.key] = piece.passage.site
        by_statement = {(value.name, value.line): value for value in arguments}
        return [_finished(output, by_statement.get(key), shelf) for key, output in collected.items()]


def _name_and_line(piece: OutputPiece) -> tuple[str, int]:
    if piece.writer:
        return _OF_WORKERS, 0
    if piece.passage.site is None:
        return _OF_COMPILED_CODE, 0
    return piece.passage.site.name, piece.passage.site.line


def _finished(output: _GrowingText, arguments: Value | None, shelf: FileShelf) -> Value:
    output.text.seek(0)
    text = PrintedText(shelf.put(iter(lambda: output.text.read(_CHUNK), b"")), output.order)
    value = arguments or output.value._replace(content=StatementOutput(text, [], is_only_arguments=False))
    sites = list(output.sites.values())
    literals = [literal for site in sites for literal in site.literals]
    is_of_one_statement = bool(output.value.line)
    return value._replace(
        content=value.content._replace(text=text),
        place=sites[0].place if is_of_one_statement else (),
        is_from_package=not sites or any(site.is_from_package for site in sites),
        literals=tuple(literals),
        shelf=shelf.path,
    )
