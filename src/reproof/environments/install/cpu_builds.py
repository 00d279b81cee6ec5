"""Swaps the CUDA build of torch for a CPU build of the same release, which spares gigabytes.

The versions have been chosen on the default index by then, so PyTorch's index has no say in them, and neither have its
dates. uv knows that index's address, and is asked there only for the files of these very releases.
"""

import platform
import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import parse_wheel_filename

from reproof.environments.context import Context
from reproof.environments.index.pytorch import BUILT_TOGETHER
from reproof.environments.index.release import minor_number
from reproof.environments.index.wheel_tags import fits
from reproof.environments.install.resolution import Pins, Resolution, cuda_builds, versions
from reproof.environments.install.solver import NO_DATE, Query, Solver
from reproof.environments.install.uv import AllowedBuilds, run_uv_with_builds, write_requirements
from reproof.environments.install.uv_messages import NoSolution
from reproof.environments.python.platforms import platform_named
from reproof.errors import ReproofError, Untestable
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of, url_of, version_of

_LABEL = "+cpu"
_MAY_HAVE_CPU_BUILDS = ("torchao", "torchcodec")
_NEED_THE_CUDA_BUILD = ("vllm", "xformers", "flash-attn", "sglang", "fbgemm-gpu")  # they link to its libraries
# With these, a host that does not answer costs seconds, where uv's own settings would cost minutes.
_AT_ONCE = {"UV_HTTP_RETRIES": "0", "UV_HTTP_CONNECT_TIMEOUT": "3", "UV_HTTP_TIMEOUT": "8"}


def without_cpu_labels(spec: EnvironmentSpec) -> EnvironmentSpec:
    """The default index knows torch==2.1.0+cpu as torch==2.1.0."""

    def plain(requirement: str) -> str:
        if name_of(requirement) not in (*BUILT_TOGETHER, *_MAY_HAVE_CPU_BUILDS):
            return requirement
        version = version_of(requirement) or ""
        if not version.endswith(_LABEL):
            return requirement
        return requirement.replace("===", "==").replace(version, version.removesuffix(_LABEL))

    requirements = tuple(map(plain, spec.requirements))
    return replace(spec, requirements=requirements, constraints=tuple(map(plain, spec.constraints)))


def with_cpu_builds(plain: Resolution, spec: EnvironmentSpec, solver: Solver, context: Context) -> Resolution:
    """Where the CPU builds cannot be had, the resolution stays as it is, with a note."""
    if not _can_be_swapped(plain, spec):
        return plain
    needing_cuda = [name for name in _NEED_THE_CUDA_BUILD if name in plain.pins]
    if needing_cuda:
        return _staying(plain, f"{needing_cuda[0]} needs it", context)
    if not context.downloads.cpu_index_is_down:
        at_once = context.with_variables(_AT_ONCE)
        try:
            return _swapped(plain, spec, solver.within(at_once), at_once)
        except Untestable:
            releases = " with ".join(plain.pins[name] for name in BUILT_TOGETHER if name in plain.pins)
            return _staying(plain, f"PyTorch's index gave no CPU build of {releases} that fits", context)
        except ReproofError:
            if context.cancelled.is_set():
                raise
            context.downloads.cpu_index_is_down = True
    return _staying(plain, "PyTorch's index of CPU builds was out of reach; --refresh tries it again", context)


def _can_be_swapped(plain: Resolution, spec: EnvironmentSpec) -> bool:
    """Not where the user has named a file or a source build, nor with ===, which names the plain build."""
    together = [name for name in BUILT_TOGETHER if name in plain.pins]
    named_exactly = {name_of(requirement) for requirement in spec.requirements if "===" in requirement}
    if "torch" not in together or any(url_of(plain.pins[name]) for name in together):
        return False
    if not {*named_exactly, *plain.build}.isdisjoint(together):
        return False
    has_cuda_libraries = len(cuda_builds(plain.pins, spec)) > 1
    return has_cuda_libraries or platform.machine() == "x86_64"  # there, old releases carry CUDA inside


def _staying(plain: Resolution, reason: str, context: Context) -> Resolution:
    note = f"torch is the CUDA build, as {reason}"
    context.tell_once(note)
    return replace(plain, notes=(*plain.notes, note))


def _swapped(plain: Resolution, spec: EnvironmentSpec, solver: Solver, context: Context) -> Resolution:
    chosen = versions(plain.pins)
    names = [name for name in (*BUILT_TOGETHER, *_MAY_HAVE_CPU_BUILDS) if name in chosen and name not in plain.build]
    pins = {name: f"{name}=={chosen[name]}{_LABEL}" for name in names}
    try:
        files = _files_of(pins, plain.interpreter.minor, solver, context)
    except NoSolution:
        if pins.keys() <= set(BUILT_TOGETHER):
            raise
        pins = {name: pin for name, pin in pins.items() if name in BUILT_TOGETHER}
        files = _files_of(pins, plain.interpreter.minor, solver, context)

    # Resolving once more drops CUDA's libraries, unless something else needs them.
    by_file = [f"{name} @ {url}" for name, url in files.items()]
    lighter = solver.solve(Query([*spec.requirements, *spec.tools, *by_file], constraints=chosen))
    build = tuple(name for name in solver.builds.names if name in lighter)
    return replace(plain, pins=lighter | pins, build=tuple(sorted(build)), files=files)


def _files_of(pins: Pins, python: str, solver: Solver, context: Context) -> dict[str, str]:
    """The URL of each pin's wheel on PyTorch's CPU index. Raises `NoSolution`."""
    context.progress("looking for a CPU build of torch")
    with tempfile.TemporaryDirectory(prefix="reproof-") as folder:
        wanted = write_requirements(Path(folder, "wanted.in"), list(pins.values()))
        output = Path(folder, "pylock.toml")
        arguments: list[str | Path] = ["pip", "compile", wanted, "-o", output, "--no-deps", "--torch-backend=cpu"]
        arguments += [f"--exclude-newer-package={name}={NO_DATE}" for name in pins]
        run_uv_with_builds([*arguments, *solver.python_options()], AllowedBuilds(), context)
        packages = tomllib.loads(output.read_text("utf-8"))["packages"]

    files = {}
    for package in packages:
        for wheel in package.get("wheels", []):
            *_, tags = parse_wheel_filename(unquote(wheel["url"].rpartition("/")[2]))
            if fits(tags, minor_number(python), platform_named(None).wheel_tags() | {"any"}):
                checksum = wheel.get("hashes", {}).get("sha256")
                files[package["name"]] = f"{wheel['url']}#sha256={checksum}" if checksum else wheel["url"]
    if files.keys() != pins.keys():
        raise NoSolution("no wheel fits this platform")
    return files
