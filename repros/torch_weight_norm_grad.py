# /// script
# requires-python = "==3.9.*"
# dependencies = ["torch==1.12.0", "numpy<2", "setuptools"]
#
# [tool.reproof]
# issue = "https://github.com/pytorch/pytorch/issues/80569"
# package = "torch"
#
# [[tool.reproof.signature]]  # as reported: the allocator notices the damage
# signal = "SIGABRT"
#
# [[tool.reproof.signature]]  # or it does not, and follows a damaged pointer
# signal = "SIGSEGV"
# ///
"""The backward pass of weight_norm over a weight's last dimension corrupts the heap.

Symptom: the process aborts in `free()` or `malloc()`, not always in the same place. Wav2Vec2 has such a layer.
Cause: torch 1.12.0 has a new fused CPU kernel, which allocates a scratch row for each thread and then writes to three
rows. So it needs fewer than three threads; the harness runs with one.
Fix: torch 1.12.1. Workaround: write the formula out.
"""

import pytest
import torch


def assert_right_gradients(dim):
    torch.manual_seed(0)
    conv = torch.nn.utils.weight_norm(torch.nn.Conv1d(4, 4, kernel_size=8, bias=False).double(), dim=dim)
    audio = torch.randn(2, 4, 12, dtype=torch.double)
    leaves = [conv.weight_g, conv.weight_v]
    expected = torch.autograd.grad(by_formula(audio, *leaves, dim=dim).square().sum(), leaves)
    for _ in range(20):  # the damage shows only when the allocator comes back to it
        torch.testing.assert_close(torch.autograd.grad(conv(audio).square().sum(), leaves), expected)


def by_formula(audio, length, direction, dim):
    others = [axis for axis in range(3) if axis != dim]
    return torch.conv1d(audio, length * direction / direction.square().sum(others, keepdim=True).sqrt())


def test_over_the_first_dimension():
    assert_right_gradients(dim=0)


def test_over_the_middle_dimension():
    assert_right_gradients(dim=1)


@pytest.mark.bug
def test_over_the_last_dimension():
    assert_right_gradients(dim=2)
