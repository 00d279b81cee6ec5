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

import pytest
import torch

from fixtures.campaigns import wrapped_encoding
from fixtures.video import large_video, video
from fixtures.wan import wan
from fixtures.wan_latents import assert_right, full_vae

SMALLEST = (1, 3, 5, 8, 8)  # five frames make two chunks
REPORTED = (1, 3, 121, 480, 832)


def encode(vae, clip):
    with torch.no_grad():
        return vae.encode(clip, device=next(vae.parameters()).device)


def test_standalone_encode(torch_device):
    assert_right(encode(full_vae(torch_device), video(SMALLEST)), video(SMALLEST))


def test_workaround_vae_as_zero3_leaf(zero3, torch_device):
    engine = zero3(full_vae(torch_device), encode, leaves=[wan.Encoder3d])
    assert_right(engine(video(SMALLEST)), video(SMALLEST))


@pytest.mark.bug
def test_smallest_video_in_training(zero3, torch_device):
    engine = zero3(full_vae(torch_device), encode)
    assert_right(engine(video(SMALLEST)), video(SMALLEST))


@pytest.mark.bug
def test_reported_video_in_training(zero3, torch_device):
    engine = zero3(full_vae(torch_device), encode)
    with large_video(REPORTED, torch_device) as (clip, has_values):
        latents = engine(clip)
        assert latents.shape == (1, 16, 31, 60, 104)
        if has_values:  # the encoder is causal, so the first two latent frames depend on the first five frames alone
            assert_right(latents[:, :, :2], clip[:, :, :5])


def campaign():
    return wrapped_encoding(encode)
