"""Loads a part of an installed package whose __init__.py would import far more than the repro needs."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Optional, Sequence


def load_alone(name: str) -> ModuleType:
    """Import the module `name` from its .py file, without running the packages above it."""
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, _file_of(name))
    assert spec is not None and spec.loader is not None  # Python has a loader for every .py file
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]  # a second call must not get a module that ran only in part
        raise
    return module


def _file_of(name: str) -> Path:
    package, _, inner_name = name.partition(".")
    if not inner_name:
        raise ValueError(f"load_alone needs a module inside a package, such as '{package}.models'")
    package_spec = importlib.util.find_spec(package)
    if package_spec is None:
        raise ModuleNotFoundError(f"No module named {package!r}", name=package)
    for folder in package_spec.submodule_search_locations or ():
        path = Path(folder, inner_name.replace(".", "/"))
        if path.with_suffix(".py").is_file():
            return path.with_suffix(".py")
        if path.is_dir():
            raise ValueError(f"{name} is a package, and load_alone loads one file; use skip_inits({package!r})")
    raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def skip_inits(package: str) -> None:
    """From now on, the package and those inside it import as if each __init__.py were empty."""
    if package not in sys.modules:
        sys.meta_path.insert(0, _EmptyInitFinder(package))


class _EmptyInitFinder:
    def __init__(self, package: str) -> None:
        self.package = package

    def find_spec(
        self, name: str, path: Optional[Sequence[str]] = None, target: Optional[ModuleType] = None
    ) -> Optional[ModuleSpec]:
        if name != self.package and not name.startswith(self.package + "."):
            return None
        real_spec = _ask_other_finders(name, path)
        if real_spec is None or real_spec.submodule_search_locations is None:
            return real_spec
        empty_spec = ModuleSpec(name, None, is_package=True)
        empty_spec.submodule_search_locations = list(real_spec.submodule_search_locations)
        return empty_spec


def _ask_other_finders(name: str, path: Optional[Sequence[str]]) -> Optional[ModuleSpec]:
    """Searching sys.path would not do: an editable install and a checkout are each found by a finder of their own."""
    for finder in sys.meta_path:
        if isinstance(finder, _EmptyInitFinder) or not hasattr(finder, "find_spec"):
            continue
        spec = finder.find_spec(name, path)
        if spec is not None:
            return spec
    return None
