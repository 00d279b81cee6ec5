"""Real DeepSpeed ZeRO-3 in one process, with no launcher and no compiler."""

import atexit
import gc
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Sequence, Union
from unittest import mock

import torch

_BUCKET_SIZE = 10**6  # elements; DeepSpeed's default buckets reserve gigabytes


def start_deepspeed(device: Union[str, torch.device] = "cpu") -> None:
    """Make this process DeepSpeed's only rank, unless it has a process group. Call it before importing DeepSpeed.

    The group lasts until the process ends, because DeepSpeed keeps references to it and would fail on a second one.
    """
    if torch.distributed.is_initialized():
        return
    device_type = torch.device(device).type
    os.environ.update(DS_ACCELERATOR=device_type, RANK="0", LOCAL_RANK="0", WORLD_SIZE="1")
    deepspeed = _import_deepspeed()
    # This optional collective takes a minute to compile, and one process has no use for it.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False

    backend = "nccl" if device_type == "cuda" else "gloo"
    folder = tempfile.mkdtemp()
    atexit.register(_stop, folder)
    store = torch.distributed.FileStore(str(Path(folder, "store")), 1)
    torch.distributed.init_process_group(backend, store=store, rank=0, world_size=1)
    deepspeed.init_distributed(backend, auto_mpi_discovery=False)


def zero3_engine(model: torch.nn.Module, leaves: Sequence[type] = ()) -> Any:
    """An engine that trains the model with AdamW. ZeRO-3 puts no hooks inside a module whose class is in `leaves`."""
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if not trainable:
        raise ValueError("ZeRO-3 needs something to train; put the frozen model in a module with one trainable layer")
    start_deepspeed(trainable[0].device)

    import deepspeed

    if leaves:
        deepspeed.utils.set_z3_leaf_modules(model, list(leaves))
    optimizer = torch.optim.AdamW(trainable)
    zero = {"stage": 3, "reduce_bucket_size": _BUCKET_SIZE, "stage3_prefetch_bucket_size": _BUCKET_SIZE}
    config = {"train_micro_batch_size_per_gpu": 1, "zero_optimization": zero}
    # ZeRO-3 formats every weight for a message that it never shows, which takes longer than all the rest of its set-up.
    with mock.patch.object(torch.nn.Parameter, "__repr__", object.__repr__):
        engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
    return engine


def _import_deepspeed() -> Any:
    """DeepSpeed collects garbage a dozen times for each engine. That is quick once the imported objects are frozen."""
    gc.disable()
    try:
        import deepspeed
    finally:
        gc.freeze()
        gc.enable()
    return deepspeed


def _stop(store_folder: str) -> None:
    if torch.distributed.is_initialized():  # the repro may have destroyed the group itself
        torch.distributed.destroy_process_group()
    shutil.rmtree(store_folder, ignore_errors=True)
