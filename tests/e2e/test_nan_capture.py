"""`capture --nan`."""

import sys

import pytest

from reproof.environments.context import Context
from reproof.execution.running import environment_for
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides

MODEL = """
import torch

class Length(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Linear(3, 3, bias=False)

    def forward(self, x):
        return self.embed(x).pow(2).sum(-1).sqrt()
"""
TRAINING = """
import torch
from length import Length

model = Length()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(30):
    x = torch.full((4, 3), 0.123456)
    x[2] *= step != 22
    loss = model(x).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""


def test_a_run_with_no_nan_writes_nothing(user):
    user.write("train.py", "print('rows with NaN:', 0)")
    answer = user("capture", "bug", "--nan", "--", sys.executable, "train.py", stdin=None)
    assert answer.code == 125, answer
    assert "no NaN or infinity reached" in answer.out
    assert not (user.folder / "repros/bug.py").exists()


@pytest.mark.slow
def test_a_nan_that_is_only_handed_to_print_is_not_captured(user):
    user.write("train.py", "loss = 1e308 * 10 * 0\nprint(f'loss {loss}')")
    answer = user("capture", "bug", "--nan", "--json", "--", sys.executable, "train.py", stdin=None)
    assert answer["verdict"] == "untestable", answer


@pytest.mark.frameworks
def test_the_step_with_the_bad_gradient_becomes_a_repro(online_user):
    online_user.write("length.py", MODEL)
    script = online_user.write("train.py", TRAINING)
    experiment = resolve(script, Overrides(python="3.11", requirements=("torch==2.13.0", "numpy")))
    with environment_for(experiment, Context.default()) as environment:
        answer = online_user("capture", "bug", "--nan", "--json", "--", environment.executable, "train.py")
    assert answer["verdict"] == "reproduced", answer
    assert answer["signature"] == {"nan": True}
    assert "a row of zeros" in answer["kept"]
    assert any("the backward pass of `sqrt`" in note for note in answer["notes"])
    assert "123456" not in (online_user.folder / "repros/bug.py").read_text()
