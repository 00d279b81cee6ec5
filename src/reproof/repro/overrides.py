"""What a command changes about a repro. The same fields mean the same thing in every command."""

import re
from dataclasses import dataclass
from pathlib import Path

from reproof.errors import UsageError
from reproof.guest.kinds.keys import HeaderError, read_positive
from reproof.guest.kinds.signature import Signature, read_signature
from reproof.repro.requirements import normalise
from reproof.repro.values import DEPS, PLATFORMS, Repro, Setup

DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True, kw_only=True)
class Overrides:
    requirements: tuple[str, ...] = ()  # --with
    python: str | None = None
    env: str | None = None
    interpreter: Path | str | None = None
    checkout: Path | str | None = None
    patch: Path | str | None = None
    package: str | None = None  # what --checkout and --patch act on
    build: tuple[str, ...] = ()
    build_command: str | None = None
    refresh: bool = False
    device: str = "auto"
    repeat: int | None = None
    timeout: float | None = None
    memory: float | None = None
    pass_env: tuple[str, ...] = ()
    signature: Signature | None = None  # takes the place of the header's
    platform: str | None = None
    arguments: tuple[str, ...] = ()  # the script's, in place of the header's
    deps: str | None = None  # "dated" or "latest"
    requirement_files: tuple[Path | str, ...] = ()  # -r
    max_download: float | None = None  # gigabytes, for the whole command
    allow_write: tuple[Path | str, ...] = ()  # writes under these paths are real
    isolated: bool | None = None  # in place of the header's
    before: Path | str | None = None  # a script that runs first, and saves files for the repro
    before_with: tuple[str, ...] = ()  # its requirements

    def __post_init__(self) -> None:
        if self.interpreter is not None:
            self._refuse_changes_to_the_environment()
        self._check_choices()
        try:
            if self.timeout is not None:
                read_positive(self.timeout, "--timeout", "seconds")
            if self.memory is not None:
                read_positive(self.memory, "--memory", "gigabytes")
            if self.signature is not None:
                object.__setattr__(self, "signature", read_signature(self.signature.table, "--"))
        except HeaderError as error:
            raise UsageError(str(error)) from None

    def signatures_of(self, repro: Repro) -> tuple[Signature, ...]:
        return (self.signature,) if self.signature else repro.signatures

    def package_in(self, setup: Setup) -> str | None:
        return normalise(self.package) if self.package else setup.package

    def platform_in(self, setup: Setup) -> str | None:
        """An existing environment is this machine's, whatever the header says."""
        if self.platform or self.interpreter:
            return self.platform
        return setup.platform

    def _refuse_changes_to_the_environment(self) -> None:
        changes = {
            "with": self.requirements,
            "python": self.python,
            "build": self.build,
            "deps": self.deps,
            "requirement": self.requirement_files,
            "checkout": self.checkout,
            "patch": self.patch,
        }
        for flag, value in changes.items():
            if value:
                raise UsageError(f"--interpreter: uses an environment as it is; leave out --{flag}")

    def _check_choices(self) -> None:
        if self.python is not None and not re.fullmatch(r"3\.\d+(\.\d+)?", self.python):
            raise UsageError(f"--python: {self.python!r} is not a version; write X.Y, or use --interpreter for a path")
        if self.deps not in (None, *DEPS):
            raise UsageError(f"--deps: {self.deps!r} is not known; choose from {', '.join(DEPS)}")
        if self.max_download is not None and not self.max_download >= 0:
            raise UsageError(f"--max-download: {self.max_download} is not a size; give gigabytes, such as 10")
        if self.device not in DEVICES:
            raise UsageError(f"--device: {self.device!r} is not known; choose from {', '.join(DEVICES)}")
        if self.platform not in (None, *PLATFORMS):
            raise UsageError(f"--platform: {self.platform!r} is not known; choose from {', '.join(PLATFORMS)}")
        if self.repeat is not None and self.repeat < 1:
            raise UsageError(f"--repeat: {self.repeat} is too few; give 1 or more")
        if any(not re.fullmatch(r"\w+", name) for name in self.pass_env):
            raise UsageError("--pass-env: takes a variable's name alone; set its value in your shell")
