"""Whether a slowdown is told from noise, and how soon its commit is found beside `asv find`.

    python benchmarks/slowdowns.py verdicts [--tries N] [--busy N]
    python benchmarks/slowdowns.py commits [--rounds N]

`verdicts` runs --slower-than on twice the work, and on equal code, beside N busy processes.
`commits` has 32 commits of a setuptools project, each of which edits the timed module. The 21st doubles the work.
Every round starts with empty caches of its own. asv gets a benchmark suite, and its quickest settings: three
samples, no warm-up, and uv for its environment, to build and to install.
"""

import argparse
import collections
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from uv import find_uv_bin

PEER = "asv==0.6.6"
FIRST_SLOW = 20  # of the commits, counted from 0
WORK = "def work():\n    return sum(n * n for n in range({} * 10**6))\n"
SCRIPT = "import lib\nlib.work()\n"
PROJECT = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
PROJECT += '[project]\nname = "lib"\nversion = "1"\n'
SUITE = "import lib\ndef time_work():\n    lib.work()\n"
SUITE += "vars(time_work).update(number=1, repeat=3, rounds=1, warmup_time=0)\n"
REPROOF = [sys.executable, "-m", "reproof"]


def run(command, folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return subprocess.run(command, cwd=folder, env=inherited | variables, capture_output=True, text=True).stdout


def wheel(folder, version, work):
    path = folder / f"lib-{version}-py3-none-any.whl"
    info = f"lib-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("lib.py", WORK.format(work))
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: lib\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


def verdicts(folder, options):
    reference = wheel(folder, 1, work=1)
    cases = {"equal": wheel(folder, 2, work=1), "twofold": wheel(folder, 3, work=2)}
    with contextlib.ExitStack() as stack:
        for _ in range(options.busy):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        for case, path in cases.items():
            command = [*REPROOF, "run", "bug.py", "--with", path, "--slower-than", reference, "--json"]
            runs = [json.loads(run(command, folder, REPROOF_CACHE_DIR=f"{folder}/cache")) for _ in range(options.tries)]
            tally = collections.Counter(answer["verdict"] for answer in runs)
            seconds = statistics.median(answer["seconds"] for answer in runs)
            print(json.dumps({"case": case, "busy": options.busy, **tally, "median_s": round(seconds, 2)}))


def history(tree):
    (tree / "lib").mkdir(parents=True)
    (tree / "pyproject.toml").write_text(PROJECT)
    run(["git", "init", "-b", "main"], tree)
    for number in range(32):
        work = 2 if number >= FIRST_SLOW else 1
        (tree / "lib/__init__.py").write_text(WORK.format(work) + f"STEP = {number}\n")
        run(["git", "add", "-A"], tree)
        run(["git", "-c", "user.name=benchmark", "-c", "user.email=", "commit", "-m", f"step {number}"], tree)
    return run(["git", "rev-list", "--reverse", "main"], tree).split()


def asv_find(folder, work, shas):
    uv = find_uv_bin()
    settings = {"version": 1, "project": "lib", "repo": f"{folder}/lib", "branches": ["main"], "environment_type": "uv"}
    settings["build_command"] = [uv + " build --wheel -o {build_cache_dir} {build_dir}"]
    settings["install_command"] = [uv + " pip install --reinstall -p {env_dir} {wheel_file}"]
    settings["uninstall_command"] = []
    (work / "asv.conf.json").write_text(json.dumps(settings))
    (work / "benchmarks").mkdir()
    (work / "benchmarks/__init__.py").write_text(SUITE)
    variables = {"HOME": str(work), "PATH": os.pathsep.join([str(Path(uv).parent), os.environ["PATH"]])}
    run([folder / "peer/bin/asv", "machine", "--yes"], work, **variables)
    command = [folder / "peer/bin/asv", "find", "--skip-save", f"{shas[0]}..{shas[-1]}", "time_work"]
    return command, variables, r"Greatest regression found: (\w+)"


def commits(folder, options):
    shas = history(folder / "lib")
    uv = find_uv_bin()
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder / "peer"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", folder / "peer", PEER], check=True)
    ours = [*REPROOF, "bisect", folder / "bug.py", "--git", folder / "lib", "--good", shas[0], "--bad", shas[-1]]
    ways = {
        "reproof": lambda work: ([*ours, "--json"], {"REPROOF_CACHE_DIR": f"{work}/cache"}, r'first_bad": "(\w+)'),
        "asv": lambda work: asv_find(folder, work, shas),
    }
    results = collections.defaultdict(list)
    for _ in range(options.rounds):
        for way, prepare in ways.items():
            with tempfile.TemporaryDirectory() as work:
                command, variables, answer = prepare(Path(work))
                started = time.perf_counter()
                output = run(command, work, UV_CACHE_DIR=f"{work}/uv", **variables)
                seconds = time.perf_counter() - started
                blamed = re.search(answer, output)
                is_right = blamed is not None and shas[FIRST_SLOW].startswith(blamed[1])
                results[way].append((seconds, is_right))
    medians = {way: statistics.median(seconds for seconds, _ in runs) for way, runs in results.items()}
    for way, runs in results.items():
        figures = {"seconds": round(medians[way], 1), "ratio": round(medians[way] / medians["reproof"], 2)}
        print(json.dumps({"way": way, "right": sum(right for _, right in runs), "of": len(runs), **figures}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["verdicts", "commits"])
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--busy", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "bug.py").write_text(SCRIPT)
        {"verdicts": verdicts, "commits": commits}[options.what](Path(name), options)


if __name__ == "__main__":
    main()
