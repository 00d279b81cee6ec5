"""How small and how soon `reproof shrink` gets each file of scripts/, beside picire.

    python benchmarks/shrinking.py [--limit SECONDS] [NAME ...]

picire removes lines, on two cores, with the same environment and signature. If it reaches the limit, its best so far
counts. Sizes are lines of code, and characters other than spaces.
"""

import argparse
import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

import reproof
from reproof.commands.output_file import body_of
from reproof.commands.shrink.layout import without_comments
from reproof.processes.tree import ProcessTree

PEER = "picire==21.8"
SCRIPTS = Path(__file__).with_name("scripts")
FAILURES = {
    "image_loader": ("TypeError", "takes 1 positional argument but 2 were given"),
    "churn_features": ("ValueError", "You are trying to merge on int64 and object columns"),
    "video_training": ("RuntimeError", "view size is not compatible"),
}
# It keeps each version that holds, for when picire is stopped.
TEST = """#!/bin/sh
timeout 30 {python} "$1" 2>&1 | grep -q {pattern} && cp "$1" "$(mktemp -p {kept})"
"""


def size(text):
    code = without_comments(text)
    lines = [line for line in code.splitlines() if line.strip()]
    return {"lines": len(lines), "characters": len("".join(code.split()))}


def with_picire(picire, repro, python, folder, limit):
    kept = folder / "kept"
    kept.mkdir()
    pattern = "^{}: .*{}".format(*FAILURES[repro.name])
    words = {"python": python, "pattern": pattern, "kept": kept}
    (folder / "test.sh").write_text(TEST.format(**{name: shlex.quote(str(word)) for name, word in words.items()}))
    (folder / "test.sh").chmod(0o755)
    (folder / "bug.py").write_text(without_comments(body_of(repro)))
    command = [picire, "-q", "-i", "bug.py", "--test", "./test.sh", "-o", "out", "--cache", "content", "-p", "-j", "2"]
    variables = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    started = time.perf_counter()
    with ProcessTree(list(map(str, command)), folder, variables, sys.stderr.buffer.write) as tree:
        finished = tree.wait(limit)
    seconds = time.perf_counter() - started
    assert not finished or tree.returncode == 0, "picire failed"
    sizes = []
    for path in kept.iterdir():
        with contextlib.suppress(SyntaxError):  # a copy that was cut short
            if text := path.read_text():
                sizes.append(size(text))
    smallest = min(sizes, key=lambda figures: figures["characters"])
    return smallest | {"seconds": round(seconds, 1), "finished": finished}


def measure(name, picire, folder, limit):
    repro = reproof.load(SCRIPTS / f"{name}.py")
    overrides = reproof.Overrides(signature=reproof.Signature(*FAILURES[name]))
    python = reproof.run(repro, overrides).environment.executable  # neither side pays for the install
    result = reproof.shrink(repro, folder / "small.py", overrides)
    assert result.verdict == reproof.Verdict.REPRODUCED, result.problem
    ours = size(body_of(reproof.load(result.path))) | {"seconds": round(result.seconds, 1)}
    peer = with_picire(picire, repro, python, folder, limit)
    ratio = round(peer["seconds"] / ours["seconds"], 1)
    return {"script": name, "before": size(body_of(repro)), "reproof": ours, "picire": peer, "ratio": ratio}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(FAILURES))
    parser.add_argument("--limit", type=float, default=400)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as tools:
        subprocess.run([find_uv_bin(), "venv", "-q", "-p", sys.executable, tools], check=True)
        subprocess.run([find_uv_bin(), "pip", "install", "-q", "-p", tools, PEER, "setuptools<81"], check=True)
        for name in options.names:
            with tempfile.TemporaryDirectory() as folder:
                print(json.dumps(measure(name, Path(tools, "bin/picire"), Path(folder), options.limit)), flush=True)


if __name__ == "__main__":
    main()
