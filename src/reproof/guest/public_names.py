"""Finds where installed packages keep the names that a report's code takes for granted.

`new --run` calls `answer` from a script, whose reason for skipping carries the imports back.
"""

import importlib
import os
import re
import time
import unittest
from types import ModuleType
from typing import Any, Dict, Iterator, List, Tuple

_PATIENCE = 30  # seconds
_PRIVATE = re.compile(r"_|tests?$|test_|conftest|setup$|bench|examples?$|externals?$|vendor|cli$|scripts?$")


def answer(modules: List[str], wanted: Dict[str, List[str]]) -> None:
    """The first module is the project's. `wanted` has each name with the attributes that the code takes of it."""
    loaded = [importlib.import_module(name) for name in modules]
    lines: List[str] = []
    deadline = time.monotonic() + _PATIENCE
    for level in _levels(loaded, wanted):
        offers = [(module, _offer(module, wanted)) for module in _imported(level, deadline)]
        # Names that come together, such as units, are most likely of one module.
        for module, offer in sorted(offers, key=lambda each: -len(each[1]) * (each[0] not in loaded)):
            names = [name for name in offer if name in wanted]
            members = [name for name in names if offer[name]]
            lines += [f"from {module.__name__} import {', '.join(members)}"] * bool(members)
            lines += [f"import {module.__name__} as {name}" for name in names if not offer[name]]
            for name in names:
                del wanted[name]
        if not wanted:
            break
    raise unittest.SkipTest("\n".join(["found", *lines]))


def _levels(loaded: List[ModuleType], wanted: Dict[str, List[str]]) -> Iterator[List[str]]:
    """The project's top, its public modules whose text has a wanted name by depth, and then the other packages."""
    yield [module.__name__ for module in loaded[:1]]
    level: List[Tuple[str, str]] = [
        (each.__name__, path) for each in loaded[:1] for path in getattr(each, "__path__", ())
    ]
    for _ in range(3):
        level = [
            (f"{name}.{entry.replace('.py', '')}", os.path.join(folder, entry))
            for name, folder in level
            if os.path.isdir(folder)
            for entry in sorted(os.listdir(folder))
            if re.fullmatch(r"\w+(\.py)?", entry) and not _PRIVATE.match(entry.replace(".py", ""))
        ]
        words = "|".join([r"import \*", *wanted, *(each for attributes in wanted.values() for each in attributes)])
        yield [
            name
            for name, path in level
            if name.split(".")[-1] in wanted or re.search(rf"\b({words})(?!\w)", _text(path))
        ]
    yield [module.__name__ for module in loaded[1:]]


def _text(path: str) -> str:
    try:
        with open(os.path.join(path, "__init__.py") if os.path.isdir(path) else path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _imported(names: List[str], deadline: float) -> Iterator[ModuleType]:
    for name in names:
        try:
            if time.monotonic() < deadline:
                yield importlib.import_module(name)
        except (Exception, SystemExit):  # an optional part whose own dependency is missing
            continue


def _offer(module: Any, wanted: Dict[str, List[str]]) -> Dict[str, bool]:
    """True for a member of the module, and False for a short name of the module itself, as `u` is for `units`."""
    offer, own = {}, module.__name__.split(".")
    for name, attributes in wanted.items():
        value = vars(module).get(name) if len(own) > 1 else getattr(module, name, None)
        is_module = isinstance(value, ModuleType)
        home = str(getattr(value, "__name__" if is_module else "__module__", ""))
        is_public = name in getattr(module, "__all__", ()) or home.split(".")[0] == own[0]
        is_short = name == own[-1] or (len(name) <= 5 and re.match(".*".join(name.lower()), own[-1].lower()))
        if attributes and is_short and all(hasattr(module, each) for each in attributes):
            offer[name] = False
        elif is_public and all(hasattr(value, each) for each in attributes) and (attributes or not is_module):
            offer[name] = True
    return offer
