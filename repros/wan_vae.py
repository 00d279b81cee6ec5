# /// script
# requires-python = "==3.11.*"
# dependencies = ["diffsynth==2.0.4", "torch==2.13.0", "deepspeed==0.18.2", "einops", "tqdm", "setuptools"]
#
# [tool.reproof]
# issue = "https://github.com/modelscope/DiffSynth-Studio/issues/1113"
# package = "diffsynth"
# no-deps = ["diffsynth"]  # the VAE's file needs only torch, einops and tqdm
# build = ["deepspeed"]  # ships as source only; installing it compiles nothing
#
# [[tool.reproof.signature]]
# raises = "RuntimeError"
# match = 'Expected size 384 but got size 96|Expected 384 in dimension 1 but got 96'  # real tensors | fake ones
# where = 'wan_video_vae\.py:forward: x = torch\.cat\(\[cache_x, x\]'
# ///
"""Wan's VAE encodes a video on its own, and crashes on the same video in training.

Symptom: `Expected size 384 but got size 96` in CausalConv3d.forward, on the first batch.
Cause: the blocks count cache slots with `feat_idx[0] += 1`. ZeRO-3's hooks copy list arguments, so the count is
lost, the encoder's head writes its 384 channels into slot 1, and the video's second chunk reads them. The report
blames the previous batch, but `encode` clears the cache first. The reporter names no wrapper; ZeRO-3 is one that fits.
Fix: diffsynth 2.0.5 returns the cache and the count from each block. Workaround: make the VAE a ZeRO-3 leaf.
"""

import contextlib
import os

import pytest
import torch

from fixtures.wan_vae.latents import assert_right_latents
from fixtures.wan_vae.models import full_vae, narrow_vae, wan
from reproof.guest.fuzzing import Campaign, Operation
from reproof.kit.shapes import ShapeOnly, shape_only
from reproof.kit.video import video
from reproof.kit.wrappers import copying_hooks

pytest_plugins = ["reproof.kit.plugin"]  # it has the fixtures torch_device and zero3

# A video is noise, with the shape (batch, channels, frames, height, width).
SMALLEST_SHAPE = (1, 3, 5, 8, 8)  # five frames make two chunks
REPORTED_SHAPE = (1, 3, 121, 480, 832)


def reported_clip(device):
    """On a CPU the report's video is a fake tensor, unless COMPUTE_VIDEO is set."""
    if device.type == "cuda" or os.environ.get("COMPUTE_VIDEO"):
        return contextlib.nullcontext(video(REPORTED_SHAPE))
    return shape_only(REPORTED_SHAPE, name="video")


def encode(vae, clip):
    with torch.no_grad():
        return vae.encode(clip, device=next(vae.parameters()).device)


class TrainingModule(torch.nn.Module):
    """The frozen VAE sits beside one trainable layer, which stands for the model that is being trained."""

    def __init__(self, device):
        super().__init__()
        self.vae = full_vae(device).requires_grad_(False)
        self.trainable = torch.nn.Linear(4, 4).to(device)

    def forward(self, clip):
        return encode(self.vae, clip)


def test_standalone_encode(torch_device):
    latents = encode(full_vae(torch_device), video(SMALLEST_SHAPE))
    assert_right_latents(latents, video(SMALLEST_SHAPE))


def test_workaround_vae_as_zero3_leaf(zero3, torch_device):
    engine = zero3(TrainingModule(torch_device), leaves=[wan.Encoder3d])
    latents = engine(video(SMALLEST_SHAPE))
    assert_right_latents(latents, video(SMALLEST_SHAPE))


@pytest.mark.bug
def test_smallest_video_in_training(zero3, torch_device):
    engine = zero3(TrainingModule(torch_device))
    latents = engine(video(SMALLEST_SHAPE))
    assert_right_latents(latents, video(SMALLEST_SHAPE))


@pytest.mark.bug
def test_reported_video_in_training(zero3, torch_device):
    engine = zero3(TrainingModule(torch_device))
    with reported_clip(torch_device) as clip:
        latents = engine(clip)
    assert latents.shape == (1, 16, 31, 60, 104)
    if not isinstance(clip, ShapeOnly):
        # The encoder is causal, so the first two latent frames depend on the first five frames alone.
        assert_right_latents(latents[:, :, :2], clip[:, :, :5])


def campaign():
    from reproof.kit.strategies import videos

    # One clip in six is float16, which the VAE refuses part of the way through a call.
    clips = videos(dtypes=["float32"] * 5 + ["float16"])
    encoding = Operation(encode, {"clip": clips}, batch="clip")
    return Campaign(narrow_vae, [encoding], wrappers=[copying_hooks], about="wrapper", steps=3)
