"""Has uv run each build in isolation, while uv itself stays outside with the network and the user's credentials.

uv has no setting for that. But it runs every build with the Python that it is given, so it is given a stand-in.
"""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from reproof.environments.cache.copies import scratch_folder
from reproof.environments.cache.package_store import PackageStore
from reproof.environments.cache.store import Cache
from reproof.environments.index.settings_files import Table
from reproof.environments.install.uv_messages import NO_UV_BUILD

# It confines a build as a run is confined, which is the work of a higher layer. So it is started, and not imported.
_PROGRAM = "reproof.execution.confinement.stand_in"
# With these, uv would start the real Python after a stranger's files were put on its path.
_UNSAFE_SETTINGS = ("no-build-isolation", "no-build-isolation-package", "compile-bytecode")
_UNSAFE_VARIABLES = ("UV_NO_BUILD_ISOLATION", "UV_COMPILE_BYTECODE")


@contextlib.contextmanager
def with_stand_in(arguments: Sequence[str | Path], temporary: Path, cache: Cache) -> Iterator[list[str | Path]]:
    """uv's arguments, with a stand-in for the Python of `--python`. Its temporary files go in `temporary`."""
    position = arguments.index("--python") + 1
    with scratch_folder(cache) as folder:  # /tmp may be closed to programs
        stand_in = folder / "python"
        stand_in.write_text(_script(Path(arguments[position]), stand_in, temporary, cache), encoding="utf-8")
        stand_in.chmod(0o700)
        yield [*arguments[:position], stand_in, *arguments[position + 1 :]]


def settings_for(names: Sequence[str], settings: Table) -> Table:
    """uv's settings for isolated builds of these packages.

    uv files a wheel under the variables of its build. So no wheel of an isolated build is ever taken for an ordinary
    one, nor the reverse.
    """
    marks = {"extra-build-variables": {name: {"REPROOF_ISOLATED": "1"} for name in names}}
    general = {key: value for key, value in settings.items() if key not in _UNSAFE_SETTINGS}
    for_pip = {key: value for key, value in settings["pip"].items() if key not in _UNSAFE_SETTINGS}
    constraints = [*general.get("build-constraint-dependencies", []), NO_UV_BUILD]
    return general | marks | {"build-constraint-dependencies": constraints} | {"pip": for_pip | marks}


def safe_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """uv starts the stand-in in the package's source, where a relative entry would find the package's libraries."""
    safe = {name: value for name, value in variables.items() if name not in _UNSAFE_VARIABLES}
    if search_path := safe.pop("LD_LIBRARY_PATH", None):
        safe["LD_LIBRARY_PATH"] = _absolute_entries(search_path.split(os.pathsep))
    return safe


def _script(python: Path, stand_in: Path, temporary: Path, cache: Cache) -> str:
    variables = {
        "PYTHONPATH": _absolute_entries(sys.path),
        "REPROOF_WITHOUT": os.environ.get("REPROOF_WITHOUT", ""),
        "TMPDIR": str(temporary),
    }
    exports = shlex.join(f"{name}={value}" for name, value in variables.items())
    command = [sys.executable, "-P", "-m", _PROGRAM, python, stand_in, PackageStore(cache).path]
    return f'#!/bin/sh\nexport {exports}\nexec {shlex.join(map(str, command))} "$0" "$@"\n'


def _absolute_entries(entries: Sequence[str]) -> str:
    return os.pathsep.join(entry for entry in entries if Path(entry).is_absolute())
