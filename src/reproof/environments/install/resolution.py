"""What resolving gives: an interpreter, and one exact version of every package."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from reproof.environments.python.interpreters import Interpreter
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of, public, url_of

Pins = dict[str, str]  # a package's name to "name==version" or "name @ url"
HAVE_CPU_BUILDS = ("torch",)  # on Linux, the plain build of these is the CUDA one
_CUDA_PIN = re.compile(r"nvidia-(cu|nccl)|.*\+cu\d")


@dataclass(frozen=True)
class Resolution:
    interpreter: Interpreter
    pins: Pins
    build: tuple[str, ...]  # the packages that are built from source
    notes: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)  # the URL of each package that is on none of the user's indexes

    def located(self, pin: str) -> str:
        """The requirement by which one of the pins can be found."""
        name = name_of(pin)
        return f"{name} @ {self.files[name]}" if name in self.files else pin


def version_in(pin: str) -> str:
    """Of a pin that is no URL."""
    return pin.partition("==")[2]


def versions(pins: Pins) -> dict[str, str]:
    """Public versions: as constraints, they leave room for a +cpu or +cu build."""
    return {name: public(version_in(pin)) for name, pin in pins.items() if not url_of(pin)}


def cuda_builds(pins: Mapping[str, str], spec: EnvironmentSpec) -> list[str]:
    """The pins that are CUDA builds or CUDA's libraries."""
    is_linux = sys.platform == "linux" and not spec.platform

    def is_cuda(name: str, pin: str) -> bool:
        if _CUDA_PIN.match(pin):
            return True
        return is_linux and name in HAVE_CPU_BUILDS and "+" not in pin and not url_of(pin)

    return [pin for name, pin in pins.items() if is_cuda(name, pin)]
