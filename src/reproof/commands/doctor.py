"""What this machine can run."""

import importlib.metadata
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from reproof.environments.context import Context
from reproof.environments.index import listing
from reproof.environments.install import preload
from reproof.environments.python import interpreters
from reproof.errors import IndexUnreachable
from reproof.execution.process import default_memory
from reproof.guest import cuda
from reproof.repro.credentials import redact
from reproof.repro.values import HOST


@dataclass(frozen=True)
class Diagnosis:
    platform: str
    machine: str
    reproof: str
    uv: str
    pythons: dict[str, Path]
    compiler: str | None
    cuda: tuple[str, ...]
    indexes: tuple[str, ...]
    find_links: tuple[str, ...]
    index_problem: str | None
    cache: Path
    free_bytes: int
    memory_limit: float
    wine: str | None = None


def doctor() -> Diagnosis:
    context = Context.default()
    sources, cache = context.sources, context.cache.root
    found = sorted(interpreters.installed(context.cache), key=lambda each: Version(each.version))
    try:
        listing.files_of("pytest", sources)
        problem = None
    except IndexUnreachable as error:
        problem = str(error)
    return Diagnosis(
        platform=HOST,
        machine=" ".join(filter(None, [platform.machine(), *platform.libc_ver()])),
        reproof=importlib.metadata.version("reproof"),
        uv=importlib.metadata.version("uv"),
        pythons={each.version: each.path for each in found if each.path},
        compiler=" ".join(preload.compiler() or []) or None,
        cuda=tuple(cuda.cards()),
        indexes=() if sources.no_index else tuple(map(redact, (sources.index or "default", *sources.extra_indexes))),
        find_links=tuple(map(redact, sources.find_links)),
        index_problem=problem,
        cache=cache,
        free_bytes=shutil.disk_usage(next(folder for folder in (cache, *cache.parents) if folder.exists())).free,
        memory_limit=default_memory(),
        wine=shutil.which("wine") or shutil.which("wine64"),
    )
