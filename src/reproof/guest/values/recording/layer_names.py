"""Names a layer as the user does: by the variable that holds the model, and by its path in that model."""

import collections
import sys
import traceback
import weakref
from typing import Any, Dict, Iterator, List, Tuple

from reproof.guest.values.walking.objects import uncompiled
from reproof.guest.watching import user_files

LayerName = Tuple[str, str]  # of the model, and the path in it


class LayerNames:
    def __init__(self) -> None:
        self._names: Dict[int, Tuple[weakref.ref[Any], LayerName]] = {}  # by id, as a layer may not be hashable
        self._models: Dict[str, int] = collections.Counter()  # how many have had each name

    def of(self, layer: Any) -> LayerName:
        return self._names[id(layer)][1]

    def learn(self, layer: Any) -> None:
        """Finds the largest model that has this layer, also where only a part of it is called."""
        if self._knows(layer):
            return
        candidates = [*_models_in_the_users_frames(), (type(layer).__name__, layer)]
        owners = [(name, _layers_of(model)) for name, model in candidates]
        owners = [(name, layers) for name, layers in owners if any(inner is layer for _, inner in layers)]
        name, layers = max(owners, key=lambda owner: len(owner[1]))
        self._models[name] += 1
        if self._models[name] > 1:
            name += f" ({self._models[name]})"
        for path, inner in layers:
            if not self._knows(inner):
                self._names[id(inner)] = weakref.ref(inner), (name, path)

    def _knows(self, layer: Any) -> bool:
        return id(layer) in self._names and self._names[id(layer)][0]() is layer


def _models_in_the_users_frames() -> Iterator[Tuple[str, Any]]:
    """The outermost frame comes first. Inner ones are not there while a compiled model runs."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    for frame in reversed(frames):
        if not user_files.is_marked(frame.f_code.co_filename):
            continue
        for name, value in list(frame.f_locals.items()):
            if hasattr(type(value), "named_parameters") and name != "self":
                yield name, uncompiled(value)


def _layers_of(model: Any) -> List[Tuple[str, Any]]:
    is_torch = hasattr(type(model), "named_modules")
    layers = model.named_modules() if is_torch else model.named_sublayers(include_self=True)
    return [(".".join(part for part in path.split(".") if part != "_orig_mod"), layer) for path, layer in layers]
