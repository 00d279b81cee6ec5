"""What the watcher tells its caller."""

from typing import Any, Callable, NamedTuple

from reproof.protocol.sightings import NanSink


class Alarm(NamedTuple):
    sink: NanSink
    is_nan: bool  # if not, it is an infinity
    is_certain: bool  # if not, it may be a mask, missing data or the gradient of a step that a scaler skips
    value: Any = None  # None for printed text
    name: str = ""  # of a variable
    is_called_a_loss: bool = False  # by the printed text
    is_left_out: bool = False  # an array was printed with `...`, and its line names one that has the value


Sound = Callable[[Alarm], None]
