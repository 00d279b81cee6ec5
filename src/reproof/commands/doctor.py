"""What this machine can run."""

import importlib.metadata
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from reproof.environments.context import Context
from reproof.environments.index import listing
from reproof.environments.index.sources import Sources
from reproof.environments.install import preload
from reproof.environments.python import interpreters
from reproof.errors import IndexUnreachable
from reproof.execution.process import default_memory
from reproof.guest import cuda
from reproof.processes.host import HostKind, this_host
from reproof.repro.credentials import redact
from reproof.repro.redaction.secrets import Secrets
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
    confinement: HostKind
    can_isolate: bool
    confinement_weakness: str | None
    wine: str | None = None


def doctor() -> Diagnosis:
    """People paste the answer into issues, so it holds no secret."""
    context = Context.default()
    sources = context.sources
    indexes = () if sources.no_index else (sources.index or "default", *sources.extra_indexes)
    secrets = Secrets()
    secrets.collect_from_index(" ".join([*indexes, *sources.find_links]))

    def public(address: str) -> str:
        return secrets.hide(redact(address, keep_path=True))

    pythons = sorted(interpreters.installed(context.cache), key=lambda python: Version(python.version))
    paths = {python.version: python.path for python in pythons if python.path}
    problem = _index_problem(sources)
    compiler = preload.compiler()
    return Diagnosis(
        platform=HOST,
        machine=" ".join(filter(None, [platform.machine(), *platform.libc_ver()])),
        reproof=importlib.metadata.version("reproof"),
        uv=importlib.metadata.version("uv"),
        pythons=paths,
        compiler=" ".join(compiler) if compiler else None,
        cuda=tuple(cuda.cards()),
        indexes=tuple(map(public, indexes)),
        find_links=tuple(map(public, sources.find_links)),
        index_problem=problem and secrets.hide(problem),
        cache=context.cache.root,
        free_bytes=_free_bytes(context.cache.root),
        memory_limit=default_memory(),
        confinement=this_host().kind,
        can_isolate=this_host(for_isolation=True).can_isolate,
        confinement_weakness=this_host().weakness,
        wine=shutil.which("wine") or shutil.which("wine64"),
    )


def _index_problem(sources: Sources) -> str | None:
    try:
        listing.files_of("pytest", sources)
    except IndexUnreachable as error:
        return str(error)
    return None


def _free_bytes(folder: Path) -> int:
    """On the disk where the folder is, or will be."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(existing).free
