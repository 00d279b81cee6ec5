"""Synthetic videos for torch."""

from typing import Sequence

import torch


def video(shape: Sequence[int], seed: int = 0, dtype: str = "float32") -> torch.Tensor:
    """Noise between -1 and 1, usually as (batch, channels, frames, height, width). It leaves torch's own seed alone."""
    generator = torch.Generator().manual_seed(seed)
    pixels = torch.rand(tuple(shape), generator=generator) * 2 - 1
    return pixels.to(getattr(torch, dtype))
