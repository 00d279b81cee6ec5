"""Knows which layer of a torch or Paddle model is running, and how often it has been called."""

import functools
import weakref
from typing import Any, Dict, Iterable, Tuple

from reproof.guest.nan.numbers import spoiled_in
from reproof.guest.nan.places import user_frames
from reproof.guest.nan.tracing.ledger import LayerCall, Ledger
from reproof.guest.nan.tracing.paddle_gradients import PaddleGradients
from reproof.guest.nan.variables import LAYER_CLASSES, is_a_layer
from reproof.guest.watching.hooks import after_import, around
from reproof.protocol.sightings import NanSource


class Layers:
    def __init__(self, ledger: Ledger, gradients: PaddleGradients) -> None:
        self._ledger = ledger
        self._gradients = gradients
        self._calls: Dict[int, int] = {}  # by the layer's id

    def install(self) -> None:
        for module, name in LAYER_CLASSES:
            after_import(module, functools.partial(self._watch, name))

    def _watch(self, name: str, module: Any) -> None:
        @around(getattr(module, name), "__call__")
        def trace_layer(call: Any, layer: Any, *arguments: Any, **options: Any) -> Any:
            running = self._ledger.thread.layers
            running.append(LayerCall(layer, self._count(layer), running[0].model if running else layer))
            try:
                output = call(layer, *arguments, **options)
                if self._ledger.is_on:
                    self._note(layer, [arguments, options], output)
                return output
            finally:
                running.pop()

    def _count(self, layer: Any) -> int:
        key = id(layer)
        if key not in self._calls:
            weakref.finalize(layer, self._calls.pop, key, None)
        self._calls[key] = self._calls.get(key, 0) + 1
        return self._calls[key]

    def _note(self, layer: Any, arguments: Any, output: Any) -> None:
        """The layer stands for its operations, where those are not seen one by one."""
        ledger = self._ledger
        place = functools.partial(ledger.place, type(layer).__name__)
        inputs = [arguments, list(vars(layer).get("_parameters", {}).values())]
        self._gradients.follow(inputs, output, place)
        for value, census in spoiled_in(output):
            birth = ledger.birth_of(value) or ledger.inherited(census, ledger.taints_of(inputs), place)
            has_weights = bool(inputs[1])
            if birth.source is NanSource.GIVEN and census.has_nan and has_weights:
                birth = birth._replace(source=NanSource.SPREAD)
            ledger.write(value, birth)


def name_of(call: LayerCall, script_variables: Iterable[Any]) -> str:
    """As the largest of the user's models lists it: a script may call `model.encoder` by itself."""
    variables = [*script_variables, *(value for frame in user_frames() for value in frame.f_locals.values())]
    names = []
    for model in filter(is_a_layer, [call.model, *variables]):
        names += [name for name, layer in _layers_of(model) if layer is call.layer]
    names = [".".join(part for part in name.split(".") if part != "_orig_mod") for name in names]  # torch.compile's
    return max(names, key=len, default="") or type(call.layer).__name__


def _layers_of(model: Any) -> Iterable[Tuple[str, Any]]:
    listing = getattr(model, "named_modules", None) or model.named_sublayers
    return list(listing())
