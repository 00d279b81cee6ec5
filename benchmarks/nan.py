"""How much `--nan` slows a training loop that has no NaN, beside torch's anomaly mode.

    python benchmarks/nan.py [--rounds N]

Each loop prints its loss in each step, and times itself by the CPU's clock. Plain Python, `reproof run --nan` and
anomaly mode take turns in the same environment, and the best 64 steps in a row of each are compared. The time under
Reproof includes all of its other watching.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

import reproof

TORCH = "torch==2.13.0"
SCRIPT = """
import sys, time, torch
from torch import nn

def train(name, model, shape, steps):
    optimizer = torch.optim.Adam(model.parameters())
    moments = []
    for step in range(steps + 1):
        if step % 64 == 0:  # as often as the weights are read
            moments.append(time.process_time())
        inputs, labels = torch.randn(shape), torch.randint(10, shape[:1])
        loss = nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print("step", step, "loss", loss.item())
    print(f"{name}: {min(end - start for start, end in zip(moments, moments[1:]))} seconds")

torch.autograd.set_detect_anomaly("anomaly" in sys.argv)
train("a tiny network", nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10)), (32, 64), 640)
encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 4, 128, batch_first=True), 2)
train("a small transformer", nn.Sequential(encoder, nn.Flatten(), nn.Linear(1024, 10)), (8, 16, 64), 128)
"""


def seconds_in(output):
    return {name: float(seconds) for name, seconds in re.findall(r"(?m)^(.+): (\S+) seconds$", output)}


def one_round(script):
    result = reproof.run(script, reproof.Overrides(requirements=(TORCH,), signature=reproof.Signature(nan=True)))
    assert result.verdict == "absent", result.reason
    variables = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1", "PYTHONWARNINGS": "ignore"}
    command = [result.interpreter, script]
    return {
        "--nan": seconds_in(result.log.read_text()),
        "plain": seconds_in(subprocess.check_output(command, env=variables, text=True)),
        "anomaly mode": seconds_in(subprocess.check_output([*command, "anomaly"], env=variables, text=True)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        script = Path(folder, "loop.py")
        script.write_text(SCRIPT)
        rounds = [one_round(script) for _ in range(options.rounds)]
    for loop in rounds[0]["plain"]:
        best = {way: min(times[way][loop] for times in rounds) for way in rounds[0]}
        ratios = [f"{way} {best[way] / best['plain']:.2f}" for way in ("--nan", "anomaly mode")]
        print(f"{loop}, as a multiple of the plain time: {', '.join(ratios)}")


if __name__ == "__main__":
    main()
