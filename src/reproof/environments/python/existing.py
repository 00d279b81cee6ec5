"""Describes an environment that is already there, without changing it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Environment
from reproof.repro.requirements import normalise

_QUESTION = (
    "import sys; del sys.path[0]; import json, site; print(''); "  # the user's folder may hold a json.py
    "print(json.dumps([sys.executable, list(sys.version_info[:3]), sys.path, site.getuserbase()]))"
)
_PLAIN_VERSION = re.compile(r"\d[\d.]*(\+[a-z\d.]+)?")


def inspect(interpreter: Path | str) -> Environment:
    """`interpreter` is a Python's path, its name on PATH, or an environment's folder."""
    command = [_program(Path(interpreter)), "-c", _QUESTION]
    # PYTHONPATH and PYTHONHOME will not reach the repro, so they must not count here.
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    try:
        answer = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        executable, version, folders, user_base = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, subprocess.TimeoutExpired, ValueError, IndexError):
        raise UsageError(f"--interpreter: {interpreter} does not run as Python; give an environment's python") from None
    python = ".".join(map(str, version))
    if version < [3, 6]:
        raise Untestable(f"Python {python} is too old; Reproof runs repros on 3.6 and up", Obstacle.NO_PYTHON)
    # HOME will be a scratch folder, which would hide `pip install --user` packages.
    return Environment(Path(executable), python, packages_in(map(Path, folders)), {"PYTHONUSERBASE": user_base})


def packages_in(folders: Iterable[Path]) -> dict[str, str]:
    """Each package's version. Where two folders have one package, the first counts, as it does for an import."""
    packages: dict[str, str] = {}
    for folder in folders:
        for metadata in sorted(folder.glob("*-info")):
            name, version = _name_and_version(metadata)
            if name and version:
                packages.setdefault(normalise(name), version)
    return dict(sorted(packages.items()))


def _program(interpreter: Path) -> str:
    in_environment = [interpreter / name for name in ("bin/python", "Scripts/python.exe", "python.exe")]
    for path in (interpreter, interpreter.absolute(), *in_environment):
        if program := shutil.which(path):
            return str(Path(program).absolute())
    raise UsageError(f"--interpreter: {interpreter} is not a program; give the path of an environment's python")


def _name_and_version(metadata: Path) -> tuple[str, str]:
    """The folder's name is nearly always enough. Parsing the metadata of a large environment takes half a second."""
    name, _, version = metadata.stem.partition("-")
    if metadata.suffix == ".dist-info" and _PLAIN_VERSION.fullmatch(version):
        return name, version
    from importlib.metadata import PathDistribution

    fields = PathDistribution(metadata).metadata
    if not fields or "Name" not in fields or "Version" not in fields:
        return "", ""
    return fields["Name"], fields["Version"]
