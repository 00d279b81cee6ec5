"""What a run measured of itself."""

from typing import Any, Dict, NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable
from reproof.protocol.failure import Raised

ENVIRONMENT = "/ENVIRONMENT"  # stands for the environment's folder in a value


@portable
class Frozen(NamedTuple):
    """A value that is not plain, as plain data."""

    kind: str  # with an array's type and shape
    content: Any


@portable
class Stretch(NamedTuple):
    size: int
    weighted: float
    squares: float


@portable
class Summary(NamedTuple):
    sample: Any
    stretches: Any
    rest: str  # a digest of all that is no finite number


@portable
class Value(NamedTuple):
    name: str  # a variable's, or "output of print(x)"
    line: int
    content: Any  # a snapshot
    layer: Optional[str] = None  # of a model, where this is that layer's output
    shown: Any = None  # of output: snapshots of what `print` was given, where all of them are known
    step: bool = False  # taken on the way, and not at the end


@portable
class Measures(NamedTuple):
    values: Tuple[Value, ...] = ()  # in the order of the script
    warnings: Tuple[Raised, ...] = ()
    seconds: float = 0.0  # of the work after the imports
    growth: Optional[float] = None  # megabytes, after the imports
    output: str = ""
    from_children: Tuple[str, ...] = ()  # what other processes printed
    cut: bool = False  # the middle of a long output is missing
    versions: Dict[str, str] = {}  # noqa: RUF012  # of Python and the packages

    def plus(self, more: "Measures") -> "Measures":
        """A process reports its measures in parts, and a run may have several processes."""
        growths = [growth for growth in (self.growth, more.growth) if growth is not None]
        return Measures(
            values=self.values + more.values,
            warnings=self.warnings + more.warnings,
            seconds=self.seconds + more.seconds,
            growth=max(growths, default=None),
            output=self.output + more.output,
            from_children=self.from_children + more.from_children,
            cut=self.cut or more.cut,
        )
