"""Describes an environment that is already there, without changing it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from reproof.errors import Untestable, UsageError
from reproof.repro.environment import Environment
from reproof.repro.requirements import normalise

_QUESTION = (
    "import sys; del sys.path[0]; import json, site; print(''); "  # the user's folder may hold a json.py
    "print(json.dumps([sys.executable, list(sys.version_info[:3]), sys.path, site.getuserbase()]))"
)


def inspect(interpreter: Path | str) -> Environment:
    """`interpreter` is a Python's path, its name on PATH, or an environment's folder."""
    interpreter = Path(interpreter)
    inside = [interpreter / name for name in ("bin/python", "Scripts/python.exe", "python.exe")]
    found = next(filter(None, (shutil.which(path) for path in (interpreter, interpreter.absolute(), *inside))), None)
    if found is None:
        raise UsageError(f"--interpreter: {interpreter} is not a program; give the path of an environment's python")
    # PYTHONPATH and its kin will not reach the repro, so they must not count here.
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    try:
        command = [str(Path(found).absolute()), "-c", _QUESTION]
        answer = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        executable, version, folders, user_base = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, subprocess.TimeoutExpired, ValueError, IndexError):
        raise UsageError(f"--interpreter: {interpreter} does not run as Python; give an environment's python") from None
    python = ".".join(map(str, version))
    if version < [3, 6]:
        raise Untestable(f"Python {python} is too old; Reproof runs repros on 3.6 and up")
    # HOME will be a scratch folder, which would hide `pip install --user` packages.
    return Environment(Path(executable), python, packages_in(map(Path, folders)), {"PYTHONUSERBASE": user_base})


def packages_in(folders: Iterable[Path]) -> dict[str, str]:
    packages: dict[str, str] = {}
    for record in (record for folder in folders for record in sorted(folder.glob("*-info"))):
        # The folder's name is enough, and parsing the metadata of a large environment takes half a second.
        name, _, version = record.name.rpartition(".")[0].partition("-")
        if record.suffix != ".dist-info" or not re.fullmatch(r"\d[\d.]*(\+[a-z\d.]+)?", version):
            from importlib.metadata import PathDistribution

            facts = PathDistribution(record).metadata
            name, version = (facts[key] if facts and key in facts else "" for key in ("Name", "Version"))
        if name and version:
            packages.setdefault(normalise(name), version)
    return dict(sorted(packages.items()))
