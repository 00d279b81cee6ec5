"""Finds a wrong or a right text in what a run printed, and tells which statement printed it."""

import collections
import os
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from reproof.guest.values.printed import Occurrence, occurrences, tokens_of
from reproof.protocol.failure import Frame
from reproof.protocol.measures import Passage

# Python shows a warning with its line of source, which may well have the wrong value in it.
_WARNING = re.compile(r"^.*:\d+: (\w*Warning: .*)(?:\n  \S.*)?", re.MULTILINE)
_MOST_SHOWN = 200  # characters


class Sighting(NamedTuple):
    place: Tuple[Frame, ...]
    shown: str  # what that statement printed


class Printout:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = [passage._replace(text=_WARNING.sub(r"\1", passage.text)) for passage in passages]
        self._tokens: List[str] = []
        self._owners: List[int] = []  # for each token, the number of its passage
        for number, passage in enumerate(self._passages):
            tokens = tokens_of(passage.text)
            self._tokens += tokens
            self._owners += [number] * len(tokens)

    @property
    def is_empty(self) -> bool:
        return not self._tokens

    def find_wrong(self, wrong: str, right: Optional[str]) -> Optional[Sighting]:
        """Anywhere in the output. Where it is there twice, a statement that prints the package's values is blamed."""
        right_places = list(occurrences(right, self._tokens)) if right else []
        first = None
        for occurrence in occurrences(wrong, self._tokens):
            if any(_excuses(right_place, occurrence) for right_place in right_places):
                continue
            passages = self._passages_of(occurrence)
            of_package = [passage for passage in passages if passage.site and passage.site.is_from_package]
            if of_package:
                return _sighting(of_package[-1], wrong)
            first = first or _sighting(passages[-1], wrong)
        return first

    def has_right(self, right: str, failed_at: Sequence[Frame], shown_when_failing: str) -> bool:
        """A line such as `print("expected", 2.0, "got", x)` must print it more often than it does with the bug."""
        times_when_failing = len(list(occurrences(right, tokens_of(shown_when_failing))))
        times: Dict[int, int] = collections.Counter()  # by the passage's number
        for occurrence in occurrences(right, self._tokens):
            for number in set(self._owners[occurrence.start : occurrence.stop]):
                times[number] += 1
        for number, count in times.items():
            passage = self._passages[number]
            if _counts(passage, failed_at) and count > max(times_when_failing, _times_as_literal(right, passage)):
                return True
        return False

    def shown_at(self, failed_at: Sequence[Frame]) -> str:
        """What the failing side's statement printed last, or else the last one that prints the package's values."""
        passages = [passage for passage in self._passages if _counts(passage, failed_at) and tokens_of(passage.text)]
        of_statements = [passage for passage in passages if passage.site and passage.is_result]
        if not passages:
            return ""
        return _short(next(_candidates((of_statements or passages)[-1].text)))

    def _passages_of(self, occurrence: Occurrence) -> List[Passage]:
        return self._passages[self._owners[occurrence.start] : self._owners[occurrence.stop - 1] + 1]


def _excuses(right: Occurrence, wrong: Occurrence) -> bool:
    """The right text may hold the wrong one, or be the same number with more digits."""
    holds_it = right.start <= wrong.start and wrong.stop <= right.stop
    is_longer = right.stop - right.start > wrong.stop - wrong.start
    return holds_it and (is_longer or right.error < wrong.error)


def _counts(passage: Passage, failed_at: Sequence[Frame]) -> bool:
    if failed_at:
        return passage.site is not None and _statements(passage.site.place) == _statements(failed_at)
    return passage.site is None or passage.site.is_from_package


def _statements(place: Sequence[Frame]) -> List[Tuple[str, str]]:
    """By their text, so that a stored place still holds once a header has moved the lines."""
    return [(os.path.basename(frame.path), frame.source) for frame in place]


def _times_as_literal(text: str, passage: Passage) -> int:
    """How often the passage has the text because the statement's own constants have it."""
    literals = passage.site.literals if passage.site else ()
    in_each_call = sum(len(list(occurrences(text, tokens_of(literal)))) for literal in literals)
    return in_each_call * max(1, passage.text.count("\n"))


def _sighting(passage: Passage, wrong: str) -> Sighting:
    candidates = list(_candidates(passage.text))
    with_wrong_text = (text for text in candidates if any(occurrences(wrong, tokens_of(text))))
    return Sighting(passage.site.place if passage.site else (), _short(next(with_wrong_text, candidates[0])))


def _candidates(text: str) -> Iterator[str]:
    """The whole text if it is short, and then each of its lines from the last to the first."""
    if len(text) <= _MOST_SHOWN:
        yield text
    yield from (line for line in reversed(text.splitlines()) if tokens_of(line))


def _short(text: str) -> str:
    """One line that `instead` finds in the text. It is cut between two tokens."""
    words = text.split()
    shown = " ".join(words)
    while len(shown) > _MOST_SHOWN and len(words) > 1:
        words = words[: min(len(words) - 1, _MOST_SHOWN)]
        shown = " ".join(words)
    # A cut may leave half of what a repr puts around its value, which then reads as tokens of its own.
    is_found = any(occurrences(shown, tokens_of(text)))
    return shown if is_found else " ".join(tokens_of(text)[:40])
