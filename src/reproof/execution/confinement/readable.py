"""The files that a stranger's code may read: the system's programs and libraries, and its own environment."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from reproof.execution.confinement.access import is_inside
from reproof.repro.environment import Environment

# /usr/src, /opt and most of /etc are left out, since they hold people's projects and passwords.
_SYSTEM = {
    "/": r"s?bin|lib(32|64|x32)?|proc|sys",
    "/usr": r"s?bin|lib(32|64|x32|exec)?|include|share|.*-linux-gnu",
    "/usr/local": r"s?bin|lib(32|64|exec)?|include|share|cuda.*|nvidia",
    "/opt": r"rocm.*|amdgpu|cuda.*|nvidia|intel|wine.*|rh",
    "/nix": r"store",
    "/etc": (
        r"ld\.so\..*|ld-musl.*|passwd|group|nsswitch\.conf|host\.conf|gai\.conf|protocols|services|localtime|timezone"
        r"|.*[-_](release|version)|alternatives|fonts|mime\.types|magic|python3.*|locale\.alias|terminfo|inputrc"
        r"|OpenCL|vulkan|matplotlibrc|crypto-policies"
    ),
    "/etc/ssl": r"certs|cert\.pem|openssl\.cnf",
    "/etc/pki": r"ca-trust",
    "/etc/pki/tls": r"certs|cert\.pem|openssl\.cnf",
    # The command has no terminal of its own, so /dev/tty leads nowhere. The rest are for GPUs.
    "/dev": r"null|zero|full|u?random|tty|nvidia.*|dri|kfd|dxg|accel.*",
}
FOR_NAMES = (Path("/etc/hosts"), Path("/etc/resolv.conf"))
_OF_A_PREFIX = ("bin", "lib", "lib64", "include", "libexec", "pyvenv.cfg")
# A Python from conda brings its own copies of these files of the system.
_PUBLIC_IN_A_PREFIX = (
    "ssl/openssl.cnf",
    "ssl/cert.pem",
    "ssl/cacert.pem",
    "ssl/cacert",
    "ssl/certs",
    "etc/fonts",
    "share/zoneinfo",
    "share/terminfo",
)


@functools.cache
def system_paths() -> tuple[Path, ...]:
    paths: list[Path] = []
    for folder, pattern in _SYSTEM.items():
        with contextlib.suppress(OSError):
            names = filter(re.compile(pattern).fullmatch, os.listdir(folder))  # noqa: PTH208
            paths += [Path(folder, name) for name in names]
    return tuple(paths)


def installed_paths(environment: Environment) -> list[Path]:
    """The environment's own folders, and those of the Python that it was made from.

    A whole prefix would be too much: it may be /usr, ~/.local, or the project's own folder.
    """
    if environment.executable.suffix == ".exe":
        return [environment.root, *_homes(environment.root)]
    homes = [environment.executable.resolve().parent, *_homes(environment.root)]
    prefixes = dict.fromkeys([environment.root, *(home.parent for home in homes)])
    paths = [prefix / name for prefix in prefixes for name in (*_OF_A_PREFIX, *_PUBLIC_IN_A_PREFIX)]
    if (environment.root / "pyvenv.cfg").exists() or (environment.root / "conda-meta").exists():
        paths.append(environment.root / "share")
    if "PYTHONUSERBASE" in environment.variables:
        paths.append(Path(environment.variables["PYTHONUSERBASE"], "lib"))
    return [path for path in paths if path.exists()]


def editable_packages(environment: Environment) -> Iterator[Path]:
    """Those that `pip install -e` has put in the environment, without the rest of their projects."""
    for site in environment.root.glob("lib/python*/site-packages"):
        for file in site.glob("*.pth"):
            folders = [site / line for line in _text_of(file).splitlines() if line.startswith("/")]
            yield from (marker.parent for folder in folders for marker in folder.glob("*/__init__.py"))
        for finder in site.glob("__editable__*finder.py"):  # setuptools writes these
            for mapping in re.findall(r"(?m)^MAPPING\b.*", _text_of(finder)):
                yield from filter(Path.exists, map(Path, re.findall(r"'(/[^']*)'", mapping)))


def apart_from(paths: Iterable[Path], hidden: list[Path]) -> Iterator[Path]:
    """A folder that holds one of the hidden ones gives way to its other entries."""
    for path in paths:
        real = path.resolve()
        if real in hidden:
            continue
        if any(is_inside(folder, [real]) for folder in hidden):
            yield from apart_from(real.iterdir(), hidden)
        else:
            yield path


def _homes(root: Path) -> list[Path]:
    return [Path(home.strip()) for home in re.findall(r"(?m)^home *=(.+)", _text_of(root / "pyvenv.cfg"))]


def _text_of(file: Path) -> str:
    with contextlib.suppress(OSError):
        return file.read_text("utf-8", "replace")
    return ""
