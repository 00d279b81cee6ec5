"""Puts a source tree in the place of a package: as a wheel built from it, or as its files."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from uv import find_uv_bin

from reproof.environments.cache.copies import Copy, scratch_folder
from reproof.environments.cache.store import digest
from reproof.environments.checkout import trees
from reproof.environments.context import Context
from reproof.environments.install.uv import AllowedBuilds, run_uv, run_uv_with_builds, save_build_output
from reproof.environments.install.uv_messages import gist
from reproof.environments.python import interpreters
from reproof.errors import ReproofError, Untestable
from reproof.processes.tree import ProcessTree
from reproof.protocol.obstacles import Obstacle
from reproof.repro.credentials import redact

_TRIES = 3  # another command may remove a wheel just before we claim it


@contextlib.contextmanager
def wheel_of(tree: Path, python: str, context: Context) -> Iterator[Path]:
    """It is built in a private copy, reused while the tree's files stay the same, and kept while the block lasts."""
    interpreter = interpreters.candidates(python, context.cache)[0]
    entry = context.cache.entry("wheels", digest(trees.fingerprint(tree), interpreter.minor))

    def build() -> dict[str, str]:
        context.progress("building the checkout")
        executable, _ = interpreters.obtain(interpreter, context)
        with scratch_folder(context.cache) as folder:
            copy = trees.copy_tree(tree, folder / "tree")
            command: list[str | Path] = ["build", "--wheel", "--python", executable, "--out-dir", entry.path, copy]
            run_uv_with_builds(command, AllowedBuilds(tree=copy), context)
        return {"wheel": next(entry.path.glob("*.whl")).name}

    for _ in range(_TRIES):
        manifest = entry.ensure(build, context.progress)
        with entry.in_use() as is_present:
            if is_present:
                yield entry.path / manifest["wheel"]
                return
    raise ReproofError("the checkout's wheel keeps being removed; wait for `reproof cache prune` to end")


def lay_over(tree: Path, copy: Copy, package: str) -> None:
    """Swap the release's modules for the tree's. Its metadata stays, as the tree has none."""
    released = copy.files_of(package)
    modules = _modules(tree, package, released)
    if any(map(trees.is_compiled, released)) and not any(map(trees.is_compiled, modules)):
        raise Untestable(
            f"{package} has compiled code, and the checkout has none built; add --build-command", Obstacle.NEEDS_BUILD
        )
    for path in released:
        copy.put(path, None)
    for path, source in modules.items():
        copy.put(path, source.read_bytes())


def build_with(command: str, tree: Path, copy: Copy, package: str, context: Context) -> None:
    """Run the user's command in a copy of the tree. It may install, leave a wheel in dist/, or build in place."""
    released = copy.files_of(package)
    for path in released:
        copy.put(path, None)
    if metadata := copy.record_of(package):
        shutil.rmtree(metadata)
    with scratch_folder(context.cache) as folder:
        work = trees.copy_tree(tree, folder / "tree")
        for stale in work.glob("dist/*.whl"):
            stale.unlink()
        _run(command, work, copy, context)
        wheels = list(work.glob("dist/*.whl"))
        if copy.record_of(package):
            _refuse_editable_install(work, copy)
        elif wheels:
            python = copy.environment.executable
            run_uv(["pip", "install", "--no-deps", "--no-cache", "--python", python, *wheels], context)
        else:
            for path, source in _modules(work, package, released).items():
                copy.put(path, source.read_bytes())


def _run(command: str, work: Path, copy: Copy, context: Context) -> None:
    context.progress("running the build command")
    folders = [str(copy.environment.executable.parent), os.environ.get("PATH", ""), str(Path(find_uv_bin()).parent)]
    activated = {"PATH": os.pathsep.join(folders), "VIRTUAL_ENV": str(copy.root)}
    output = bytearray()
    with ProcessTree(command, work, os.environ | context.sources.variables | activated, output.extend) as process:
        process.wait()
    if process.returncode != 0:
        text = redact(output.decode(errors="replace"))
        where = save_build_output(text, context)
        raise Untestable(
            f"the build command failed with code {process.returncode}: {gist(text)}; {where}", Obstacle.BUILD_FAILED
        )


def _refuse_editable_install(work: Path, copy: Copy) -> None:
    for file in (*copy.site.glob("*.pth"), *copy.site.glob("*.py")):
        if str(work) in file.read_text("utf-8", "replace"):
            raise Untestable(
                "the build command made an editable install, which ends with the build; leave out -e",
                Obstacle.BUILD_FAILED,
            )


def _modules(tree: Path, package: str, released: list[str]) -> dict[str, Path]:
    """The tree's files for the package, by their path inside a wheel."""
    top_names = {path.partition("/")[0] for path in released}
    if not top_names:
        module = package.replace("-", "_")
        top_names = {module, f"{module}.py"}
    for source_folder in trees.SOURCE_FOLDERS:
        files = _files_under(tree / source_folder, top_names)
        if any(path.endswith(".py") or trees.is_compiled(path) for path in files):
            return files
    folders = [name for name in top_names if "." not in name]
    raise Untestable(
        f"the checkout is not {package}: it has no {min(folders or top_names)} at its root or in src/",
        Obstacle.BAD_CHECKOUT,
    )


def _files_under(folder: Path, top_names: set[str]) -> dict[str, Path]:
    files = {}
    for name in top_names:
        if (folder / name).is_file():
            files[name] = folder / name
        for inner in trees.walk(folder / name):
            files[f"{name}/{inner}"] = folder / name / inner
    return files
