# /// script
# requires-python = "==3.9.*"
# dependencies = ["torch==1.12.0", "numpy<2", "setuptools"]
#
# [tool.reproof]
# issue = "https://github.com/pytorch/pytorch/issues/185872"
# package = "torch"
#
# [[tool.reproof.signature]]
# raises = "AssertionError"
# match = 'the rate never rose above the skipped warm-up'
# ///
"""With a warm-up of no steps, SequentialLR never gets above the warm-up's rate.

Symptom: no error. With `milestones=[0]`, the whole schedule is scaled down by the warm-up's starting factor.
Cause: the constructor always starts the first scheduler. The next one is reset only by a step that lands on its
milestone, and no step lands on 0. So it decays from the warm-up's rate.
Fix: torch 2.13.0 starts the scheduler that is in charge at step 0. Workaround: leave the warm-up out.
"""

import pytest
import torch
from torch.optim.lr_scheduler import ConstantLR, ExponentialLR, SequentialLR


def rates(warmup_steps):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    scheduler = ExponentialLR(optimizer, gamma=0.5)
    if warmup_steps is not None:
        warmup = ConstantLR(optimizer, factor=0.01, total_iters=10)
        scheduler = SequentialLR(optimizer, [warmup, scheduler], milestones=[warmup_steps])
    history = []
    for _ in range(4):
        history.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return history


def test_one_step_of_warmup():
    assert rates(warmup_steps=1) == pytest.approx([0.01, 1, 0.5, 0.25])


def test_workaround_no_warmup_scheduler():
    assert rates(warmup_steps=None) == pytest.approx([1, 0.5, 0.25, 0.125])


@pytest.mark.bug
def test_no_steps_of_warmup():
    schedule = rates(warmup_steps=0)
    assert max(schedule) != pytest.approx(0.01), "the rate never rose above the skipped warm-up's"
    assert schedule == pytest.approx([1, 0.5, 0.25, 0.125])
