"""Looks at a script's own variables. With NumPy, or with no optimizer, only they say what a loss or a weight is."""

import contextlib
import re
from typing import Any, Iterable, Iterator, Mapping, Tuple

from reproof.guest.nan.alarm import Alarm
from reproof.guest.nan.numbers import is_of, spoiled_in
from reproof.protocol.sightings import NanSink

_LOSS = re.compile(r"(?i)(?!.*scal)(?:.*_)?(?:loss|losses|cost|costs)(?:_.*|\d*)")  # but not a scaled one
_WEIGHT = re.compile(r"(?i)(?:w|weights?|theta|coefs?|params?)_?\d*")
# For each framework: the module and the name of its base class of layers.
LAYER_CLASSES = (("torch.nn", "Module"), ("paddle.nn", "Layer"))


def is_a_layer(value: Any) -> bool:
    return any(is_of(value, module, name) for module, name in LAYER_CLASSES)


def names_a_loss(names: Iterable[str]) -> bool:
    return any(map(_LOSS.fullmatch, names))


def has_a_loss_or_a_weight(variables: Mapping[str, Any]) -> bool:
    return any(_LOSS.fullmatch(name) or _WEIGHT.fullmatch(name) for name in _names_in(variables))


def spoiled_losses(variables: Mapping[str, Any]) -> Iterator[Alarm]:
    """Only single numbers count. The losses of a batch's rows may yet be masked."""
    for name in filter(_LOSS.fullmatch, _names_in(variables)):
        for value, census in spoiled_in(variables[name])[:1]:
            if census.size == 1:
                yield Alarm(NanSink.LOSS_VARIABLE, census.has_nan, is_certain=False, value=value, name=name)


def spoiled_weights(variables: Mapping[str, Any]) -> Iterator[Alarm]:
    for name in _names_in(variables):
        sink, weights = _weights_in(name, variables[name])
        for value, census in spoiled_in(weights)[:1]:
            yield Alarm(sink, census.has_nan, is_certain=False, value=value, name=name)


def _names_in(variables: Mapping[str, Any]) -> Tuple[str, ...]:
    return tuple(name for name in list(variables) if isinstance(name, str))


def _weights_in(name: str, value: Any) -> Tuple[NanSink, Any]:
    """Those that have a gradient are trained, also where the script updates them by hand."""
    tensors = [value]
    if is_a_layer(value):
        with contextlib.suppress(Exception):  # its class may have a `parameters` of its own
            tensors = list(value.parameters())
    trained = list(filter(_is_trained, tensors))
    if trained and (is_a_layer(value) or _WEIGHT.fullmatch(name)):
        return NanSink.WEIGHT, trained
    return NanSink.WEIGHT_VARIABLE, value if _WEIGHT.fullmatch(name) else None


def _is_trained(tensor: Any) -> bool:
    if is_of(tensor, "torch", "Tensor"):
        return bool(tensor.is_leaf and tensor.requires_grad)
    return is_of(tensor, "paddle", "Tensor") and tensor.is_leaf and not tensor.stop_gradient
