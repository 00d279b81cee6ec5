"""Light stand-ins for what training frameworks do to a torch module. None should change its results."""

from typing import Any, Tuple

import torch


def copying_hooks(model: torch.nn.Module) -> torch.nn.Module:
    """Give each submodule copies of the lists among its positional arguments, as ZeRO-3 does."""
    for module in model.modules():
        module.register_forward_pre_hook(_copy_lists)
    return model


def _copy_lists(module: torch.nn.Module, arguments: Tuple[Any, ...]) -> Tuple[Any, ...]:
    return tuple(list(argument) if isinstance(argument, list) else argument for argument in arguments)
