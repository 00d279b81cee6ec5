"""Puts a source tree in the place of a package: as a wheel built from it, or as its files."""

import os
import shutil
from pathlib import Path

from reproof.environments.cache.copies import Copy, scratch_folder
from reproof.environments.cache.store import digest
from reproof.environments.checkout import trees
from reproof.environments.context import Context
from reproof.environments.install.uv import executable, gist, run_uv, saved
from reproof.environments.python import interpreters
from reproof.errors import Untestable
from reproof.processes.tree import ProcessTree
from reproof.repro.credentials import redact


def wheel_of(tree: Path, python: str, context: Context) -> Path:
    """Built in a private copy, and kept for as long as the tree's files stay the same."""
    interpreter = interpreters.candidates(python, context.cache)[0]
    entry = context.cache.entry("wheels", digest(trees.fingerprint(tree, trees.files_in(tree)), interpreter.minor))

    def build() -> dict[str, str]:
        context.progress("building the checkout")
        with scratch_folder(context.cache) as folder:
            options = ["--python", interpreters.obtain(interpreter, context)[0], "--out-dir", entry.path]
            options += ["--no-index"] * context.sources.no_index
            run_uv(["build", "--wheel", *options, trees.copy_tree(tree, folder / "tree")], context)  # type: ignore[list-item]
        return {"wheel": next(entry.path.glob("*.whl")).name}

    return entry.path / str(entry.ensure(build, context.progress)["wheel"])


def lay_over(tree: Path, copy: Copy, package: str) -> None:
    """Swap the release's modules for the tree's. Its metadata stays, as the tree has none."""
    released = copy.files_of(package)
    found = _modules(tree, package, released)
    if any(map(trees.is_compiled, released)) and not any(map(trees.is_compiled, found)):
        raise Untestable(f"{package} has compiled code, and the checkout has none built; add --build-command")
    for path in released:
        copy.put(path, None)
    for path, source in found.items():
        copy.put(path, source.read_bytes())


def build_with(command: str, tree: Path, copy: Copy, package: str, context: Context) -> None:
    """Run the user's command in a copy of the tree. It may install, leave a wheel in dist/, or build in place."""
    released = copy.files_of(package)
    for path in released:
        copy.put(path, None)
    if record := copy.record_of(package):
        shutil.rmtree(record)
    with scratch_folder(context.cache) as folder:
        work = trees.copy_tree(tree, folder / "tree")
        for stale in work.glob("dist/*.whl"):
            stale.unlink()
        _run(command, work, copy, context)
        if copy.record_of(package):
            if any(
                str(work) in file.read_text("utf-8", "replace")
                for file in copy.site.glob("*")
                if file.suffix in (".pth", ".py")
            ):
                raise Untestable("the build command made an editable install, which ends with the build; leave out -e")
        elif wheels := list(work.glob("dist/*.whl")):
            install = ["pip", "install", "--no-deps", "--no-cache", "--python", copy.environment.executable, *wheels]
            run_uv(install, context)  # type: ignore[arg-type]
        else:
            for path, source in _modules(work, package, released).items():
                copy.put(path, source.read_bytes())


def _run(command: str, work: Path, copy: Copy, context: Context) -> None:
    context.progress("running the build command")
    folders = [str(copy.environment.executable.parent), os.environ.get("PATH", ""), str(Path(executable()).parent)]
    variables = (
        os.environ | context.sources.variables | {"PATH": os.pathsep.join(folders), "VIRTUAL_ENV": str(copy.root)}
    )
    output = bytearray()
    with ProcessTree(command, work, variables, output.extend) as process:
        process.wait()
    if process.returncode != 0:
        said = redact(output.decode(errors="replace"))
        raise Untestable(
            f"the build command failed with code {process.returncode}: {gist(said)}; {saved(said, context)}"
        )


def _modules(tree: Path, package: str, released: list[str]) -> dict[str, Path]:
    """The tree's files for the package, by their path inside a wheel."""
    tops = {path.partition("/")[0] for path in released} or {
        package.replace("-", "_"),
        package.replace("-", "_") + ".py",
    }
    for folder in (tree / name for name in trees.SOURCE_FOLDERS):
        found = {top: folder / top for top in tops if (folder / top).is_file()}
        found |= {f"{top}/{inner}": folder / top / inner for top in tops for inner in trees.walk(folder / top)}
        if any(path.endswith(".py") or trees.is_compiled(path) for path in found):
            return found
    wanted = min(tops, key=lambda top: ("." in top, top))
    raise Untestable(f"the checkout is not {package}: it has no {wanted} at its root or in src/")
