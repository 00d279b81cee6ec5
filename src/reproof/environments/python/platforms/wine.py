"""Windows CPython and Windows wheels, under the system's Wine."""

import contextlib
import functools
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from reproof.environments.cache.copies import link_or_copy, scratch_folder
from reproof.environments.cache.store import MANIFEST, digest
from reproof.environments.context import Context
from reproof.errors import ReproofError, Untestable
from reproof.processes.tree import ProcessTree
from reproof.protocol.obstacles import Obstacle

_USER = "reproof"
_SETTINGS = {
    "USER": _USER,
    "WINEDEBUG": "-all",
    # No prompts to install Mono or Gecko, no desktop entries, no debugger that waits after a crash. The C runtime is
    # Microsoft's own, from conda-forge: Wine's lacks functions that numpy calls. No WMI: from Python 3.12 on,
    # `platform` sends a query that aborts the process in Wine 8, and does without where the service is missing.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe,wbemprox=d;ucrtbase=n,b",
}
_SERVER_LIMIT = 600  # seconds for making the prefix, which takes about ten


class Wine:
    name = "windows"
    conda_subdir = "win-64"
    uv_target: tuple[str, ...] = ("--python-platform", "windows")

    def prepare(self, context: Context) -> str | None:
        _template(context)
        return "Wine " + _version(_program()).split()[0].removeprefix("wine-")

    def wheel_tags(self) -> frozenset[str]:
        return frozenset(["win_amd64"])

    def python_in(self, root: Path) -> Path:
        return root / "python.exe"

    def create(self, python: Path, version: str, root: Path, context: Context) -> tuple[Path, list[str | Path]]:
        """A whole Python, made of hard links: uv cannot run a Windows one to make a virtual environment of it."""
        unused = shutil.ignore_patterns(MANIFEST, "conda-meta", "include", "*.pdb", "site-packages")
        shutil.copytree(python.parent, root, ignore=unused, copy_function=link_or_copy)
        site = root / "Lib/site-packages"
        site.mkdir()
        return site, ["--python", sys.executable, "--python-version", version, *self.uv_target, "--target", site]

    def finish(self, root: Path) -> None:
        """The programs of Windows wheels are never run."""

    def command(
        self, python: Path, variables: Mapping[str, str], scratch: Path, context: Context
    ) -> tuple[list[str | Path], Mapping[str, str]]:
        """Each process gets a prefix, and so a Wine server, of its own, which can end with it and harm no other."""
        prefix = scratch / "wine"
        _make_prefix(prefix, _template(context))
        paths = {
            "WINEPREFIX": str(prefix),
            "WINEPATH": ";".join(map(self.inside, [python.parent, python.parent / "Library/bin"])),
            "PYTHONPATH": ";".join(map(self.inside, variables.get("PYTHONPATH", "").split(os.pathsep))),
        }
        return [*_fixed_addresses(), _program(), python], {**variables, **_SETTINGS, **paths}

    def inside(self, path: str | Path) -> str:
        drive = "Z:" if Path(path).is_absolute() else ""
        return drive + str(path).replace("/", "\\")

    def outside(self, path: str) -> str:
        if path[:2].upper() != "Z:":
            return path
        return _as_on_disk(path[2:].replace("\\", "/"))


def server_folders() -> list[Path]:
    """Where a Wine server insists on keeping its socket and its lock: Wine's own place, and Debian's."""
    folders = []
    for folder in (Path(f"/tmp/.wine-{os.getuid()}"), Path(f"/run/user/{os.getuid()}/wine")):
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            if not folder.is_symlink():
                folders.append(folder.resolve())
    return folders


def _make_prefix(prefix: Path, template: Path) -> None:
    for folder in ("Temp", "AppData/Local/Temp", "AppData/Roaming"):
        (prefix / "drive_c/users" / _USER / folder).mkdir(parents=True)
    for file in (*template.glob("*.reg"), template / ".update-timestamp"):
        shutil.copy(file, prefix)
    (prefix / "drive_c/windows").symlink_to(template / "drive_c/windows")
    (prefix / "dosdevices").mkdir()
    (prefix / "dosdevices/c:").symlink_to("../drive_c")
    (prefix / "dosdevices/z:").symlink_to("/")


@functools.cache
def _as_on_disk(path: str) -> str:
    """Windows ignores letter case, and Python there says lib for Lib."""
    if Path(path).exists():
        return path
    folder = Path(_as_on_disk(str(Path(path).parent)))
    with contextlib.suppress(OSError):
        for entry in folder.iterdir():
            if entry.name.lower() == Path(path).name.lower():
                return str(entry)
    return path


def _program() -> str:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise Untestable("Windows builds run only on Windows, or under Wine on x86-64 Linux", Obstacle.WRONG_PLATFORM)
    program = shutil.which("wine") or shutil.which("wine64")
    if not program:
        raise Untestable(
            "Windows builds need Wine here; install it with `apt-get install wine wine64`", Obstacle.MISSING_TOOL
        )
    return program


@functools.cache
def _fixed_addresses() -> list[str]:
    """What to start Wine with, so that no process of it gets its heap at a random address.

    Without its preloader, which Debian packs apart, one in a few thousand gets it where Windows keeps its shared data,
    and dies as it starts. A container may forbid the setting.
    """
    setarch = shutil.which("setarch")
    if not setarch:
        return []
    command = [setarch, platform.machine(), "--addr-no-randomize"]
    trial = subprocess.run([*command, "/bin/true"], capture_output=True)
    return command if trial.returncode == 0 else []


@functools.cache
def _version(program: str) -> str:
    # Without HOME, Wine crashes for a user whom the system does not list, as under `docker run --user`.
    variables = {"PATH": os.environ.get("PATH", ""), "HOME": os.devnull, **_SETTINGS}
    answer = subprocess.run([program, "--version"], env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    if not answer.stdout.startswith(b"wine-"):
        raise Untestable(
            f"{program} does not run; install it with `apt-get install wine wine64`", Obstacle.MISSING_TOOL
        )
    return answer.stdout.decode(errors="replace").strip()


def _template(context: Context) -> Path:
    """The prefix that the others borrow from."""
    program = _program()
    entry = context.cache.entry("wine", digest(program, _version(program)))

    def boot() -> dict[str, str]:
        context.progress("setting up Wine")
        with scratch_folder(context.cache) as home:
            _boot(program, entry.path, home)
        return {"wine": _version(program)}

    entry.ensure(boot, context.progress)
    return entry.path


def _boot(program: str, prefix: Path, home: Path) -> None:
    folders = {"WINEPREFIX": str(prefix), "HOME": str(home), "TMPDIR": str(home)}
    variables = {"PATH": os.environ.get("PATH", ""), "LANG": "C.UTF-8", **_SETTINGS, **folders}
    # The server writes the registry as it ends. Wine 8 passes for Windows 7, which recent wheels refuse.
    script = '"$0" wineboot --init && "$0" winecfg -v win10 && "$1" --wait'
    server = shutil.which("wineserver", path=Path(program).parent) or "wineserver"
    command = [*_fixed_addresses(), "/bin/sh", "-c", script, program, server]
    output = bytearray()
    with ProcessTree(command, home, variables, output.extend) as tree:
        tree.wait(_SERVER_LIMIT)
    if tree.returncode != 0 or not (prefix / "system.reg").exists():
        last_line = output.decode(errors="replace").strip().rpartition("\n")[2]
        raise ReproofError(f"Wine could not set up its prefix: {last_line}; check `wine --version` and the free space")
