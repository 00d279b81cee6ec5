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

import copy

import pytest
import torch

from fixtures.video import large_video, video
from fixtures.wan import narrow_vae, wan
from fixtures.wrappers import copying_hooks
from reproof.guest.fuzzing import Campaign, Operation

SMALLEST = (1, 3, 5, 8, 8)  # five frames make two chunks
REPORTED = (1, 3, 121, 480, 832)


@pytest.fixture(scope="module")
def original(torch_device):
    torch.manual_seed(0)
    return wan.WanVideoVAE().to(torch_device)


@pytest.fixture
def vae(original):
    return copy.deepcopy(original)


def encode(vae, clip):
    with torch.no_grad():
        return vae.encode(clip, device=next(vae.parameters()).device)


def in_one_pass(vae, clip):
    """The right latents, computed with no chunks and no cache: a fix that spoils the cache cannot spoil these too."""

    def halve_frames(block, _, output):  # the one step that the encoder leaves out when it has no cache
        x = output[0] if isinstance(output, tuple) else output
        return torch.cat([x[:, :, :1], block.time_conv(x)], dim=2)

    encoder = copy.deepcopy(vae.model.encoder)
    for block in encoder.modules():
        if isinstance(block, wan.Resample) and block.mode == "downsample3d":
            block.register_forward_hook(halve_frames)
        elif isinstance(block, (wan.Encoder3d, wan.ResidualBlock, wan.Resample)):
            block.register_forward_hook(lambda _, __, output: output[0] if isinstance(output, tuple) else output)
    mean = vae.model.conv1(encoder(clip.to(encoder.conv1.weight.device)))[:, :16].cpu()
    return (mean - vae.mean.view(-1, 1, 1, 1)) / vae.std.view(-1, 1, 1, 1)


def assert_right(latents, original, clip):
    assert latents.shape == (1, 16, 2, clip.shape[3] // 8, clip.shape[4] // 8)
    torch.testing.assert_close(latents.cpu(), in_one_pass(original, clip), atol=1e-4, rtol=1e-3)


def test_standalone_encode(vae, original):
    assert_right(encode(vae, video(SMALLEST)), original, video(SMALLEST))


def test_workaround_vae_as_zero3_leaf(vae, original, zero3):
    engine = zero3(vae, encode, leaves=[wan.Encoder3d])
    assert_right(engine(video(SMALLEST)), original, video(SMALLEST))


@pytest.mark.bug
def test_smallest_video_in_training(vae, original, zero3):
    assert_right(zero3(vae, encode)(video(SMALLEST)), original, video(SMALLEST))


@pytest.mark.bug
def test_reported_video_in_training(vae, original, zero3, torch_device):
    engine = zero3(vae, encode)
    with large_video(REPORTED, torch_device) as (clip, has_values):
        latents = engine(clip)
        assert latents.shape == (1, 16, 31, 60, 104)
        if has_values:  # the encoder is causal, so the first two latent frames depend on the first five frames alone
            assert_right(latents[:, :, :2], original, clip[:, :, :5])


def campaign():
    from fixtures.strategies import videos

    clips = videos(dtypes=("float32",) * 5 + ("float16",))  # the VAE refuses float16 part of the way through a call
    operations = [Operation(encode, {"clip": clips}, batch="clip")]
    return Campaign(narrow_vae, operations, wrappers=[copying_hooks], about="wrapper", steps=3)
