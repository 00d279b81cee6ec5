"""Finding the release that removed `numpy.float`, over numpy's whole history: Reproof and two other ways.

    python benchmarks/bisecting.py [--rounds N]

Each way runs with empty caches, and then again. The peer is pypi-version-bisect, with its default pause between checks
and with none. Its check command, and the pip loop's, try the installed Pythons from the newest down until one has a
wheel. The pip loop is the peer's search, with no pause, over `python -m venv` and `pip install`.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

from reproof.environments.cache.store import Cache
from reproof.environments.python.interpreters import candidates

PEER = "pypi-version-bisect==0.1.0"
BUG = "import numpy\nnumpy.float\n"
# Exits with 0 where the release is affected, as the peer expects. PYTHONS and UV are filled in.
CHECK = """
folder=$(mktemp -d); trap 'rm -rf "$folder"' EXIT
for python in PYTHONS; do
  if [ "$1" = uv ]; then
    UV venv -q --clear -p "$python" "$folder/v" && UV pip install -q -p "$folder/v" --only-binary :all: "numpy==$2"
  else
    "$python" -m venv --clear "$folder/v" && "$folder/v/bin/pip" install -q --only-binary :all: "numpy==$2"
  fi 2>/dev/null || continue
  "$folder/v/bin/python" bug.py 2>&1 | grep -q "has no attribute 'float'"; exit
done
exit 1
"""


def timed(command, folder, caches):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables |= {f"{tool}_CACHE_DIR": f"{caches}/{tool}" for tool in ("REPROOF", "UV", "PIP")}
    started = time.perf_counter()
    out = subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - started, re.search(r'first_(?:bad": "|affected: )([\w.]+)', out)[1]


def ways(folder):
    uv = find_uv_bin()
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder / "peer"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", folder / "peer", PEER], check=True)
    found = [each for each in candidates("", Cache(folder)) if each.path]
    pythons = [str(each.path) for each in sorted(found, key=lambda each: -int(each.minor.split(".")[1]))]
    (folder / "check.sh").write_text(CHECK.replace("PYTHONS", shlex.join(pythons)).replace("UV", shlex.quote(uv)))
    (folder / "bug.py").write_text(BUG)
    peer = [folder / "peer/bin/pypi-version-bisect", "range", "numpy", "--check-cmd"]
    signature = ["--raises", "AttributeError", "--match", "has no attribute 'float'"]
    return {
        "reproof": [sys.executable, "-m", "reproof", "bisect", "bug.py", "numpy", *signature, "--json"],
        "peer": [*peer, "sh check.sh uv {version}"],
        "peer, no pause": [*peer, "sh check.sh uv {version}", "--delay", "0"],
        "pip loop": [*peer, "sh check.sh pip {version}", "--delay", "0"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--skip-pip", action="store_true", help="leave out the pip loop, which takes minutes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        commands = {way: words for way, words in ways(Path(name)).items() if not (options.skip_pip and "pip" in way)}
        runs = {way: [] for way in commands}
        for number in range(options.rounds):
            for way, command in commands.items():
                if way != "pip loop" or number == 0:
                    with tempfile.TemporaryDirectory() as caches:
                        runs[way].append([timed(command, name, caches) for _ in ("cold", "repeated")])
    medians = {way: [statistics.median(pair[at][0] for pair in pairs) for at in (0, 1)] for way, pairs in runs.items()}
    for way, (cold, repeated) in medians.items():
        ratios = {"cold_ratio": cold / medians["reproof"][0], "repeated_ratio": repeated / medians["reproof"][1]}
        figures = {key: round(value, 2) for key, value in ({"cold_s": cold, "repeated_s": repeated} | ratios).items()}
        print(json.dumps({"way": way, "first_bad": runs[way][0][0][1]} | figures))


if __name__ == "__main__":
    main()
