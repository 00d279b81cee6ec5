"""Stands in for the Python of a source build, and runs the build's backend in isolation.

uv starts it in two ways: by its own path, to ask about the Python, and as the `python` of a build's environment.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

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
from reproof.protocol.confinement import Incident
from reproof.repro.environment import Environment
from reproof.verdict.observation import Observation


def main() -> None:
    python, store, started_as, *arguments = sys.argv[1:]
    if Path(started_as).is_symlink():
        sys.exit(_run_the_backend(Path(python), Path(store).resolve(), Path(started_as), arguments))
    answer = subprocess.run([python, *arguments], stdout=subprocess.PIPE, check=True)
    facts = json.loads(answer.stdout)
    # uv links each new environment's `python` to the base executable. For a standalone build it would look further.
    print(json.dumps(facts | {"sys_base_executable": started_as, "standalone": False}))


def _run_the_backend(python: Path, store: Path, stand_in: Path, arguments: list[str]) -> int:
    environment = _made_usable(stand_in.parents[1].resolve(), python.resolve())
    source = Path.cwd()
    # uv unpacks a package's source in its cache. A folder of the user's, which a list may name, is not to be changed.
    is_unpacked = source.is_relative_to(store)
    outputs = _outputs_named_in(" ".join(arguments), store, environment.root)
    readable = (environment.root, environment.executable, stand_in.resolve(), *installed_paths(environment))
    access = Access(
        folder=source,
        private=(source,),
        allowed=(source, *outputs) if is_unpacked else outputs,
        isolation=Isolation(trees=() if is_unpacked else (source,), readable=readable),
    )
    with new_workspace() as workspace:
        view = IsolatedView(access, workspace, this_host(for_isolation=True), Lessons())
        record = workspace.control / KEEPERS_RECORD
        record.touch()
        command = [str(environment.executable), *arguments]
        variables = _variables(environment, workspace.scratch)
        with ProcessTree(command, view.inside(source), variables, _pass_on, view.confinement()) as tree:
            tree.wait()
        if tree.returncode:
            _say_what_was_refused(record, view)
        return tree.returncode


def _made_usable(root: Path, python: Path) -> Environment:
    """uv made the environment for the stand-in. It gets the real Python as well."""
    executable = root / "bin/real-python"
    if not executable.is_symlink():
        executable.symlink_to(python)
        settings = root / "pyvenv.cfg"
        settings.write_text(re.sub(r"(?m)^home = .*", lambda _: f"home = {python.parent}", settings.read_text()))
    return Environment(executable, "", {})


def _outputs_named_in(script: str, store: Path, environment: Path) -> tuple[Path, ...]:
    """The files for the backend's answers, and the new folder for its wheel or its metadata.

    The package's author has a say in the script, so nothing counts that holds another package's files.
    """
    outputs = []
    for path in (Path(text).resolve() for text in re.findall(r'"(/[^"]*)"', script)):
        if path.parent == environment and path.suffix == ".txt":
            path.touch()
            outputs.append(path)
        elif path.is_relative_to(store) and path.is_dir() and not any(path.iterdir()):
            outputs.append(path)
    return tuple(outputs)


def _variables(environment: Environment, scratch: Path) -> dict[str, str]:
    variables = for_a_stranger() | FIXED | {"VIRTUAL_ENV": str(environment.root), "REPROOF_INSIDE_BUILD": "1"}
    put_first(variables, "PATH", [environment.executable.parent])
    return for_one_repeat(variables, scratch, scratch, repeat=0)


def _pass_on(output: bytes) -> None:
    os.write(2, output)


def _say_what_was_refused(record: Path, view: View) -> None:
    incidents = [codec.read(line, Incident) for line in record.read_text().splitlines()]
    for incident in hindrances.that_matter(incidents, view, Observation(), b"")[-1:]:
        need = hindrances.need_of(incident, view)
        _pass_on(f"the build is isolated, and {need}; if you trust the package, add --no-isolated\n".encode())
