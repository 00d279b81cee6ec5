# /// script
# requires-python = "==3.9.*"
# dependencies = ["torch==1.12.0", "numpy<2", "setuptools"]
#
# [tool.reproof]
# issue = "https://github.com/pytorch/pytorch/issues/112583"
# package = "torch"
#
# [[tool.reproof.signature]]
# raises = "AssertionError"
# match = 'the linear layer got no gradient'
# ///
"""Under autocast, a layer that has run once in no_grad stops learning.

Symptom: no error, as long as the loss has some other parameter. `backward()` leaves the linear layer's gradient None.
The report is from CUDA, and the CPU's autocast does the same.
Cause: autocast keeps each weight's low-precision copy until its block ends. A copy made in `no_grad` has no link to
the weight, and the next pass reuses it.
Fix: torch 2.11.0. Workaround: `cache_enabled=False`, or `torch.clear_autocast_cache()` between the passes.
"""

import pytest
import torch


def gradient(preview, cache_enabled=True, clear_cache=False):
    torch.manual_seed(0)
    layer = torch.nn.Linear(4, 4)
    gain = torch.ones(4, requires_grad=True)
    batch = torch.randn(3, 4)
    with torch.autocast("cpu", dtype=torch.bfloat16, cache_enabled=cache_enabled):
        if preview:  # as for pseudo-labels, or a target network
            with torch.no_grad():
                layer(batch)
        if clear_cache:
            torch.clear_autocast_cache()
        loss = (layer(batch) * gain).sum()
    loss.backward()
    return layer.weight.grad


def test_no_preview():
    assert gradient(preview=False).abs().sum() > 0


def test_workaround_no_cache():
    torch.testing.assert_close(gradient(preview=True, cache_enabled=False), gradient(preview=False))


def test_workaround_clear_the_cache():
    torch.testing.assert_close(gradient(preview=True, clear_cache=True), gradient(preview=False))


@pytest.mark.bug
def test_training_after_a_preview():
    after_preview = gradient(preview=True)
    assert after_preview is not None, "the linear layer got no gradient"
    torch.testing.assert_close(after_preview, gradient(preview=False))
