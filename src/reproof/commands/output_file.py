"""What `shrink` and `export` share: a new file, whose header holds all that it was run with."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.repro.credentials import redact
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import minor_of, name_of, public, python_range, retarget, url_of
from reproof.repro.values import Repro

_HEADER = re.compile(r"(?ims)^#\s*///\s*script\s*$.*?^#\s*///[ \t]*$\n?")
_FIRST_LINES = re.compile(r"\A(#!.*\n)?([ \t]*#.*coding[:=].*\n)?")  # what we write is UTF-8


def check_destination(repro: Repro, output: Path | str, force: bool) -> Path:
    path = Path(output).expanduser().absolute()
    if path.exists() and path.samefile(repro.path):
        raise UsageError(f"-o: {output} is the original, which is never changed; name another file")
    if path.is_dir() or (path.exists() and not force):
        raise UsageError(f"-o: {output} exists; name another file" + ", or add --force" * path.is_file())
    return path


def body_of(repro: Repro) -> str:
    return _FIRST_LINES.sub("", _HEADER.sub("", repro.source, count=1)).strip("\n") + "\n"


def header_for(
    experiment: Experiment, environment: Environment, requirements: Iterable[str], destination: Path
) -> dict[str, Any]:
    """As a table, with each requirement pinned to the version that ran."""
    repro, setup, spec, wanted = experiment.repro, experiment.setup, experiment.spec, tuple(requirements)
    wanted = tuple(
        each for each in wanted if name_of(each) in environment.packages or name_of(each) not in spec.optional
    )
    names, application = set(map(name_of, wanted)), experiment.own_code.application

    def pinned(requirement: str) -> str:
        name, marker = name_of(requirement), "".join(requirement.partition(";")[1:])
        if url_of(requirement) or name == environment.replaced or name not in environment.packages:
            return redact(requirement)
        return retarget(wanted, name, f"=={public(environment.packages[name])}{marker}")

    preload = [os.path.relpath(repro.path.parent / name, destination.parent) for name in setup.preload]
    own = {
        "issue": repro.issue,
        "package": setup.package if setup.package in environment.packages else None,
        "platform": experiment.overrides.platform_of(repro),
        "no-deps": [name for name in spec.no_deps if name in names],
        "build": [name for name in spec.build if name in environment.packages],
        "preload": preload,
        "exclude-newer": setup.exclude_newer if not experiment.added else None,
        "deps": experiment.deps,
        "timeout": experiment.timeout,
        "memory": experiment.memory,
        "repeat": experiment.bug.repeats if experiment.bug.repeats > 1 else None,
        "args": experiment.arguments,
        "variables": dict(setup.variables),
        "checkout": application and {"name": application.name, "files": application.files},
        "signature": [each.table for each in experiment.bug.signatures],
    }
    return {
        "requires-python": python_range(minor_of(environment.python)),
        "dependencies": list(map(pinned, wanted)),
        "tool": {
            "uv": {"constraint-dependencies": spec.constraints} if spec.constraints else None,
            "reproof": {key: value for key, value in own.items() if value},
        },
    }
