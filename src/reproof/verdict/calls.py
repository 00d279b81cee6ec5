"""What the user's code did in one run: which of its sites ran, and which exceptions reached it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from reproof.protocol.codec import portable
from reproof.protocol.failure import Failure, Frame
from reproof.protocol.sites import MOST_COUNTED, MarkedFile, Role, Site


@portable
class Count(NamedTuple):
    entered: int = 0
    results: int = 0

    @property
    def may_be_under_way(self) -> bool:
        """Whether the site may have been running when the run failed."""
        return self.entered > self.results or self.results >= MOST_COUNTED


@portable
class SiteCount(NamedTuple):
    """Of one process, in one test."""

    test: str | None  # None outside the tests
    key: str
    times: Count


@portable
@dataclass(frozen=True)
class CaughtError:
    """An exception that reached the user's code. It may also have gone on from there, and ended its test."""

    test: str | None
    failure: Failure
    has_package_frame: bool
    has_left_the_package: bool
    was_printed: bool = False


@portable
@dataclass(frozen=True)
class Calls:
    files: tuple[MarkedFile, ...] = ()
    counts: tuple[SiteCount, ...] = ()
    caught: tuple[CaughtError, ...] = ()
    compiler_ran: bool = False

    def __add__(self, other: "Calls") -> "Calls":
        files = tuple(dict.fromkeys(self.files + other.files))
        compiler_ran = self.compiler_ran or other.compiler_ran
        return Calls(files, self.counts + other.counts, self.caught + other.caught, compiler_ran)

    def of_tests(self, tests: Iterable[str]) -> "Calls":
        """What these tests did, and what ran outside any test."""
        chosen = {None, *tests}
        counts = tuple(count for count in self.counts if count.test in chosen)
        caught = tuple(error for error in self.caught if error.test in chosen)
        return Calls(self.files, counts, caught, self.compiler_ran)

    def totals(self) -> dict[str, Count]:
        """By the site's key."""
        totals: dict[str, Count] = {}
        for _, key, times in self.counts:
            earlier = totals.get(key, Count())
            totals[key] = Count(earlier.entered + times.entered, earlier.results + times.results)
        return totals

    def sites(self) -> Iterator[tuple[str, Site]]:
        """Each with the name of its file."""
        for file in self.files:
            for site in file.sites:
                yield name_of_file(file.path), site

    def quoting(self, words: str, file_name: str, line: int) -> str:
        """The words, followed by the text of the line that they are about."""
        files = [file for file in self.files if name_of_file(file.path) == file_name]
        quotes = {text for file in files for number, text in file.quotes if number == line}
        return f"{words}: {quotes.pop()}" if len(quotes) == 1 else words

    def is_the_users(self, frame: Frame) -> bool:
        return any(file.path == frame.path for file in self.files)

    def sites_at(self, frame: Frame) -> list[Site]:
        """Those of the statement that the frame was running."""
        return [site for site in self._covering(frame) if site.role not in (Role.LOOP, Role.ENTRY)]

    def loop_around(self, frame: Frame) -> Site | None:
        loops = [site for site in self._covering(frame) if site.role == Role.LOOP]
        return max(loops, key=lambda site: site.line, default=None)

    def last_of_the_user(self, frames: Iterable[Frame]) -> Frame | None:
        return next(filter(self.is_the_users, reversed(list(frames))), None)

    def _covering(self, frame: Frame) -> list[Site]:
        files = (file for file in self.files if file.path == frame.path)
        sites = {site.key: site for file in files for site in file.sites if site.covers(frame.line)}
        return list(sites.values())


def name_of_file(path: str) -> str:
    return PurePosixPath(path).name
