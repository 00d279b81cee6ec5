"""What `capture` learns from a failing process: ways to make the failing call again, as terms of a small language.

A recording is private. It has real strings and the real range of each array, and the harness decides what may be shown.
"""

import enum
from typing import Any, Callable, Dict, Iterator, NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable
from reproof.protocol.failure import Frame, Raised

ORDER_VARIABLE = "REPROOF_CAPTURE"
Term = Any  # one of the classes below whose name ends in Term


@portable
class CaptureOrder(NamedTuple):
    folder: str  # for the recordings
    package: Optional[str] = None  # a module that is not the user's, wherever it is installed from
    keeps_values: bool = False
    wants_handled: bool = False  # also record an exception that the program handles in silence
    wants_nan: bool = False


@portable
class ConstantTerm(NamedTuple):
    value: Any  # None, a truth value or a number


@portable
class StringTerm(NamedTuple):
    start: str  # all of it, unless it is long
    length: int
    is_bytes: bool = False


@portable
class SourceTerm(NamedTuple):
    """Code that holds nothing of the user's, such as `torch.float16`."""

    source: str
    module: Optional[str] = None  # that it needs


@portable
class GlobalTerm(NamedTuple):
    module: str
    name: str  # empty for the module itself
    is_users: bool


@portable
class DefinitionTerm(NamedTuple):
    """A class or a function of a script that cannot be imported."""

    name: str
    path: str
    needs: Tuple[Tuple[str, Term], ...]  # the global names that it uses


@portable
class FormulaTerm(NamedTuple):
    template: str  # such as "({} - {})" or "[{}, {}]"
    parts: Tuple[Term, ...]


@portable
class BatchTerm(NamedTuple):
    """A list of examples, of which a script may leave some out."""

    key: int
    items: Tuple[Term, ...]


@portable
class MemberTerm(NamedTuple):
    owner: Term
    name: str


@portable
class CallTerm(NamedTuple):
    callee: Term
    arguments: Tuple[Term, ...] = ()
    keywords: Tuple[Tuple[str, Term], ...] = ()


@portable
class VariableTerm(NamedTuple):
    key: int  # in `Recording.variables`


@portable
class UnknownTerm(NamedTuple):
    """What no script can make."""

    type_name: str


@portable
class Contents(NamedTuple):
    """What is known of an array's numbers."""

    smallest: Optional[float] = None  # of the finite ones
    largest: Optional[float] = None
    has_nan: bool = False
    has_infinity: bool = False
    has_zero_row: bool = False
    is_sorted: bool = False
    has_zero: bool = False


@portable
class Layout(NamedTuple):
    """An array's strides, in a form that holds for other sizes too."""

    order: Tuple[int, ...] = ()  # the axes from the largest stride to the smallest. Empty for the usual order
    is_stepped: bool = False  # the last of these axes skips elements, as `[::2]` does
    cut: Optional[int] = None  # the place, in that order, of an axis that is part of a longer one
    repeated: Tuple[int, ...] = ()  # the axes whose stride is 0


@portable
class ArrayTerm(NamedTuple):
    key: int
    library: str  # "torch", "paddle", "jax", "numpy", a class of scipy.sparse, "list", or a model's "weights"
    shape: Tuple[int, ...]
    dtype: str
    contents: Contents = Contents()
    layout: Layout = Layout()
    device: str = "cpu"
    requires_grad: bool = False
    is_leaf: bool = True


@portable
class TextsTerm(NamedTuple):
    """A list or a column of strings."""

    key: int
    length: int
    distinct: Tuple[str, ...]  # the first ones, each cut short
    longest: int
    has_missing: bool
    has_foreign: bool  # characters beyond ASCII


@portable
class TableTerm(NamedTuple):
    key: int
    rows: int
    columns: Tuple[Tuple[Term, Term, str], ...]  # the name, the values, and the dtype where it is one of pandas' own
    is_series: bool
    odd_index: Optional[str]  # "shifted" or "repeated"


@portable
class ImageTerm(NamedTuple):
    key: int
    mode: str
    shape: Tuple[int, int]  # width and height


DATA_TERMS = (ArrayTerm, TextsTerm, TableTerm, ImageTerm)


@portable
class Span(NamedTuple):
    path: str
    first: int
    last: int

    def holds(self, place: Tuple[str, int]) -> bool:
        return place[0] == self.path and self.first <= place[1] <= self.last


@portable
class Action(NamedTuple):
    """A term, with when and where the program evaluated it."""

    term: Term
    time: int = 0  # 0 where it does not matter
    span: Optional[Span] = None
    callers: Tuple[Tuple[str, int], ...] = ()  # the user's lines that led there
    contexts: Tuple[Term, ...] = ()  # of the `with` blocks around it, outermost first


@portable
class RecordedVariable(NamedTuple):
    label: str
    ways: Tuple[Action, ...]  # to make it. The first runs the most of the user's code
    is_derived: bool = False  # the first way is a line of the failing step, and the last is its value


@portable
class FailingCall(NamedTuple):
    action: Action
    depth: int  # the index of the first frame inside it
    runs_a_loop: bool  # the failure is in a loop of the user's, inside this call
    body: Optional[Span] = None  # of the function, where the call is known only from inside


@portable
class Fate(enum.IntEnum):
    """What became of an exception, from the least to the most serious."""

    RAISED = 0
    HANDLED = 1
    ESCAPED = 2  # it left the user's code in a thread or a worker
    REPORTED = 3  # its handler prints it, logs it or exits
    UNCAUGHT = 4


@portable
class Recording(NamedTuple):
    chain: Tuple[Raised, ...]
    frames: Tuple[Frame, ...]  # the whole stack, outermost first
    time: float
    calls: Tuple[FailingCall, ...]  # outermost first
    earlier: Tuple[Action, ...]  # calls that may have left state behind
    variables: Dict[int, RecordedVariable]
    names: Dict[int, str]  # that the program has for variables and inputs, by their keys
    python: str  # its executable
    search_path: Tuple[str, ...]
    script: Optional[str]
    user_modules: Dict[str, str]  # each file, with its module's name
    library_files: Tuple[str, ...]
    is_distributed: bool


def parts_of(term: Term) -> Iterator[Term]:
    """The term, and all that is inside it."""
    yield term
    if isinstance(term, tuple):
        for part in term:
            if not isinstance(part, (str, int, float, type(None))):
                yield from parts_of(part)


def replacing(term: Term, change: Callable[[Any], Any]) -> Term:
    """A copy in which `change` has been applied to whatever is not a tuple."""
    if not isinstance(term, tuple):
        return change(term)
    parts = [replacing(part, change) for part in term]
    return tuple(parts) if type(term) is tuple else type(term)(*parts)
