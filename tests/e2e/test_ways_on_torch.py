"""`explain` over two ways, on real torch."""

import pytest

pytestmark = pytest.mark.frameworks

MISCOMPILED = """
import torch
from torch import nn

def careless(graph, inputs):
    for node in graph.graph.nodes:
        if "silu" in str(node.target):
            node.target, node.kwargs = torch.sigmoid, {}
    graph.recompile()
    return graph.forward

model = nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.Dropout(0.5), nn.SiLU()), nn.Linear(4, 2))
model = torch.compile(model, backend=careless)
print(model(torch.randn(3, 4)))
"""
CANCELLING = """
import sys, torch
from torch import nn

class Centre(nn.Module):
    def forward(self, x):
        return (x + 300) - 300

dtype = torch.float32 if "--full" in sys.argv else torch.bfloat16
model = nn.Sequential(nn.Linear(16, 16), nn.Tanh(), Centre(), nn.Linear(16, 4)).to(dtype)
out = model(torch.randn(8, 16).to(dtype)).float()
"""


def explain(user, script, way):
    return user("explain", user.write("bug.py", script), "--with", "torch==2.13.0", "--differs-from", way, "--json")


def test_a_miscompiled_layer_and_its_stage_are_named(online_user):
    answer = explain(online_user, MISCOMPILED, "eager")
    assert answer["divergence"]["layer"] == "1.1"
    assert answer["stage"] == "careless"


def test_a_jump_is_told_from_the_rounding_of_bfloat16(online_user):
    answer = explain(online_user, CANCELLING, "args:--full")
    assert answer["divergence"]["layer"] == "2"
    assert answer["growth"] == "jump"
