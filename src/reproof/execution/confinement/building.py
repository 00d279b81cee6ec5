"""Runs one step of a source build in isolation. It can change only a copy of its source, and its answer to uv."""

import ast
import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reproof.environments.checkout import trees
from reproof.environments.install.uv_messages import ISOLATED_BUILD
from reproof.execution.confinement import hindrances
from reproof.execution.confinement.access import Access, Isolation, Lessons
from reproof.execution.confinement.folders import new_workspace
from reproof.execution.confinement.isolated_view import IsolatedView
from reproof.execution.confinement.readable import installed_paths
from reproof.execution.confinement.view import KEEPERS_RECORD, View
from reproof.execution.variables import FIXED, for_a_stranger, for_one_repeat, put_first
from reproof.processes.host import this_host
from reproof.processes.tree import ProcessTree
from reproof.protocol import codec
from reproof.protocol.confinement import HOME_FOLDER, Attempt, Incident
from reproof.repro.environment import Environment
from reproof.verdict.observation import Observation

_PATH_IN_SCRIPT = re.compile(r'b"/(?:[^"\\\n]|\\.)*"')
_PLAIN_NAME = re.compile(rb"(\w[\w.+!-]*)?")


@dataclass(frozen=True)
class Hook:
    """One call that uv makes of a build backend, such as `build_wheel`."""

    environment: Path  # which uv has made for this build alone
    source: Path
    arguments: tuple[str, ...]  # for Python: a script that calls the backend, and writes its answer to a file


def run_isolated(hook: Hook, python: Path, store: Path, copies: Path) -> int:
    """Gives the exit code. `store` is uv's cache, and `copies` is a folder that lasts for the whole build."""
    copy = copies / f"source{hook.environment.name}"
    folder = _copy_source(hook.source, store, copy)
    outputs = _outputs_of(hook)
    with _real_python_in(hook.environment, python) as environment:
        isolation = Isolation(readable=(hook.environment, environment.executable, *installed_paths(environment)))
        access = Access(folder=folder, private=(), allowed=(copy, *outputs), isolation=isolation)
        returncode = _run(environment, hook.arguments, access)
    if returncode == 0 and not all(map(_is_plain, outputs)):
        _pass_on(f"{ISOLATED_BUILD}, and its result points to a file that is not its own\n".encode())
        return 1
    return returncode


def _copy_source(source: Path, store: Path, copy: Path) -> Path:
    """Gives the folder to build in. A later build that is not isolated must find the source as it came."""
    if source.is_relative_to(store):
        top = _top_of_download(source, store)
        if not copy.exists():
            shutil.copytree(top, copy, symlinks=True)
        return copy / source.relative_to(top)
    if not copy.exists():
        trees.copy_tree(source, copy)
    return copy


def _top_of_download(source: Path, store: Path) -> Path:
    """The package may be in a subdirectory of a clone, or of an archive, which uv unpacks as `src`."""
    for folder in (*reversed(source.parents), source):
        if store in folder.parents and (folder.name == "src" or (folder / ".git").is_dir()):
            return folder
    return source


def _outputs_of(hook: Hook) -> list[Path]:
    """The file for the backend's answer, and the new folder for its wheel or its metadata.

    The package's author has a say in the script, so nothing counts that could hold another package's files.
    """
    outputs = []
    for literal in _PATH_IN_SCRIPT.findall(hook.arguments[-1]):
        path = Path(os.fsdecode(ast.literal_eval(literal))).resolve()
        if path.parent == hook.environment and path.suffix == ".txt":
            _write_anew(path, "")
            outputs.append(path)
        elif path.parent in (hook.environment, hook.environment.parent) and path.is_dir() and not any(path.iterdir()):
            outputs.append(path)
    return outputs


def _is_plain(output: Path) -> bool:
    """uv moves the file that an answer names and follows links, and it does so with all the user's rights."""
    if output.is_dir():
        return all(not path.is_symlink() and (path.is_file() or path.is_dir()) for path in output.rglob("*"))
    is_a_list_of_requirements = output.name.startswith("get_requires")
    return is_a_list_of_requirements or bool(_PLAIN_NAME.fullmatch(output.read_bytes().strip()))


@contextlib.contextmanager
def _real_python_in(root: Path, python: Path) -> Iterator[Environment]:
    """While uv waits for the hook, the environment is an ordinary one, so that the build can start its tools."""
    executable = root / "bin/python"
    stand_in = executable.readlink()
    _write_anew(root / "pyvenv.cfg", f"home = {python.parent}\ninclude-system-site-packages = false\n")
    executable.unlink()
    executable.symlink_to(python)
    try:
        yield Environment(executable, "", {})
    finally:
        executable.unlink()
        executable.symlink_to(stand_in)


def _write_anew(path: Path, text: str) -> None:
    """A requirement of the build may have put a file there, which is a hard link into uv's cache."""
    path.unlink(missing_ok=True)
    path.write_text(text, encoding="utf-8")


def _run(environment: Environment, arguments: Sequence[str], access: Access) -> int:
    with new_workspace() as workspace:
        view = IsolatedView(access, workspace, this_host(for_isolation=True), Lessons())
        record = workspace.control / KEEPERS_RECORD
        record.touch()
        home = workspace.scratch / HOME_FOLDER
        home.mkdir()
        view.temporary.mkdir()
        variables = for_one_repeat(_variables(environment), home, view.temporary, repeat=0)
        command = [str(environment.executable), *arguments]
        with ProcessTree(command, access.folder, variables, _pass_on, view.confinement()) as tree:
            tree.wait()
        if tree.returncode:
            lack = _what_it_lacked(record, view)
            _pass_on(f"{ISOLATED_BUILD}, {lack}; if you trust it, add --no-isolated\n".encode())
        return tree.returncode


def _variables(environment: Environment) -> dict[str, str]:
    variables = for_a_stranger() | FIXED | {"VIRTUAL_ENV": str(environment.root), "PYTHONDONTWRITEBYTECODE": "1"}
    put_first(variables, "PATH", [environment.executable.parent])
    return variables


def _pass_on(output: bytes) -> None:
    sys.stderr.buffer.write(output)
    sys.stderr.buffer.flush()


def _what_it_lacked(record: Path, view: View) -> str:
    incidents = [codec.read(line, Incident) for line in record.read_text().splitlines()]
    mattering = hindrances.that_matter(incidents, view, Observation(), b"")
    refusals = [incident for incident in mattering if incident.attempt not in (Attempt.UNKNOWN, Attempt.INTERRUPTED)]
    if not refusals:
        return "with no network and none of your files or variables"
    return f"and {hindrances.need_of(refusals[-1], view)}"
