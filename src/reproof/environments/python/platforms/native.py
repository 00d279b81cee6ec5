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
        from reproof.environments.install.uv import run_uv  # a warm run does without uv

        run_uv(["venv", "--no-project", "--no-config", "--clear", "--python", python, root], context)
        if self.name == "windows":
            return root / "Lib/site-packages", ["--python", self.python_in(root)]
        # uv knows the base Python already, and would take 0.1 s to ask the new one about itself.
        return next(root.glob("lib/*/site-packages")), ["--python", python, "--prefix", root]

    def finish(self, root: Path) -> None:
        shebang = f"#!/bin/sh\n'''exec' {shlex.quote(str(self.python_in(root)))} \"$0\" \"$@\"\n' '''\n"
        for script in root.glob("bin/*"):
            if script.is_file() and not script.is_symlink():
                _replace_shebang(script, os.fsencode(shebang))

    def command(
        self, python: Path, variables: Mapping[str, str], scratch: Path, context: Context
    ) -> tuple[list[str | Path], Mapping[str, str]]:
        return [python], variables

    def inside(self, path: str | Path) -> str:
        return str(path)

    def outside(self, path: str) -> str:
        return path


def _replace_shebang(script: Path, shebang: bytes) -> None:
    with script.open("rb") as file:
        old_shebang = _SHEBANG.match(file.read(4096))
    if old_shebang is None:
        return
    body = script.read_bytes()[old_shebang.end() :]
    mode = script.stat().st_mode
    script.unlink()  # it may be a hard link into the package store
    script.write_bytes(shebang + body)
    script.chmod(mode)
