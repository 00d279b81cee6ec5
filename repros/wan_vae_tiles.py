# /// script
# requires-python = "==3.11.*"
# dependencies = ["diffsynth==2.1.12", "torch==2.13.0", "einops", "tqdm"]
#
# [tool.reproof]
# package = "diffsynth"
# no-deps = ["diffsynth"]  # the VAE's file needs only torch, einops and tqdm
#
# [[tool.reproof.signature]]
# raises = "AssertionError"
# match = 'equal videos got different latents'
# ///
"""WanVideoVAE.encode(tiled=True) gives equal videos in one batch different latents.

Symptom: no error. The first video of a batch gets what it gets alone, and each later one gets something else. It
shows whenever a video is larger than one tile.
Cause: `encode` in diffsynth/models/wan_video_vae.py turns `tile_size` and `tile_stride` from latent units into pixels
inside its loop over the videos, and assigns them back. So the second video is cut into tiles 8 times as wide as asked,
and the third 64 times. Their seams differ, and they lose the memory saving that tiling is for.
Fix: multiply by `upsampling_factor` once, before the loop. Workaround: encode one video at a time.
"""

import pytest
import torch

from fixtures.wan_vae.models import narrow_vae
from reproof.guest.fuzzing import Campaign, Operation
from reproof.kit.video import video

CLIP = video((1, 3, 1, 24, 24))  # larger than one tile, which is 16 pixels here


def encode(vae, clip, tiled):
    return vae.encode(clip, device="cpu", tiled=tiled, tile_size=(2, 2), tile_stride=(1, 1))


def test_untiled_batch():
    first, second = encode(narrow_vae(), torch.cat([CLIP, CLIP]), tiled=False)
    torch.testing.assert_close(first, second)


def test_workaround_one_video_at_a_time():
    vae = narrow_vae()
    first = encode(vae, CLIP, tiled=True)
    second = encode(vae, CLIP, tiled=True)
    torch.testing.assert_close(first, second)
    assert not torch.allclose(first, encode(vae, CLIP, tiled=False))  # it really is tiled


@pytest.mark.bug
def test_tiled_batch():
    vae = narrow_vae()
    latents = encode(vae, torch.cat([CLIP, CLIP]), tiled=True)
    assert torch.allclose(latents[1], latents[0], atol=1e-5), "equal videos got different latents"
    torch.testing.assert_close(latents[:1], encode(vae, CLIP, tiled=True))


def campaign():
    from hypothesis import strategies as st

    from reproof.kit.strategies import videos

    clips = videos(frames=(1, 5), sizes=(8, 16, 24), batches=(1, 2, 3))
    encoding = Operation(encode, {"clip": clips, "tiled": st.booleans()}, batch="clip", must_return=True)
    return Campaign(narrow_vae, [encoding], about="batch", steps=2)
