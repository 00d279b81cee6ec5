"""How much the recorder of `reproof capture` slows a training step, and whether its memory grows with the steps.

    python benchmarks/capture.py [--steps N] [--rounds N]

The model is tiny and written out layer by layer, which is the worst case: the recorder's cost is for each call in the
user's files. Plain Python and `capture` take turns in the same environment. Each times blocks of steps by the CPU's
clock, and the median blocks are compared. One more run under `capture` takes all the steps, and reports its memory.
"""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

import reproof
from reproof.environments.context import Context
from reproof.execution.running import environment_for
from reproof.repro.experiment import resolve

TORCH = "torch==2.13.0"
TIMED_STEPS = 8000
SCRIPT = """
import json, statistics, sys, time, torch
from torch import nn

class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(32, 64), nn.LayerNorm(64), nn.Linear(64, 10)

    def forward(self, x):
        return self.last(self.norm(torch.relu(self.first(x))))

def megabytes():
    with open("/proc/self/statm") as file:
        return round(int(file.read().split()[1]) * 4096 / 2**20, 1)

def train(steps):
    model = Network()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    blocks, memory, started = [], {}, time.process_time()
    for step in range(1, steps + 1):
        rows = 8 + step % 24
        loss = nn.functional.cross_entropy(model(torch.randn(rows, 32)), torch.randint(10, (rows,)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 240 == 0:
            blocks.append(time.process_time() - started)
            started = time.process_time()
        if step in (1000, 10_000, steps):
            memory[step] = megabytes()
    print(json.dumps({"step": statistics.median(blocks) / 240, "memory": memory}))

train(int(sys.argv[1]))
"""


def plainly(command):
    return json.loads(subprocess.check_output(command))


def recorded(command):
    with tempfile.TemporaryFile("w+") as output:
        result = reproof.capture("never", command, output=output)
        assert result.status == 0, result
        output.seek(0)
        return json.load(output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("train.py").write_text(SCRIPT)
        experiment = resolve("train.py", reproof.Overrides(python="3.11", requirements=(TORCH, "numpy")))
        with environment_for(experiment, Context.default()) as environment:
            command = [str(environment.executable), "train.py"]
            timed = [*command, str(min(TIMED_STEPS, options.steps))]
            rounds = [(plainly(timed)["step"], recorded(timed)["step"]) for _ in range(options.rounds)]
            memory = recorded([*command, str(options.steps)])["memory"]
    plain, watched = map(min, zip(*rounds, strict=True))
    print(f"a step: {plain * 1e6:.0f} µs plainly, {watched * 1e6:.0f} µs under capture ({watched / plain:.3f} times)")
    for step, size in memory.items():
        print(f"memory under capture after {int(step):,} steps: {size} MB")


if __name__ == "__main__":
    main()
