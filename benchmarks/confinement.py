"""What confinement adds to a warm `reproof run`, on each kind of host, and to each file that a script writes.

    python benchmarks/confinement.py [--rounds N]

The baseline is the same command with every path allowed and the kernel's help switched off, so that it sets nothing up.
The commands take turns, so that all see the same machine. Times are medians.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NO_KERNEL = "overlay,landlock,seccomp"
UNCONFINED = "unconfined"
WAYS = {  # REPROOF_WITHOUT, and the flags
    UNCONFINED: (NO_KERNEL, ["--allow-write", "/"]),
    "overlays": ("", []),
    "landlock": ("overlay", []),
    "guard": (NO_KERNEL, []),
    "isolated, with namespaces": ("", ["--isolated"]),
    "isolated, with landlock": ("overlay", ["--isolated"]),
}
SMALL = "import json, pathlib\npathlib.Path('out.json').write_text(json.dumps([1]))\n"
FILES = 2000
WRITING = f"""
import tempfile, time
folder = tempfile.mkdtemp()
started = time.perf_counter()
for number in range({FILES}):
    with open(f"{{folder}}/{{number}}", "w") as file:
        file.write("x")
print("seconds:", time.perf_counter() - started)
"""


def make_project(folder):
    """Two hundred source files, and a checkpoint that is too large to be copied ahead."""
    for package in range(10):
        (folder / f"package{package}").mkdir(parents=True)
        for module in range(20):
            (folder / f"package{package}/module{module}.py").write_text("x = 1\n" * 500)
    (folder / "model.pt").write_bytes(bytes(30 * 2**20))
    (folder / "small.py").write_text(SMALL)
    (folder / "writing.py").write_text(WRITING)


def run(way, script, folder, variables):
    without, flags = WAYS[way]
    command = [sys.executable, "-m", "reproof", "run", script, "-s", "--expect", "absent", *flags]
    variables = variables | {"REPROOF_WITHOUT": without}
    return subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True, text=True).stdout


def whole_command(folder, variables, rounds):
    seconds = {way: [] for way in WAYS}
    for way in list(WAYS) * (rounds + 1):
        started = time.perf_counter()
        run(way, "small.py", folder, variables)
        seconds[way].append(time.perf_counter() - started)
    medians = {way: statistics.median(times[1:]) for way, times in seconds.items()}
    for way, median in medians.items():
        added = round(1000 * (median - medians[UNCONFINED]))
        ratio = round(median / medians[UNCONFINED], 2)
        print(json.dumps({"way": way, "run_s": round(median, 3), "added_ms": added, "ratio": ratio}))


def each_write(folder, variables):
    def microseconds(output):
        return 1e6 * float(re.search(r"seconds: (\S+)", output)[1]) / FILES

    with tempfile.TemporaryDirectory() as temporary:
        direct = subprocess.check_output([sys.executable, "-c", WRITING], env={"TMPDIR": temporary}, text=True)
    for way in WAYS:
        taken = min(microseconds(run(way, "writing.py", folder, variables)) for _ in range(3))
        ratio = round(taken / microseconds(direct), 1)
        print(json.dumps({"way": way, "new_file_us": round(taken), "ratio_to_python": ratio}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = parser.parse_args().rounds
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as name:
        project = Path(name, "project")
        make_project(project)
        variables["REPROOF_CACHE_DIR"] = str(Path(name, "cache"))
        whole_command(project, variables, rounds)
        each_write(project, variables)


if __name__ == "__main__":
    main()
