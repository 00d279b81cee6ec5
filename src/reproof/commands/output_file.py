"""What `shrink` and `export` share: a new file, whose header holds all that it was run with."""

import importlib.util
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reproof.errors import UsageError
from reproof.repro.credentials import redact
from reproof.repro.environment import Environment
from reproof.repro.overrides import Overrides
from reproof.repro.values import Repro
from reproof.repro.requirements import name_of, public, retarget, url_of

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
    source = importlib.util.decode_source(repro.path.read_bytes())
    return _FIRST_LINES.sub("", _HEADER.sub("", source, count=1)).strip("\n") + "\n"


def header_for(
    repro: Repro, overrides: Overrides, environment: Environment, requirements: Iterable[str], destination: Path
) -> dict[str, Any]:
    """As a table, with each requirement pinned to the version that ran."""
    setup, spec, wanted = repro.setup(overrides.env), environment.spec, tuple(requirements)
    names, application = set(map(name_of, wanted)), overrides.application_of(repro)

    def pinned(requirement: str) -> str:
        name, marker = name_of(requirement), "".join(requirement.partition(";")[1:])
        if url_of(requirement) or name == environment.replaced or name not in environment.packages:
            return redact(requirement)
        return retarget(wanted, name, f"=={public(environment.packages[name])}{marker}")

    preload = [os.path.relpath(repro.path.parent / name, destination.parent) for name in setup.preload]
    own = {
        "issue": repro.issue,
        "package": setup.package if setup.package in environment.packages else None,
        "platform": overrides.platform_of(repro),
        "no-deps": [name for name in (spec or setup).no_deps if name in names],
        "build": [name for name in (spec or setup).build if name in environment.packages],
        "preload": preload,
        "exclude-newer": setup.exclude_newer if not overrides.requirements else None,
        "timeout": overrides.timeout or repro.timeout,
        "memory": overrides.memory or repro.memory,
        "repeat": overrides.repeat or repro.repeat,
        "variables": dict(setup.variables),
        "checkout": application and {"name": application.name, "files": application.files},
        "signature": [each._asdict() for each in overrides.signatures_of(repro)],
    }
    return {
        "requires-python": f"=={'.'.join(environment.python.split('.')[:2])}.*",
        "dependencies": list(map(pinned, wanted)),
        "tool": {"reproof": {key: value for key, value in own.items() if value}},
    }
