"""Finds where installed packages keep the names that a report's code takes for granted.

`new --run` calls `answer` from a script. The script skips, and its reason is the JSON list of the imports to add.
"""

import importlib
import json
import os
import re
import time
import unittest
from types import ModuleType
from typing import Dict, Iterator, List, NamedTuple

Wanted = Dict[str, List[str]]  # each name, with the attributes that the code takes of it

_PATIENCE = 30  # seconds, after which no further module is imported
_DEEPEST = 3  # levels of submodules
_LONGEST_ALIAS = 5
_NOT_PUBLIC = re.compile(r"_|tests?$|test_|conftest|setup$|bench|examples?$|externals?$|vendor|cli$|scripts?$")


class _Submodule(NamedTuple):
    name: str
    path: str  # of its file or its folder


class _Offer(NamedTuple):
    """The wanted names that one module can give."""

    module: str
    members: List[str]
    aliases: List[str]  # short names of the module itself, as `u` is of `units`


def answer(modules: List[str], wanted: Wanted) -> None:
    raise unittest.SkipTest(json.dumps(imports_for(modules, wanted)))


def imports_for(modules: List[str], wanted: Wanted) -> List[str]:
    """The first module is the project's, whose submodules are searched too."""
    packages = [importlib.import_module(name) for name in modules]
    deadline = time.monotonic() + _PATIENCE
    missing = dict(wanted)
    lines: List[str] = []
    for level in _levels(packages, missing):
        offers = [_offer_of(module, missing) for module in _imported(level, deadline)]
        if not set(level) <= set(modules):
            # Names that come together, such as units, are most likely of one module.
            offers.sort(key=lambda offer: -len(offer.members + offer.aliases))
        for offer in offers:
            lines += _take(offer, missing)
        if not missing:
            break
    return lines


def _take(offer: _Offer, missing: Wanted) -> List[str]:
    """The imports for those of its names that are still missing. They are then missing no more."""
    members = [name for name in offer.members if name in missing]
    aliases = [name for name in offer.aliases if name in missing]
    for name in members + aliases:
        del missing[name]
    lines = [f"from {offer.module} import {', '.join(members)}"] if members else []
    return lines + [f"import {offer.module} as {alias}" for alias in aliases]


def _levels(packages: List[ModuleType], missing: Wanted) -> Iterator[List[str]]:
    """The modules to search, in groups: the project's top, its submodules by depth, and the other packages."""
    if not packages:
        return
    project = packages[0]
    yield [project.__name__]
    level = [_Submodule(project.__name__, folder) for folder in getattr(project, "__path__", ())]
    for _ in range(_DEEPEST):
        level = [child for parent in level for child in _public_children(parent)]
        yield [submodule.name for submodule in level if _may_offer(submodule, missing)]
    yield [package.__name__ for package in packages[1:]]


def _public_children(parent: _Submodule) -> Iterator[_Submodule]:
    if not os.path.isdir(parent.path):
        return
    for entry in sorted(os.listdir(parent.path)):
        module = re.fullmatch(r"(\w+)(?:\.py)?", entry)
        if module and not _NOT_PUBLIC.match(module.group(1)):
            yield _Submodule(f"{parent.name}.{module.group(1)}", os.path.join(parent.path, entry))


def _may_offer(submodule: _Submodule, missing: Wanted) -> bool:
    """Its text is read first, since importing every submodule of a large package takes too long."""
    if submodule.name.rpartition(".")[2] in missing:
        return True
    attributes = [attribute for taken in missing.values() for attribute in taken]
    words = "|".join([r"import \*", *missing, *attributes])
    return re.search(rf"\b({words})(?!\w)", _source_of(submodule)) is not None


def _source_of(submodule: _Submodule) -> str:
    path = os.path.join(submodule.path, "__init__.py") if os.path.isdir(submodule.path) else submodule.path
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _imported(names: List[str], deadline: float) -> Iterator[ModuleType]:
    for name in names:
        if time.monotonic() > deadline:
            return
        try:
            module = importlib.import_module(name)
        except (Exception, SystemExit):  # an optional part, whose own dependency is missing
            continue
        yield module


def _offer_of(module: ModuleType, missing: Wanted) -> _Offer:
    offer = _Offer(module.__name__, [], [])
    for name, attributes in missing.items():
        if _is_an_alias_of(module, name, attributes):
            offer.aliases.append(name)
        elif _is_a_member_of(module, name, attributes):
            offer.members.append(name)
    return offer


def _is_an_alias_of(module: ModuleType, name: str, attributes: List[str]) -> bool:
    """A short name has some of the module's letters in their order, starting with its first."""
    if not attributes or not all(hasattr(module, attribute) for attribute in attributes):
        return False
    own_name = module.__name__.rpartition(".")[2]
    if name == own_name:
        return True
    return len(name) <= _LONGEST_ALIAS and re.match(".*".join(name.lower()), own_name.lower()) is not None


def _is_a_member_of(module: ModuleType, name: str, attributes: List[str]) -> bool:
    """What the module has only imported from another package does not count."""
    package, is_a_submodule, _ = module.__name__.partition(".")
    # Only the package's top is asked to load a name lazily, as that may import much or give a deprecated name.
    member = vars(module).get(name) if is_a_submodule else getattr(module, name, None)
    if not all(hasattr(member, attribute) for attribute in attributes):
        return False
    if isinstance(member, ModuleType):
        if not attributes:  # code that uses a module takes something of it
            return False
        home = member.__name__
    else:
        home = str(getattr(member, "__module__", ""))
    return name in getattr(module, "__all__", ()) or home.partition(".")[0] == package
