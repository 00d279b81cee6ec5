"""Watches the losses and the weights of torch and Paddle. A training step pays for reading one number."""

import contextlib
import functools
import math
import sys
import weakref
from typing import Any, Callable, Dict, NamedTuple

from reproof.guest.nan.alarm import Alarm, Sound
from reproof.guest.nan.numbers import census_of, is_of, looking, parts_of
from reproof.guest.watching.hooks import after_import, around
from reproof.protocol.sightings import NanSink

_LEAST_SCALE = 128  # a loss that is multiplied by this much is taken for a scaled one
_SCALERS = (
    ("torch.amp.grad_scaler", "GradScaler"),
    ("torch.cuda.amp.grad_scaler", "GradScaler"),
    ("paddle.amp.grad_scaler", "AmpScaler"),
)


class _Weight(NamedTuple):
    tensor: Any
    is_a_mask: bool  # it had an infinity before any training
    optimizer: Callable[[], Any]  # gives None once that is gone


class Training:
    def __init__(self, sound: Sound, steps_between_checks: int) -> None:
        """A weight that has gone wrong stays so, and so it need not be read in each step."""
        self.backward_passes = 0
        self.is_in_backward = False
        self.is_scaled = False  # the last backward pass was of a scaled loss, whose gradients may overflow
        self.steps_between_checks = steps_between_checks
        self.after_backward: Callable[[], None] = lambda: None
        self._sound = sound
        self._weights: Dict[int, _Weight] = {}
        self._has_used_a_scaler = False  # since the last backward pass

    def install(self) -> None:
        after_import("torch", self._watch_torch)
        after_import("paddle", self._watch_paddle)
        for module, name in _SCALERS:
            after_import(module, functools.partial(self._watch_scaler, name))

    def start_anew(self) -> None:
        """Each test counts its own steps, and answers for its own weights."""
        self.backward_passes = 0
        self._weights.clear()

    def check_weights(self) -> None:
        for key, weight in list(self._weights.items()):
            if weight.optimizer() is None:
                self._weights.pop(key, None)
            census = census_of(weight.tensor)
            if census and (census.has_nan or not weight.is_a_mask):
                self._sound(Alarm(NanSink.WEIGHT, census.has_nan, is_certain=True, value=weight.tensor))
                return

    def optimizer_with_a_bad_gradient(self) -> Any:
        """None if there is none. One sum stands for all, so that a card is waited for only once."""
        weights = [weight for weight in list(self._weights.values()) if weight.tensor.grad is not None]
        with looking(), contextlib.suppress(Exception):  # as for weights on several devices
            if math.isfinite(float(sum(weight.tensor.grad.sum() for weight in weights))):
                return None
        return next((weight.optimizer() for weight in weights if census_of(weight.tensor.grad)), None)

    def _watch_torch(self, torch: Any) -> None:
        around(torch.autograd, "backward")(self._differentiate)
        around(torch.autograd, "grad")(self._differentiate)
        around(torch.nn.Module, "load_state_dict")(self._check_weights_first)

        @around(torch.optim.Optimizer, "add_param_group")
        def note_weights(add: Any, optimizer: Any, *arguments: Any, **options: Any) -> Any:
            result = add(optimizer, *arguments, **options)
            self._note_weights(optimizer, optimizer.param_groups[-1:])
            return result

    def _watch_paddle(self, paddle: Any) -> None:
        around(paddle.Tensor, "backward")(self._differentiate)
        around(paddle.autograd, "backward")(self._differentiate)
        around(paddle, "grad")(self._differentiate)
        around(paddle.nn.Layer, "set_state_dict")(self._check_weights_first)

        def note_weights(start: Any, optimizer: Any, *arguments: Any, **options: Any) -> None:
            start(optimizer, *arguments, **options)
            self._note_weights(optimizer, getattr(optimizer, "_parameter_list", None))

        for optimizer_class in (paddle.optimizer.Optimizer, paddle.optimizer.AdamW):  # the second skips its base's
            around(optimizer_class, "__init__")(note_weights)

    def _watch_scaler(self, name: str, module: Any) -> None:
        @around(getattr(module, name), "scale")
        def check_before_scaling(scale: Any, scaler: Any, *arguments: Any, **options: Any) -> Any:
            loss = _first_of(arguments, options)
            self._check_loss(loss, is_scaled=False, steps_ahead=1)
            scaled = scale(scaler, *arguments, **options)
            self._has_used_a_scaler = scaled is not loss  # a scaler that is turned off gives it back
            return scaled

    def _note_weights(self, optimizer: Any, groups: Any) -> None:
        """One that is NaN from the start may be unused memory. If it is used, the loss shows that."""
        for tensor in parts_of(groups):
            if is_of(tensor, "torch", "Tensor") or is_of(tensor, "paddle", "Tensor"):
                census = census_of(tensor)
                if census is None or not census.has_nan:
                    self._weights[id(tensor)] = _Weight(tensor, census is not None, weakref.ref(optimizer))

    def _check_weights_first(self, load: Any, *arguments: Any, **options: Any) -> Any:
        self.check_weights()
        return load(*arguments, **options)

    def _differentiate(self, backward: Any, *arguments: Any, **options: Any) -> Any:
        if self.is_in_backward or _is_being_compiled():  # a checkpointed layer starts a pass of its own
            return backward(*arguments, **options)
        if self.backward_passes % self.steps_between_checks == 0:
            self.check_weights()
        loss = _first_of(arguments, options)
        self.is_scaled = self._has_used_a_scaler or _is_scaled_by_hand(loss)
        self._has_used_a_scaler = False
        self.backward_passes += 1
        self._check_loss(loss, self.is_scaled, steps_ahead=0)
        self.is_in_backward = True
        try:
            result = backward(*arguments, **options)
        finally:
            self.is_in_backward = False
        if options.get("create_graph"):  # as for a gradient penalty, which is a part of the loss
            self.backward_passes -= 1
        else:
            self.after_backward()
        return result

    def _check_loss(self, losses: Any, is_scaled: bool, steps_ahead: int) -> None:
        """Scaling can make an infinity, but no NaN."""
        if type(losses) not in (list, tuple):
            losses = (losses,)
        for loss in losses:
            number = _number_in(loss)
            if math.isnan(number) or (math.isinf(number) and not is_scaled):
                self.backward_passes += steps_ahead
                self._sound(Alarm(NanSink.LOSS, math.isnan(number), is_certain=True, value=loss))
                self.backward_passes -= steps_ahead


def _first_of(arguments: Any, options: Dict[str, Any]) -> Any:
    if arguments:
        return arguments[0]
    return options.get("outputs", options.get("tensors"))


def _number_in(loss: Any) -> float:
    """0 for what is not one number, such as the outputs of which a Jacobian is taken."""
    try:
        return float(loss.item())
    except Exception:
        return 0


def _is_scaled_by_hand(loss: Any) -> bool:
    node: Any = getattr(loss, "grad_fn", None)
    if type(node).__name__ != "MulBackward0":
        return False
    untraced = getattr(sys.modules["torch"]._C, "_DisableTorchDispatch", contextlib.ExitStack)
    for side in ("_saved_other", "_saved_self"):
        with untraced(), contextlib.suppress(Exception):  # only the factor is saved
            factor = getattr(node, side)
            if not factor.requires_grad and _LEAST_SCALE <= float(factor) < math.inf:
                return True
    return False


def _is_being_compiled() -> bool:
    is_compiling = getattr(sys.modules.get("torch.compiler"), "is_compiling", bool)
    return bool(is_compiling())
