"""This machine, with virtual environments."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from reproof.environments.context import Context

_SHEBANG = re.compile(rb"#!/.*/python[\d.]*\n|#!/bin/sh\n'''exec' .*\n' '''\n")  # as uv writes it


class Native:
    conda_subdir = ""
    uv_target: tuple[str, ...] = ()

    def __init__(self, name: str) -> None:
        self.name = name

    def prepare(self, context: Context) -> str | None:
        return None

    def wheel_tags(self) -> frozenset[str]:
        from packaging.tags import platform_tags

        return frozenset(platform_tags())

    def python_in(self, root: Path) -> Path:
        return root / ("Scripts/python.exe" if self.name == "windows" else "bin/python")

    def create(self, python: Path, version: str, root: Path, context: Context) -> tuple[Path, list[str | Path]]:
        from reproof.environments.install.uv import run_uv

        run_uv(["venv", "--no-project", "--no-config", "--clear", "--python", python, root], context)
        site = next(root.glob("Lib/site-packages" if self.name == "windows" else "lib/*/site-packages"))
        # uv knows the base Python already, and would take 0.1 s to ask the new one about itself.
        return site, ["--python", *([self.python_in(root)] if self.name == "windows" else [python, "--prefix", root])]

    def finish(self, root: Path) -> None:
        start = f"#!/bin/sh\n'''exec' {shlex.quote(str(self.python_in(root)))} \"$0\" \"$@\"\n' '''\n"
        for script in (path for path in root.glob("bin/*") if path.is_file() and not path.is_symlink()):
            with script.open("rb") as file:
                found = _SHEBANG.match(file.read(4096))
            if found:
                text, mode = script.read_bytes()[found.end() :], script.stat().st_mode
                script.unlink()  # it may be a link into uv's cache
                script.write_bytes(os.fsencode(start) + text)
                script.chmod(mode)

    def command(
        self, python: Path, variables: Mapping[str, str], scratch: Path, context: Context
    ) -> tuple[list[str | Path], Mapping[str, str]]:
        return [python], variables

    def inside(self, path: str | Path) -> str:
        return str(path)

    def outside(self, path: str) -> str:
        return path
