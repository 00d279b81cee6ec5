"""Where a repro's Python runs: on this machine as it is, or as a Windows program under Wine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from reproof.environments.context import Context
from reproof.repro.values import HOST


class Platform(Protocol):
    name: str
    conda_subdir: str  # of its Pythons; empty where this machine's own will do
    uv_target: tuple[str, ...]  # the options that make uv choose this platform's wheels

    def prepare(self, context: Context) -> str | None:
        """Get ready to run, and name what stands in for the system, if anything. Raises `Untestable`."""

    def wheel_tags(self) -> frozenset[str]: ...

    def python_in(self, root: Path) -> Path: ...

    def create(self, python: Path, version: str, root: Path, context: Context) -> tuple[Path, list[str | Path]]:
        """Make an empty environment. Gives its site-packages, and the options that have uv install there."""

    def finish(self, root: Path) -> None:
        """After the install: have the packages' programs start the environment's own Python."""

    def command(
        self, python: Path, variables: Mapping[str, str], scratch: Path, context: Context
    ) -> tuple[list[str | Path], Mapping[str, str]]:
        """The command and the variables for one process. `scratch` is that process's own."""

    def inside(self, path: str | Path) -> str:
        """A path of this machine, as the repro's Python spells it."""

    def outside(self, path: str) -> str:
        """A path that the repro's Python gave, as this machine spells it."""


def platform_named(name: str | None) -> Platform:
    """This machine itself, for any name that nothing else serves."""
    if name == "windows" and HOST != "windows":
        from reproof.environments.python.platforms.wine import Wine

        return Wine()
    from reproof.environments.python.platforms.native import Native

    return Native(HOST)
