"""Where a run met a NaN or an infinity, and where that came from."""

import enum
from typing import NamedTuple, Optional

from reproof.protocol.codec import portable


@portable
class NanSink(enum.Enum):
    """What the value has reached."""

    LOSS = "loss"  # a value that is differentiated
    WEIGHT = "weight"
    OUTPUT = "output"
    LOSS_VARIABLE = "loss variable"  # a number that the script calls a loss
    WEIGHT_VARIABLE = "weight variable"  # an array that the script calls a weight. It may be one of attention


@portable
class NanSource(enum.Enum):
    MADE = "made"  # by an operation whose inputs did not have it
    GIVEN = "given"  # it was written or read on purpose: a mask, or missing data
    SPREAD = "spread"  # it was given, and has then spoiled a result
    UNKNOWN = "unknown"  # it was there already when it was first seen


@portable
class NanStanding(enum.Enum):
    BUG = "bug"
    SUSPECT = "suspect"  # only its origin can tell
    HARMLESS = "harmless"
    UNCLEAR = "unclear"  # even its origin does not tell


@portable
class NanOrigin(NamedTuple):
    source: NanSource
    op: str
    is_nan: bool  # if not, it began as an infinity
    is_backward: bool
    backward_passes: int  # that had begun by then
    layer: Optional[str]
    call: int  # of the layer, or with no layer of the line. Counted from 1
    warning: str = ""  # the first that NumPy gave inside a library's call, with its place


@portable
class NanSighting(NamedTuple):
    sink: NanSink
    standing: NanStanding
    is_nan: bool  # if not, it is an infinity
    backward_passes: int  # that had begun by then
    name: str = ""  # of the variable
    line: int = 0  # of the user's code that was running
    origin: Optional[NanOrigin] = None  # only a traced run knows it
    is_of_a_loss: bool = False  # the printed text, or the line that prints it, says so

    @property
    def step(self) -> Optional[int]:
        """The training step of its origin. None for one that came after the last backward pass."""
        if self.origin is None:
            return None
        passes = self.origin.backward_passes
        if self.origin.is_backward:
            return passes
        if passes < self.backward_passes:
            return passes + 1
        is_of_the_update = self.sink is NanSink.WEIGHT and passes > 0
        return passes if is_of_the_update else None


@portable
class NanTracing(NamedTuple):
    """Asks a run to follow each NaN and infinity from its origin, which is slow."""

    skipped_steps: int = 0  # at the start of the training
    inside_layers: bool = True  # if not, only the user's lines are watched, and a compiler works as usual
    last_step: Optional[int] = None  # after which the run may end
