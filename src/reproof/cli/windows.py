"""A window of bad releases or commits in words, for `bisect` and for the matrix. `quote` marks up a version."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from reproof.search.bisection import Window

Quote = Callable[[str], str]
DEPS = {
    "dated": "dependencies of each release's date",
    "latest": "today's dependencies",
    "pinned": "the repro's own dependencies",
}


def sharp_edges(window: Window, points: Sequence[str]) -> tuple[bool, bool]:
    """For each end, whether the very next point passed. If not, the edge may lie further out."""
    neighbours = set(itertools.pairwise(points))
    return (window.last_good, window.first_bad) in neighbours, (window.last_bad, window.first_fixed) in neighbours


def in_full(window: Window, unit: str, quote: Quote) -> tuple[str, str]:
    """Markdown for each end."""
    start = f"**Bad from {quote(window.first_bad)}**, the oldest {unit} that was judged."
    end = f"**Still bad in {quote(window.last_bad)}**, the newest {unit} that was judged."
    if window.last_good:
        start = f"**First bad: {quote(window.first_bad)}.** Last good: {quote(window.last_good)}."
    if window.first_fixed:
        end = f"**First fixed: {quote(window.first_fixed)}.** Last bad: {quote(window.last_bad)}."
    return start, end


def ranges(chosen: Iterable[str], points: Sequence[str], quote: Quote) -> str:
    """Neighbours are joined, as in "1.0 to 1.3, 1.5"."""
    runs = [list(run) for inside, run in itertools.groupby(points, set(chosen).__contains__) if inside]
    return ", ".join(" to ".join(map(quote, dict.fromkeys([run[0], run[-1]]))) for run in runs)
