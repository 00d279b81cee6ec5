"""Splits a text into records and words, reading it piece by piece however long it is."""

import codecs
import re
from typing import Iterable, Iterator, List, NamedTuple, Sequence, Union

from reproof.guest.values import printed
from reproof.guest.values.comparing.ledger import ValueSide
from reproof.guest.values.shelf import chunks_of
from reproof.protocol.snapshots import Content

FOLDER = "/FOLDER/OF_THE_RUN"  # stands for the environment, the home and the temporary folder
_CHUNK = 1 << 18
_LONGEST_LINE = 4000
_MOST_LINES_IN_BRACKETS = 200
# A long line is cut after a number of fields, and not of characters, so that rounding does not move the cuts.
_FIELDS = re.compile(r"(?:[^, \n]{0,200}[, ]?){5000}\n?")
_LONGEST_FIELDS = 201 * 5000 + 1
_ADDRESS = r"<[\w.<> ]{0,200} at 0x[0-9a-f]+>|\bat 0x[0-9a-f]+|0x(?:0000)?(?:7f|5[56])[0-9a-f]{10}\b"
_IDENTIFIER = r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[0-9e]{0,64}[a-df])[0-9a-f]{6,}\b"
_PRINTED_WORD = re.compile(rf"{_ADDRESS}|{_IDENTIFIER}|{printed.TOKEN}|[,'\"]", re.IGNORECASE | re.ASCII)
_EXACT_WORD = re.compile(rf"{_ADDRESS}|[\w.:+@~/\\-]+|\s+|.", re.IGNORECASE | re.ASCII | re.DOTALL)
_IS_ADDRESS = re.compile(rf"{_ADDRESS}|{FOLDER}.*", re.IGNORECASE)


class Words(NamedTuple):
    words: List[str]
    gaps: List[str]  # the white space before each word, and then after the last one, where that is no padding


def records_of(content: Union[str, Content], side: ValueSide) -> Iterator[str]:
    """A record is a line, or several lines that brackets hold together, as those of a printed array."""
    record: List[str] = []
    depth = 0
    for line in _lines_of(_pieces_of(content, side.shelf)):
        record.append(line)
        depth += line.count("[") + line.count("(") - line.count("]") - line.count(")")
        if depth <= 0 or len(record) >= _MOST_LINES_IN_BRACKETS or len(line) > _LONGEST_LINE:
            yield _without_folders("".join(record), side.folders)
            record = []
            depth = 0
    if record:
        yield _without_folders("".join(record), side.folders)


def exact_words(record: str) -> Words:
    return Words(_EXACT_WORD.findall(record), [])


def printed_words(record: str) -> Words:
    """Inside square brackets, commas and spaces are a matter of the repr, unless they are in quotes."""
    words: List[str] = []
    gaps: List[str] = []
    text = printed.without_wrappers(record)
    depth = 0
    is_quoted = False
    end = 0
    for match in _PRINTED_WORD.finditer(text):
        word = match.group()
        is_layout = depth > 0 and not is_quoted
        if word != "," or not is_layout:
            words.append("'" if word == '"' and depth > 0 else word)
            gaps.append("" if is_layout else text[end : match.start()])
        end = match.end()
        if word in "'\"" and depth > 0:
            is_quoted = not is_quoted
        elif word == "[" and not is_quoted:
            depth += 1
        elif word == "]" and is_layout:
            depth -= 1
    return Words(words, [*gaps, text[end:]])


def is_address(word: str) -> bool:
    """Or a path in one of the run's own folders."""
    return _IS_ADDRESS.fullmatch(word) is not None


def template_of(words: Sequence[str]) -> str:
    """The same for the lines that one statement prints in a loop."""
    return " ".join("#" if word.lstrip("-+.")[:1].isdigit() or is_address(word) else word for word in words[:40])


def _pieces_of(content: Union[str, Content], shelf: str) -> Iterator[str]:
    if isinstance(content, str):
        return iter([content])
    return codecs.iterdecode(chunks_of(content, shelf, _CHUNK), "utf-8", "surrogatepass")


def _lines_of(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        *lines, rest = (rest + piece).split("\n")
        for line in lines:
            yield from _cut(line + "\n")
        while len(rest) > _LONGEST_FIELDS:
            fields = _first_fields(rest, 0)
            yield fields
            rest = rest[len(fields) :]
    yield from _cut(rest)


def _cut(line: str) -> Iterator[str]:
    start = 0
    while len(line) - start > _LONGEST_LINE:
        fields = _first_fields(line, start)
        yield fields
        start += len(fields)
    if start < len(line):
        yield line[start:]


def _first_fields(line: str, start: int) -> str:
    match = _FIELDS.match(line, start)
    return match.group() if match else line[start:]


def _without_folders(record: str, folders: Sequence[str]) -> str:
    for folder in folders:
        if folder in record:
            record = re.sub(re.escape(folder) + r"(?![\w-])", FOLDER, record)
    return record
