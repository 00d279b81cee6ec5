"""The kit on the real frameworks, from a user's own folder. The repros are those of docs/kit.md."""

import re

import pytest

from tests.user import ROOT

PAGE = (ROOT / "docs/kit.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"(?s)Save this as `(\w+\.py)`:\n\n```python\n(.*?)```", PAGE))
TORCH = 'requires-python = "==3.11.*"\ndependencies = ["torch==2.13.0"]'
DEEPSPEED = """
requires-python = "==3.11.*"
dependencies = ["torch==2.13.0", "deepspeed==0.18.2", "setuptools"]
[tool.reproof]
build = ["deepspeed"]
"""

pytestmark = pytest.mark.frameworks


def save_example(user, name):
    return user.write(name, EXAMPLES[name])


def assert_all_pass(answer):
    assert {test["status"] for test in answer["tests"]} == {"passed"}, answer


@pytest.mark.parametrize(
    ("name", "message", "is_simulated"),
    [
        ("odd_frames.py", "122", True),
        ("token_count.py", "the count overflowed to -1794967296", True),
        ("lost_count.py", "the count was lost", False),
    ],
)
def test_an_example_reproduces(online_user, name, message, is_simulated):
    answer = online_user.run(save_example(online_user, name))
    assert answer["verdict"] == "reproduced"
    assert message in answer["failure"]["message"]
    assert bool(answer["environment"]["simulated"]) == is_simulated


def test_a_pass_on_a_fake_tensor_is_not_absent(online_user):
    repro = online_user.write("even_frames.py", EXAMPLES["odd_frames.py"].replace("3, 121", "3, 120"))
    answer = online_user.run(repro)
    assert answer["failure"] is None
    assert answer["verdict"] == "untestable"


def test_an_old_torch_cannot_tell_with_a_fake_tensor(online_user):
    repro = save_example(online_user, "odd_frames.py")
    answer = online_user.run(repro, "--python=3.9", "--with=torch==1.12.0")
    assert answer["verdict"] == "untestable"
    assert "too old for shape_only" in answer["reason"]


def test_the_example_campaign_finds_its_bug(online_user):
    answer = online_user("fuzz", save_example(online_user, "batch_norm.py"), "--json", "--out", "found")
    assert [finding["property"] for finding in answer["findings"]] == ["batch"]


FAKE_AND_REAL = """
import pytest
import torch
from torch.nn import functional

from reproof.kit.shapes import ShapeOnly, shape_only

CALLS = [
    "x.long() * 1",
    "x.long() * 1.0",
    "x.permute(0, 2, 1).reshape(2, -1)",
    "x[:, 1:, ::2]",
    "x.half().sum(dim=[0, 1], keepdim=True)",
    "x.max(dim=1).indices",
    "torch.cat([x, torch.ones(1, 4, 6)])",
    "x.clone().unsqueeze_(0)",
    "x.clone().add_(1)",
    "x.new_zeros(3, device='cpu')",
    "x.to('cpu', torch.float64)",
    "functional.interpolate(x, scale_factor=2)",
    "functional.scaled_dot_product_attention(x, x, x)",
    "torch.nn.Conv1d(4, 8, 3)(x)",
    "torch.nn.LayerNorm(6)(x)",
]

@pytest.mark.bug
@pytest.mark.parametrize("call", CALLS)
def test_shape_and_type(call):
    real = eval(call, globals(), {"x": torch.ones(2, 4, 6)})
    with shape_only((2, 4, 6)) as x:
        fake = eval(call, globals(), {"x": x})
    assert isinstance(fake, ShapeOnly)
    assert fake.shape == real.shape
    assert fake.dtype == real.dtype
"""


def test_a_fake_tensor_gives_the_shapes_and_types_of_a_real_one(online_user):
    assert_all_pass(online_user.run(online_user.write("shapes.py", FAKE_AND_REAL, TORCH)))


WITHOUT_THE_FIXTURE = """
import pytest
import torch

from reproof.kit.zero3 import zero3_engine

def test_nothing_to_train():
    with pytest.raises(ValueError, match="one trainable layer"):
        zero3_engine(torch.nn.Linear(4, 1).requires_grad_(False))

@pytest.mark.bug
@pytest.mark.parametrize("which_engine", ["first", "second"])
def test_a_step_lowers_the_output(which_engine):
    engine = zero3_engine(torch.nn.Linear(4, 1))
    before = engine(torch.ones(4)).sum()
    engine.backward(before)
    engine.step()
    assert engine(torch.ones(4)).sum() < before
"""


def test_an_engine_trains_without_the_fixture(online_user):
    assert_all_pass(online_user.run(online_user.write("training.py", WITHOUT_THE_FIXTURE, DEEPSPEED)))
