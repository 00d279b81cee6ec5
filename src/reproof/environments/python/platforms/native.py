"""This machine, with virtual environments."""

from collections.abc import Mapping
from pathlib import Path

from reproof.environments.context import Context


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
        return site, ["--python", self.python_in(root)]

    def command(
        self, python: Path, variables: Mapping[str, str], scratch: Path, context: Context
    ) -> tuple[list[str | Path], Mapping[str, str]]:
        return [python], variables

    def inside(self, path: str | Path) -> str:
        return str(path)

    def outside(self, path: str) -> str:
        return path
