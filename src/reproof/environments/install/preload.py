"""Libraries that a header wants loaded before Python starts. C source is compiled once, into the cache."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from reproof.environments.cache.store import digest
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.protocol.obstacles import Obstacle
from reproof.repro.values import Repro, Setup


def libraries(repro: Repro, setup: Setup, platform: str, context: Context) -> list[Path]:
    """The built libraries. Preloading is Linux's, and elsewhere there are none."""
    if platform != "linux":
        return []
    return [_library(repro, name, context) for name in setup.preload]


def compiler() -> list[str] | None:
    for command in (os.environ.get("CC", ""), "cc", "gcc", "clang"):
        words = shlex.split(command)
        if words and shutil.which(words[0]):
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
        command = compiler()
        if command is None:
            raise Untestable(_without_compiler(repro, source), Obstacle.MISSING_TOOL)
        entry.path.mkdir()
        compiled = subprocess.run([*command, "-shared", "-fPIC", "-o", library, source], capture_output=True)
        if compiled.returncode != 0:
            errors = compiled.stderr.decode(errors="replace").strip()
            raise Untestable(f"{source.name} does not compile: {errors[-300:]}", Obstacle.BUILD_FAILED)
        return {"source": source.name}

    entry.ensure(build, context.progress, sound=library.exists)
    return library


def _without_compiler(repro: Repro, source: Path) -> str:
    reason = f"preloading {source.name} needs a C compiler; install gcc"
    for env, setup in repro.setups.items():
        if not setup.preload:
            return f"{reason}, or use --env {env}"
    return reason
