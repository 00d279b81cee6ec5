"""Libraries that a header wants loaded before Python starts. C source is compiled once, into the cache."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from reproof.environments.cache.store import digest
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.repro.values import Repro, Setup


def libraries(repro: Repro, setup: Setup, platform: str, context: Context) -> list[Path]:
    """The built libraries. Preloading is Linux's, and elsewhere there are none."""
    if platform != "linux":
        return []
    return [_library(repro, name, context) for name in setup.preload]


def compiler() -> list[str] | None:
    for command in (os.environ.get("CC", ""), "cc", "gcc", "clang"):
        if (words := shlex.split(command)) and shutil.which(words[0]):
            return words
    return None


def _library(repro: Repro, name: str, context: Context) -> Path:
    source = (repro.path.parent / name).resolve()
    if not source.is_file():
        raise UsageError(f"{repro.path}: preload: there is no file {name}; give a path from the repro's folder")
    if source.suffix != ".c":
        return source
    entry = context.cache.entry("libraries", digest(source.read_bytes()))
    library = entry.path / f"{entry.path.name}.so"

    def build() -> dict[str, str]:
        if (command := compiler()) is None:
            others = [f", or use --env {env}" for env, setup in repro.setups.items() if not setup.preload]
            raise Untestable(f"preloading {source.name} needs a C compiler; install gcc{''.join(others[:1])}")
        entry.path.mkdir()
        built = subprocess.run([*command, "-shared", "-fPIC", "-o", library, source], capture_output=True)
        if built.returncode != 0:
            raise Untestable(f"{source.name} does not compile: {built.stderr.decode(errors='replace').strip()[-300:]}")
        return {"source": source.name}

    entry.ensure(build, context.progress, sound=library.exists)
    return library
