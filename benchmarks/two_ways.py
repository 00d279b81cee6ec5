"""The time of `explain` over two ways, in plain runs of the same script.

    python benchmarks/two_ways.py [--interpreter PYTHON] [CASE ...]

A plain run is `python model.py` with one thread, in the same environment. Each one starts with an empty cache of
compiled code, as each of Reproof's runs does. The case `inductor` needs a C++ compiler and takes minutes, so it runs
only when it is named.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TORCH = "torch==2.13.0"
MODEL = """
import argparse
import torch
from torch import nn

class Positions(nn.Module):
    def forward(self, x):
        return x + torch.arange(x.shape[1]).to(x.dtype).cos()[:, None]

def block():
    return nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 128), nn.SiLU(), nn.Linear(128, 64))

def careless(graph, inputs):
    for node in graph.graph.nodes:
        if "silu" in str(node.target):
            node.target, node.kwargs = torch.relu, {}
    graph.recompile()
    return graph.forward

def spoil(graph):
    for node in graph.nodes:
        if node.target is torch.ops.aten.cos.default:
            node.target = torch.ops.aten.sin.default

parser = argparse.ArgumentParser()
parser.add_argument("--dtype", default="float32")
parser.add_argument("--backend")
options = parser.parse_args()
dtype = getattr(torch, options.dtype)
model = nn.Sequential(block(), block(), Positions(), nn.Linear(64, 64)).to(dtype)
if options.backend == "careless":
    model = torch.compile(model, backend=careless)
elif options.backend == "inductor":
    model = torch.compile(model, options={"post_grad_custom_post_pass": spoil})
with torch.no_grad():
    out = model(torch.randn(2, 512, 64).to(dtype))
"""
# Each case's arguments, its way, and the layer that is to be named.
CASES = {
    "bfloat16": (["--dtype", "bfloat16"], "args:--dtype float32", "2"),
    "backend": (["--backend", "careless"], "eager", "0.2"),
    "inductor": (["--backend", "inductor"], "eager", "2"),
}


def timed(command, folder, variables):
    started = time.perf_counter()
    ran = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, ran.stdout


def plain_seconds(python, folder, arguments):
    with tempfile.TemporaryDirectory() as cache:
        variables = {"OMP_NUM_THREADS": "1", "TMPDIR": cache}
        return timed([python, "model.py", *arguments], folder, variables)[0]


def measure(case, python, flags, folder):
    arguments, way, layer = CASES[case]
    plain = min(plain_seconds(python, folder, arguments) for _ in range(2))
    command = [sys.executable, "-m", "reproof", "explain", "model.py", *flags, "--differs-from", way, "--json"]
    seconds, output = timed([*command, "--", *arguments], folder, {})
    answer = json.loads(output)
    return {
        "case": case,
        "is_right": answer["divergence"]["layer"] == layer,
        "stage": answer["stage"],
        "runs": answer["runs"],
        "plain_seconds": round(plain, 1),
        "seconds": round(seconds, 1),
        "times_a_plain_run": round(seconds / plain, 1),
    }


def warmed_python(folder, flags):
    """This builds the environment, and compiles the modules that the cases import."""
    (folder / "warm.py").write_text("import sys, torch._dynamo\nprint(sys.executable)\n")
    command = [sys.executable, "-m", "reproof", "run", "warm.py", *flags, "--show-output", "--expect", "absent"]
    lines = timed(command, folder, {})[1].splitlines()
    return next(line for line in lines if Path(line).is_file())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=["bfloat16", "backend"], metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--interpreter", metavar="PYTHON", help=f"an environment with torch (default: {TORCH})")
    options = parser.parse_args()
    flags = ["--with", TORCH, "--with", "numpy"]
    if options.interpreter:
        flags = ["--interpreter", str(Path(options.interpreter).absolute())]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.py").write_text(MODEL)
        python = warmed_python(folder, flags)
        for case in options.cases:
            print(json.dumps(measure(case, python, flags, folder)), flush=True)


if __name__ == "__main__":
    main()
