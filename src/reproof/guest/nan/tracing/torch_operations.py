"""Traces each of torch's own operations, forward and backward, also inside a library's layers."""

import importlib
import re
from typing import Any, Dict, List, Optional

from reproof.guest.nan.numbers import is_looking, looking, spoiled_in
from reproof.guest.nan.tracing.ledger import Ledger, Place, Taint
from reproof.protocol.sightings import NanSource

_MOST_NODES = 200_000  # of the autograd graph, whose places are kept
_IGNORE_THEIR_FIRST_INPUT = re.compile(r"(copy|fill|zero|normal|uniform|bernoulli|random)_|\w+_like|new_\w+")


class TorchOperations:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._torch: Any = None
        self._places: Dict[int, Place] = {}  # of the forward operation, by the number of its node

    def install(self, torch: Any) -> None:
        """An older torch is traced by its layers and by the user's expressions alone."""
        if not _can_be_traced(torch):
            return
        base: Any = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode
        self._torch = torch
        self._ledger.is_keyed_by_storage = True
        trace = self._trace

        class Mode(base):  # type: ignore[misc]
            supports_higher_order_operators = True

            @classmethod
            def _should_skip_dynamo(cls) -> bool:
                return False  # that would import the compiler, which takes seconds

            def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
                return trace(function, args, kwargs or {})

        Mode().__enter__()

    def _trace(self, function: Any, arguments: Any, options: Dict[str, Any]) -> Any:
        ledger = self._ledger
        if is_looking() or not ledger.is_on:
            return function(*arguments, **options)
        name = function.__name__.partition(".")[0]
        self._note_node(name)
        inputs = [arguments, [value for key, value in options.items() if key != "out"]]
        if _IGNORE_THEIR_FIRST_INPUT.fullmatch(name):
            inputs[0] = arguments[1:]
        is_in_place = name.endswith("_") or "out" in options
        taints = self._taints_of(inputs) if is_in_place else None
        result = function(*arguments, **options)
        written = arguments[:1] if is_in_place and result is None else result
        if name == "_local_scalar_dense":  # `item`, whose float is copied on its way out
            return result
        for value, census in spoiled_in(written):
            if taints is None:
                taints = self._taints_of(inputs)
            ledger.write(value, ledger.inherited(census, taints, lambda: self._place(name)))
        return result

    def _taints_of(self, inputs: Any) -> List[Taint]:
        """torch copies a plain number, so an infinite one has no past. It is a mask's, as in `masked_fill`."""
        ledger = self._ledger
        taints = []
        for spoiled in spoiled_in(inputs):
            taint = ledger.taint_of(spoiled)
            if type(spoiled.value) is float and not spoiled.census.has_nan:
                taint = taint._replace(birth=ledger.born(NanSource.GIVEN, ledger.place(str(spoiled.value)), False))
            taints.append(taint)
        return taints

    def _note_node(self, name: str) -> None:
        """Autograd has just made the node of this operation, if it needs one."""
        number = self._torch.autograd._get_sequence_nr() - 1
        if number not in self._places:
            self._places[number] = self._ledger.place(_plain(name))
            if len(self._places) > _MOST_NODES:
                self._places = {key: place for key, place in self._places.items() if key > number - _MOST_NODES // 2}

    def _place(self, name: str) -> Place:
        node = self._torch._C._current_autograd_node()
        forward: Optional[Place] = node and self._places.get(node._sequence_nr())
        if forward is None:
            return self._ledger.place(_plain(name))
        is_the_users_function = isinstance(node, self._torch.autograd.function.BackwardCFunction)
        if is_the_users_function:
            return forward._replace(op=re.sub("Backward$", "", type(node).__name__))
        return forward


def _plain(name: str) -> str:
    """`softmax` for `_softmax`, and `div` for `_foreach_div_`."""
    return re.sub(r"^_foreach", "", name).strip("_")


def _can_be_traced(torch: Any) -> bool:
    if not (hasattr(torch._C, "_current_autograd_node") and hasattr(torch.autograd, "_get_sequence_nr")):
        return False
    with looking():
        tensor = torch.zeros(1)
        storage = tensor.untyped_storage()
        return storage is tensor.untyped_storage()
