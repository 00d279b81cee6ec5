"""How long a search of a compiled project's commits takes, and how often it compiles.

    python benchmarks/without_compiling.py [--build-seconds S]

The project has 64 commits. Every eighth changes the kernel, and the others only Python files, of which one brings the
bug. A build stands in for a compiler by waiting. The commits that change the kernel have a wheel.

The peer is `git bisect run`. It compiles only where the kernel differs from the last build's, as `make` would. Given
the wheels, it installs each with uv, and skips the commits that have none. All run each commit once.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.packages import commit, git, wheel_bytes

COMMITS = 64
KERNEL_EVERY = 8
FIRST_BAD = 37


class Project:
    def __init__(self, root, build_seconds):
        self.root = root
        self.tree = root / "project"
        self.counter = root / "builds"
        self.build = f"sleep {build_seconds} && cp kernel.cc lib/_C.so && printf . >> {self.counter}"
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
        self.variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        self.variables |= {"REPROOF_CACHE_DIR": str(root / "cache"), "UV_CACHE_DIR": str(root / "uv")}
        self.commits = [self._commit(number) for number in range(COMMITS + 1)]
        (root / "bug.py").write_text("import lib\nlib.work()\n")

    def _commit(self, number):
        body = "int('bug')" if number >= FIRST_BAD else "pass"
        modules = {"lib/__init__.py": f"def work(): {body}  # {number}\n"}
        kernel = f"// {number // KERNEL_EVERY}\n"
        sha = commit(self.tree, "change", modules | {"kernel.cc": kernel, ".gitignore": "*.so\n"})
        if number % KERNEL_EVERY == 0:
            name, data = wheel_bytes("lib", "0.0.0", modules | {"lib/_C.so": kernel})
            (self.root / "wheels" / sha).mkdir(parents=True)
            (self.root / "wheels" / sha / name).write_bytes(data)
        return sha

    def run(self, *command):
        return subprocess.run(command, cwd=self.root, env=self.variables, capture_output=True, text=True).stdout

    def by_reproof(self, *flags):
        search = ["bisect", "bug.py", "lib", "--git", self.tree, "--from", self.commits[0], "--raises", "ValueError"]
        answer = json.loads(self.run(sys.executable, "-m", "reproof", *search, "--repeat", "1", "--json", *flags))
        (window,) = answer["windows"]
        return {window["first_bad"], *window["untested"]}

    def by_git(self, script):
        git(self.tree, "bisect", "start", self.commits[-1], self.commits[0])
        self.run("git", "-C", self.tree, "bisect", "run", "sh", "-c", script)
        log = git(self.tree, "bisect", "log")
        git(self.tree, "bisect", "reset")
        return set(re.findall(r"first bad commit: \[(\w+)\]", log))

    def git_with_builds(self):
        return self.by_git(f"cmp -s kernel.cc lib/_C.so || ({self.build}); PYTHONPATH=. {sys.executable} ../bug.py")

    def git_with_wheels(self):
        uv = find_uv_bin()
        self.run(uv, "venv", "--python", sys.executable, "env")
        wheel = "../wheels/$(git rev-parse HEAD)"
        install = f"{uv} pip install -q --no-index --reinstall --python ../env {wheel}/*.whl"
        return self.by_git(f"test -d {wheel} || exit 125; {install}; ../env/bin/python ../bug.py")

    def measure(self, search):
        self.counter.write_text("")
        started = time.monotonic()
        suspects = search()
        seconds = time.monotonic() - started
        assert self.commits[FIRST_BAD] in suspects
        return seconds, len(self.counter.read_text()), len(suspects)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build-seconds", type=float, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), options.build_seconds)
        searches = {
            "git bisect run, building": project.git_with_builds,
            "git bisect run, wheels": project.git_with_wheels,
            "reproof --build-command": lambda: project.by_reproof("--build-command", project.build),
            "reproof --wheels": lambda: project.by_reproof("--wheels", "wheels/{commit}"),
        }
        results = {name: project.measure(search) for name, search in searches.items()}
    baseline = results["git bisect run, building"][0]
    print(f"{'':26} seconds   ratio  builds  commits left")
    for name, (seconds, builds, suspects) in results.items():
        print(f"{name:26} {seconds:7.1f} {seconds / baseline:7.2f} {builds:7} {suspects:13}")


if __name__ == "__main__":
    main()
