"""The kit's pytest fixtures, for a repro that says `pytest_plugins = ["reproof.kit.plugin"]`.

Each fixture imports its framework only when a test asks for it.
"""

from typing import Any, Callable

import pytest

from reproof.guest import requested_device


@pytest.fixture(scope="session")
def torch_device() -> Any:
    """The first CUDA device if there is one, and otherwise the CPU. `--device` overrides the choice."""
    import torch

    if requested_device() == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        # TF32 rounds to three digits, which is too coarse for comparing values.
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cuda.matmul.allow_tf32 = False
        return torch.device("cuda", 0)
    if requested_device() == "cuda":
        pytest.skip(f"CUDA was asked for, but torch {torch.__version__} cannot use it; try UV_TORCH_BACKEND=auto")
    return torch.device("cpu")


@pytest.fixture(scope="session")
def zero3(torch_device: Any) -> Callable[..., Any]:
    """`zero3(model)` gives a DeepSpeed ZeRO-3 engine around the model, on `torch_device`."""
    from reproof.kit.zero3 import start_deepspeed, zero3_engine

    start_deepspeed(torch_device)
    return zero3_engine
