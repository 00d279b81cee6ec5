"""How much slower a script's own work is under `reproof run`, which watches its calls and exceptions.

    python benchmarks/watching.py [--rounds N]

Each script times its own loop from its first step, so the steps that are still being counted are included. Plain
Python and Reproof take turns in the same environment, and the best time of each is compared.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

import reproof

TORCH = "torch==2.13.0"
TIMED = """
import time
{opening}
def work():
{work}
started = time.process_time()
work()
print("seconds:", time.process_time() - started)
"""
MODEL = """
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(64, 128), torch.nn.Linear(128, 10)
    def forward(self, x):
        return self.second(torch.relu(self.first(x)))
model = Model()
optimizer = torch.optim.Adam(model.parameters())
"""
TRAINING = """
    for step in range(1500):
        inputs, labels = torch.randn(32, 64), torch.randint(10, (32,))
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
"""
SMALL = "import mpmath\ndef add(a, b):\n    return a + b"
CASES = {
    "a torch training loop": (MODEL, TRAINING),
    "small calls of the script's own": (SMALL, "    for n in range(5_000_000):\n        add(n, 1)"),
    "small calls into a package": (
        "import mpmath.libmp as lib",
        "    for n in range(3_000_000):\n        lib.trailing(0)",
    ),
    "handled errors": (SMALL, "    for n in range(200_000):\n        try: {}[n]\n        except KeyError: pass"),
}


def seconds_in(output):
    return float(re.search(r"seconds: (\S+)", output)[1])


def compare(script, rounds):
    overrides = reproof.Overrides(requirements=(TORCH,), signature=reproof.Signature("RuntimeError"))
    plain, watched = [], []
    for _ in range(rounds):
        result = reproof.run(script, overrides)
        watched.append(seconds_in(result.log.read_text()))
        variables = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
        plain.append(seconds_in(subprocess.check_output([result.interpreter, script], env=variables, text=True)))
    return min(watched) / min(plain)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        script = Path(folder, "loop.py")
        for name, (opening, work) in CASES.items():
            script.write_text(TIMED.format(opening=opening, work=work))
            print(f"{name}: {compare(script, rounds):.2f} times as long", flush=True)


if __name__ == "__main__":
    main()
