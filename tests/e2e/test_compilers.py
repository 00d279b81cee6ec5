"""Watching a script changes nothing for a compiler that reads its functions."""

import subprocess

import pytest

pytestmark = pytest.mark.frameworks

TORCH = """
import torch, torch._dynamo
graphs = []
def backend(graph, inputs):
    graphs.append(graph.code)
    return graph.forward
double = lambda x: torch.mul(x, 2)
def broken_in_two(x):
    x = double(torch.sin(x))
    torch._dynamo.graph_break()
    return torch.cos(x)
class Model(torch.nn.Module):
    def forward(self, x):
        with torch.no_grad():
            return double(x).relu()
@torch.jit.script
def scripted(x: torch.Tensor):
    return torch.tanh(x)
def main():
    whole = torch.compile(Model(), backend=backend, fullgraph=True)
    halves = torch.compile(broken_in_two, backend=backend)
    for _ in range(3):
        scripted(halves(whole(torch.ones(2))))
main()
print("graphs:", graphs, dict(torch._dynamo.utils.counters["frames"]))
"""
NUMBA = """
import numba, numpy
@numba.njit
def total(values):
    try:
        return numpy.sum(values) + (lambda: values.max())()
    except Exception:
        return 0.0
print("graphs:", total(numpy.ones(3)))
"""


@pytest.mark.parametrize(
    ("script", "requirement"), [(TORCH, "torch==2.13.0"), (NUMBA, "numba")], ids=["torch", "numba"]
)
def test_the_same_code_is_compiled(online_user, script, requirement):
    path = online_user.write("bug.py", script)
    answer = online_user.run(path, "--with", requirement, "--python", "3.11", "-s")
    assert answer["verdict"] == "absent", answer
    plain = subprocess.check_output([answer["environment"]["interpreter"], "-B", path], text=True)
    assert plain[plain.index("graphs:") :] in answer.err
