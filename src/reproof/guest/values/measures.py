"""What a run measured of itself, and how that reaches the harness."""

import base64
import io
import pickle
from typing import Any, Dict, NamedTuple, Optional, Tuple

from reproof.guest import report
from reproof.guest.values.frozen import Frozen
from reproof.guest.values.summaries import Stretch, Summary
from reproof.protocol.raised import Frame, Raised

ENVIRONMENT = "/ENVIRONMENT"  # stands for the environment's folder in a value


class Value(NamedTuple):
    name: str  # a variable's, or "output of print(x)"
    line: int
    content: Any  # a snapshot
    layer: Optional[str] = None  # of a model, where this is that layer's output
    shown: Any = None  # of output: snapshots of what `print` was given, where all of them are known
    step: bool = False  # taken on the way, and not at the end


class Measures(NamedTuple):
    values: Tuple[Value, ...] = ()  # in the order of the script
    warnings: Tuple[Raised, ...] = ()
    seconds: float = 0.0  # of the work after the imports
    growth: Optional[float] = None  # megabytes, after the imports
    output: str = ""
    from_children: Tuple[str, ...] = ()  # what other processes printed
    cut: bool = False  # the middle of a long output is missing
    versions: Dict[str, str] = {}  # noqa: RUF012  # of Python and the packages


def send(**measures: Any) -> None:
    """Fields of `Measures`, or parts of them."""
    report.send("measured", pickled=base64.b64encode(pickle.dumps(measures, protocol=3)).decode())


def add_to(measured: Dict[str, Any], more: Dict[str, Any]) -> None:
    for key, value in more.items():
        known = measured.get(key)
        measured[key] = value if known is None else max(known, value) if key == "growth" else known + value


def received(pickled: str) -> Dict[str, Any]:
    return dict(_PlainData(io.BytesIO(base64.b64decode(pickled))).load())


class _PlainData(pickle.Unpickler):
    """A repro can write to its report, and must not get its code run by the harness that way."""

    def find_class(self, module: str, name: str) -> Any:
        return {kind.__name__: kind for kind in (Value, Frozen, Summary, Stretch, Raised, Frame, complex)}[name]
