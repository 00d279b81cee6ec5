"""A window of bad releases or commits in words, for `bisect` and for the matrix. `quote` marks up a version."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from reproof.search.windows import Window

Quote = Callable[[str], str]
DEPS = {
    "dated": "dependencies of each release's date",
    "latest": "today's dependencies",
    "pinned": "the repro's own dependencies",
}
_MOST_CHOICES = 3  # that are named one by one


def possible_starts(window: Window, points: Sequence[str]) -> Sequence[str]:
    """The points that may be the first bad one. There are several if some before the known one were not judged."""
    if window.last_good is None:
        return []
    return points[points.index(window.last_good) + 1 : points.index(window.first_bad) + 1]


def possible_fixes(window: Window, points: Sequence[str]) -> Sequence[str]:
    """The points that may be the first fixed one."""
    if window.first_fixed is None:
        return []
    return points[points.index(window.last_bad) + 1 : points.index(window.first_fixed) + 1]


def one_of(choices: Sequence[str], quote: Quote) -> str:
    """As in "1.4", "1.4 or 1.5" and "one of 1.4 to 1.9"."""
    *others, last = map(quote, choices)
    if len(choices) > _MOST_CHOICES:
        return f"one of {others[0]} to {last}"
    return f"{', '.join(others)} or {last}" if others else last


def start_sentence(window: Window, points: Sequence[str], unit: str, quote: Quote) -> str:
    if window.last_good is None:
        return f"**Bad from {quote(window.first_bad)}**, the oldest {unit} that was judged."
    starts = possible_starts(window, points)
    last_good = "Last good" if len(starts) == 1 else "Last known to be good"
    return f"**First bad: {one_of(starts, quote)}.** {last_good}: {quote(window.last_good)}."


def end_sentence(window: Window, points: Sequence[str], unit: str, quote: Quote) -> str:
    if window.first_fixed is None:
        return f"**Still bad in {quote(window.last_bad)}**, the newest {unit} that was judged."
    fixes = possible_fixes(window, points)
    if len(fixes) == 1:
        return f"**First fixed: {quote(window.first_fixed)}.** Last bad: {quote(window.last_bad)}."
    return f"**Fixed in {one_of(fixes, quote)}.** Last known to be bad: {quote(window.last_bad)}."


def ranges(chosen: Iterable[str], points: Sequence[str], quote: Quote) -> str:
    """Neighbours are joined, as in "1.0 to 1.3, 1.5"."""
    return ", ".join(span(neighbours, quote) for neighbours in neighbours_among(chosen, points))


def neighbours_among(chosen: Iterable[str], points: Sequence[str]) -> list[list[str]]:
    """Each unbroken run of chosen points."""
    chosen_points = set(chosen)
    runs = itertools.groupby(points, lambda point: point in chosen_points)
    return [list(neighbours) for is_chosen, neighbours in runs if is_chosen]


def span(neighbours: Sequence[str], quote: Quote = str) -> str:
    if len(neighbours) == 1:
        return quote(neighbours[0])
    return f"{quote(neighbours[0])} to {quote(neighbours[-1])}"
