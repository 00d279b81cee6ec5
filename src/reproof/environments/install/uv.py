"""Runs uv. Every call that may run a package's build code goes through `run_uv_with_builds`."""

import contextlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from reproof.environments.cache.package_store import PackageStore
from reproof.environments.cache.store import digest, write_atomically
from reproof.environments.context import Context
from reproof.environments.install import isolated_builds, uv_messages
from reproof.environments.install.uv_messages import BuildFailed
from reproof.environments.install.uv_settings import variables_for_uv
from reproof.errors import ReproofError, Untestable
from reproof.processes.host import this_host
from reproof.processes.tree import ProcessTree
from reproof.protocol.obstacles import Obstacle
from reproof.repro.credentials import redact
from reproof.repro.requirements import has_variable, name_of

__all__ = ["AllowedBuilds", "BuildFailed", "run_uv", "run_uv_with_builds", "save_build_output", "write_requirements"]

Arguments = Sequence[str | Path]


@dataclass(frozen=True)
class AllowedBuilds:
    """Whose build code one call of uv may run. Every other package must come as a wheel."""

    asked: tuple[str, ...] = ()  # named by --build, or by the header's `build`
    pure: tuple[str, ...] = ()  # pure-Python packages with no wheel, which are built unasked
    tree: Path | None = None  # a private copy of the user's checkout, for `uv build`
    isolated: bool | None = None  # True where a stranger chose the packages, False after --no-isolated

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.asked, *self.pure)

    def to_isolate(self) -> tuple[str, ...]:
        """All the names or none. Raises `Untestable` where they must be isolated, and this host cannot do that."""
        is_trusted = bool(self.asked) if self.isolated is None else not self.isolated
        if is_trusted or not self.names:
            return ()
        if this_host(for_isolation=True).can_isolate:
            return self.names
        if self.isolated:
            raise Untestable(
                f"{self.names[0]} must be built from source in isolation, which needs Linux with Landlock or"
                " namespaces; if you trust it, add --no-isolated",
                Obstacle.CANNOT_ISOLATE,
            )
        return ()


def run_uv(arguments: Arguments, context: Context) -> str:
    """For a command that builds nothing, such as `uv venv`. Gives all that uv printed."""
    return _run(arguments, AllowedBuilds(), context)


def run_uv_with_builds(arguments: Arguments, builds: AllowedBuilds, context: Context) -> str:
    """For `uv pip compile`, `uv pip install` and `uv build`. Resolving builds too, to learn a package's needs."""
    options = []
    if builds.tree is None:
        options += ["--only-binary", ":all:"]
        options += [f"--no-binary={name}" for name in builds.names]
    if context.sources.no_index:
        options.append("--no-index")
    return _run([*arguments, *options], builds, context)


def write_requirements(path: Path, requirements: Sequence[str]) -> Path:
    """Every requirement reaches uv through this, so none can have uv expand a variable, whatever its route."""
    for requirement in requirements:
        if has_variable(requirement):
            raise Untestable(
                f"the requirement for {name_of(requirement)} has a ${{VARIABLE}}, which is never expanded",
                Obstacle.CANNOT_INSTALL,
            )
    path.write_text("".join(f"{requirement}\n" for requirement in requirements), encoding="utf-8")
    return path


def save_build_output(output: str, context: Context) -> str:
    """Keep a failed build's output, and say where it is."""
    path = context.cache.folder("logs") / f"build-{digest(output)}.log"
    write_atomically(path, redact(output))
    return f"all the output is in {path.name}, in the cache's logs"


def _run(arguments: Arguments, builds: AllowedBuilds, context: Context) -> str:
    store = PackageStore(context.cache)
    isolated = builds.to_isolate()
    # A compiler needs the user's variables, such as CUDA_HOME. A build that nobody asked for gets none.
    with_users_variables = bool(builds.asked or builds.tree) and not isolated
    with contextlib.ExitStack() as stack:
        stack.enter_context(store.claimed(builds=bool(builds.names or builds.tree)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reproof-")))
        if isolated:
            arguments = stack.enter_context(isolated_builds.with_stand_in(arguments, folder, context.cache))
        command = [find_uv_bin(), *arguments, "--color", "never", "--no-python-downloads"]
        variables = variables_for_uv(context.sources, folder, with_users_variables, isolated)
        variables |= {"UV_CACHE_DIR": str(store.path), "UV_LINK_MODE": "hardlink", "UV_NO_WRAP": "1"}
        output, returncode = _follow_past_removals(command, variables, store, context)
    if returncode == 0:
        return output
    error = uv_messages.classify(output, returncode)
    if isinstance(error, BuildFailed) and len(output) > uv_messages.LONGEST:
        raise BuildFailed(f"{error}; {save_build_output(output, context)}")
    raise error


def _follow_past_removals(
    command: Arguments, variables: dict[str, str], store: PackageStore, context: Context
) -> tuple[str, int]:
    """Run uv again if it failed over a wheel that another command removed meanwhile. uv then downloads it anew.

    A claim cannot prevent that, since nobody knows beforehand which tools a build will ask for.
    """
    while True:
        wheels = store.wheels()
        output, returncode = _follow(command, variables, context)
        lost_a_wheel = returncode != 0 and any(wheel.name in output and not wheel.exists() for wheel in wheels)
        if not lost_a_wheel:
            return output, returncode


def _follow(command: Arguments, variables: dict[str, str], context: Context) -> tuple[str, int]:
    """Run the command, and show its slow steps. Gives its output and its exit code."""
    output = bytearray()

    def take(chunk: bytes) -> None:
        line_start = output.rfind(b"\n") + 1
        output.extend(chunk)
        whole_lines = output[line_start:].decode(errors="replace").split("\n")[:-1]
        for line in whole_lines:
            if step := uv_messages.step_in(line):
                context.progress(step)

    with ProcessTree(command, Path.cwd(), variables, take) as process:
        while not process.wait(0.02):
            if context.cancelled.is_set():
                raise ReproofError("the install was called off")
    return output.decode(errors="replace"), process.returncode
