"""Traces Paddle's backward pass, which runs in compiled code, by a hook on each tensor that has a gradient."""

import contextlib
import sys
import weakref
from typing import Any, Callable, Dict, List, NamedTuple, Optional

from reproof.guest.nan.numbers import census_of, is_of, looking, parts_of
from reproof.guest.nan.tracing.ledger import Ledger, Place, Taint


class _Use(NamedTuple):
    place: Place
    result: "_Flow"


class _Flow:
    """What is known of one tensor's gradient. It outlives the tensor."""

    def __init__(self, is_a_weight: bool) -> None:
        self.is_a_weight = is_a_weight
        self.has_its_maker = False
        self.has_a_gradient = False
        self.taint: Optional[Taint] = None
        self.uses: List[_Use] = []


class PaddleGradients:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._flows: Dict[int, _Flow] = {}  # by the id of a live tensor

    def follow(self, inputs: Any, outputs: Any, place: Callable[[], Place]) -> None:
        """Note an operation. The innermost that gave a tensor is its maker, and is told of first."""
        if "paddle" not in sys.modules:
            return
        for output in filter(_needs_a_gradient, parts_of(outputs)):
            result = self._flow_of(output)
            sources = [tensor for tensor in filter(_needs_a_gradient, parts_of(inputs)) if tensor is not output]
            if sources and not result.has_its_maker:
                result.has_its_maker = True
                for source in sources:
                    self._flow_of(source).uses.append(_Use(place(), result))

    def _flow_of(self, tensor: Any) -> _Flow:
        key = id(tensor)
        if key not in self._flows:
            flow = self._flows[key] = _Flow(tensor.is_leaf)
            with looking(), contextlib.suppress(Exception):
                weakref.finalize(tensor, self._flows.pop, key, None)
                tensor.register_hook(lambda gradient: self._hear(flow, gradient))
        return self._flows[key]

    def _hear(self, flow: _Flow, gradient: Any) -> None:
        uses = [use for use in flow.uses if use.result.has_a_gradient]
        flow.uses = []
        flow.has_a_gradient = True
        census = census_of(gradient)
        flow.taint = None
        if census is None:
            return
        inputs = [use.result.taint for use in uses if use.result.taint]
        birth = self._ledger.inherited(census, inputs, lambda: self._place_of(uses))
        flow.taint = Taint(birth, census)
        if flow.is_a_weight:
            self._ledger.gradient_birth = birth

    def _place_of(self, uses: List[_Use]) -> Place:
        """A hook gets the sum of the gradients of all uses, so it cannot tell which of them went wrong."""
        if not uses:
            return self._ledger.place("backward")
        names = dict.fromkeys(use.place.op for use in uses)
        return uses[0].place._replace(op=" or ".join(names))


def _needs_a_gradient(value: Any) -> bool:
    return is_of(value, "paddle", "Tensor") and not value.stop_gradient
