"""A repro's lock file: the exact version of every package, for each environment."""

import re
import tomllib
from dataclasses import asdict, dataclass

from reproof.errors import UsageError
from reproof.repro.requirements import name_of, normalise
from reproof.repro.values import Repro

FORMAT = 1
_VERSION = re.compile(r"[0-9][A-Za-z0-9.!+_-]*")


@dataclass(frozen=True)
class Lock:
    python: str  # X.Y
    inputs: tuple[str, ...]  # what was asked for, to tell when the lock is out of date
    packages: dict[str, str]


def inputs_of(repro: Repro, env: str) -> tuple[str, ...]:
    setup = repro.setup(env)
    inputs = [*setup.dependencies, *(f"no-deps: {name}" for name in setup.no_deps)]
    inputs += [f"python: {setup.requires_python}"] if setup.requires_python else []
    inputs += [f"exclude-newer: {setup.exclude_newer}"] if setup.exclude_newer else []
    inputs += [f"checkout: {each}" for each in setup.checkout.dependencies] if setup.checkout else []
    inputs += [f"constraint: {each}" for each in setup.constraints]
    inputs += [f"platform: {setup.platform}"] if setup.platform else []
    inputs += [f"deps: {setup.deps}"] if setup.deps else []
    inputs += [f"tool: {name_of(tool)}" for tool in repro.outline.tools]
    return tuple(sorted(inputs))


def read_locks(repro: Repro) -> dict[str, Lock]:
    """By environment; empty where the repro has no lock."""
    path = repro.lock_path
    if not path.is_file():
        return {}
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if data["format"] > FORMAT:
            raise UsageError(f"{path}: format: {data['format']} is from a later Reproof; upgrade Reproof")
        return {env: _lock(**table) for env, table in data["envs"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: is not a valid lock ({error}); delete it and run `reproof lock`") from None


def render_locks(locks: dict[str, Lock]) -> str:
    import tomli_w

    envs = {env: asdict(lock) | {"packages": dict(sorted(lock.packages.items()))} for env, lock in locks.items()}
    return "# Written by `reproof lock`.\n" + tomli_w.dumps({"format": FORMAT, "envs": envs})


def _lock(python: str, inputs: list[str], packages: dict[str, str]) -> Lock:
    for name, version in [("python", python), *packages.items()]:
        if not (_VERSION.fullmatch(version) and re.fullmatch(r"[A-Za-z0-9][\w.-]*", name)):
            raise ValueError(f"{name} = {version!r}")
    return Lock(python, tuple(inputs), {normalise(name): version for name, version in packages.items()})
