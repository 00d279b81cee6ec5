"""One call in the user's source, and the few of its runs that are remembered."""

import enum
from typing import Any, Dict, List, Optional, Set, Tuple

from reproof.protocol.recording import Action, Span, Term

FIRST_RUNS = 16  # each site is watched this often
SLOW = 0.0005  # seconds. A call that takes longer stays watched, at a hundredth of its cost or less
MOST_DESCRIBED = 128  # runs of one site. After these, only a failing run is looked at
_KEPT_AT_EACH_END = 3
_MOST_ITEMS = 8


class Role(enum.Enum):
    VALUE = "value"
    STATEMENT = "statement"  # its result is not used, so it is there for what it changes
    CONTEXT = "context"  # of a `with` block, or a decorator


class Site:
    def __init__(self, span: Span, role: Role, block: Optional[Span] = None, spelling: Tuple[str, ...] = ()) -> None:
        self.span = span
        self.role = role
        self.block = block  # the lines that a context holds for
        self.spelling = spelling  # of the callee, where that is a dotted name
        self.runs = 0
        self.described = 0
        self.quick_runs = 0  # in a row
        self.makes_objects = False
        self.only_call: Term = None  # as long as it has run once
        self.actions: List[Action] = []
        self._outlines: Set[int] = set()

    def is_news(self, callee: Any, arguments: Tuple[Any, ...], keywords: Dict[str, Any]) -> bool:
        """Whether this run differs from the earlier ones enough to be described."""
        if self.described >= MOST_DESCRIBED:
            return False
        values = (*arguments, *keywords.values())
        outlines = [id(getattr(callee, "__self__", callee)), *map(outline_of, values)]
        if self.runs < FIRST_RUNS:
            outlines += [value for value in values if type(value) in (int, str)]
        outline = hash(tuple(outlines))
        if outline in self._outlines and not self.makes_objects:
            return False
        self._outlines.add(outline)
        self.described += 1
        return True

    def remember(self, action: Action) -> None:
        """The first runs set state up, and the last ones left it as it is."""
        self.actions.append(action)
        if len(self.actions) > 2 * _KEPT_AT_EACH_END:
            del self.actions[_KEPT_AT_EACH_END]


def outline_of(value: Any, depth: int = 2) -> Any:
    """Equal for values of one type and shape. It is quick, and runs none of the user's code."""
    kind = type(value)
    if kind is bool:
        return value
    if kind in (list, tuple, dict) and depth:
        if len(value) > _MOST_ITEMS:
            return len(value)
        items = value.values() if kind is dict else value
        return tuple(outline_of(item, depth - 1) for item in items)
    if kind.__name__ in ("Tensor", "ndarray", "DataFrame", "Series", "ArrayImpl") and hasattr(kind, "shape"):
        return tuple(value.shape), id(getattr(value, "dtype", None)) if kind.__module__ == "torch" else None
    return id(kind)
