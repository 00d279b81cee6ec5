"""For `explain`: the value after each statement, and the output of each layer of a torch or Paddle model."""

import functools
from typing import Any, Dict, List, Optional, Sequence

from reproof.guest.values.recording.journal import Journal
from reproof.guest.values.recording.series import Series
from reproof.guest.values.shelf import FileShelf
from reproof.guest.watching.hooks import after_import, around
from reproof.protocol.measures import PrintSite, Value, ValueOrigin

_MOST_STEPS = 3000
_MOST_BYTES = 2**31
# For each framework: its base class of layers, and the method that lists a model's layers.
_LAYERS = {"torch": ("Module", "named_modules"), "paddle": ("Layer", "named_sublayers")}


class StepRecorder:
    def __init__(self, journal: Journal, shelf: FileShelf) -> None:
        self.values: List[Value] = []
        self._journal = journal
        self._shelf = shelf
        self._layer_names: List[Dict[int, str]] = []  # for each call that is under way, those of the outermost model

    @property
    def is_full(self) -> bool:
        return len(self.values) >= _MOST_STEPS or self._shelf.size > _MOST_BYTES

    def watch_layers(self) -> None:
        for package, names in _LAYERS.items():
            after_import(package, functools.partial(self._watch_layers_of, *names))

    def add(self, name: str, line: int, value: Any, layer: Optional[str] = None) -> None:
        if not self.is_full:
            series = Series(self._shelf)
            series.add(value)
            self.values.append(series.as_value(name, ValueOrigin.STEP, series.last)._replace(line=line, layer=layer))

    def add_printed(self, site: PrintSite, arguments: Sequence[Any]) -> None:
        for argument in arguments:
            if not isinstance(argument, str):
                self.add(site.name, site.line, argument)

    def _watch_layers_of(self, base_class: str, listing: str, package: Any) -> None:
        @around(getattr(package.nn, base_class), "__call__")
        def record_layer(call: Any, layer: Any, *arguments: Any, **options: Any) -> Any:
            if self.is_full or not self._journal.is_main_thread():
                return call(layer, *arguments, **options)
            if self._layer_names:
                names = self._layer_names[-1]
            else:
                names = {id(inner): name for name, inner in getattr(layer, listing)()}
            self._layer_names.append(names)
            try:
                output = call(layer, *arguments, **options)
            finally:
                self._layer_names.pop()
            site = self._journal.sites.now().site
            self.add("", site.line if site else 0, output, names.get(id(layer)) or type(layer).__name__)
            return output
