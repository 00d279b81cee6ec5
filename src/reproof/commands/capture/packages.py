"""The packages of the user's environment: which one a file belongs to, and which ones it requires."""

import contextlib
import functools
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from reproof.repro.requirements import minor_of, normalise


class Packages:
    def __init__(self, search_path: Iterable[str], python: str) -> None:
        self._markers = {"python_version": minor_of(python), "python_full_version": python, "extra": ""}
        self._installed: dict[str, Distribution] = {}
        self._owners: dict[str, str] = {}  # by the path of a file, or of a top module where there is no list of files
        self._modules: dict[str, set[str]] = {}
        self._metadata: dict[str, tuple[str, list[str]]] = {}
        folders = [folder for folder in search_path if "-packages" not in str(Path(folder).parent)]  # not vendored ones
        for distribution in distributions(path=folders):
            metadata = distribution.metadata
            name = normalise(metadata["Name"] or "") if metadata else ""
            if name and name not in self._installed:
                self._installed[name] = distribution
                self._metadata[name] = metadata["Version"], distribution.requires or []
                self._add_files(name, distribution)

    def _add_files(self, name: str, distribution: Distribution) -> None:
        site = str(distribution.locate_file(""))
        files = [line.partition(",")[0] for line in (distribution.read_text("RECORD") or "").splitlines()]
        code = [file for file in files if file.endswith((".py", ".so", ".pyd")) and not file.startswith(".")]
        declared = (distribution.read_text("top_level.txt") or "").split()
        self._modules[name] = {file.partition("/")[0].partition(".")[0] for file in code} | set(declared)
        for file in code or [*declared, *(f"{module}.py" for module in declared)]:
            self._owners[f"{Path(site).as_posix()}/{file}"] = name

    def __contains__(self, name: str) -> bool:
        return name in self._installed

    def version_of(self, name: str) -> str:
        return self._metadata[name][0]

    def is_from_elsewhere(self, name: str) -> bool:
        """Whether it was installed from a folder, a repository or an address."""
        return self._installed[name].read_text("direct_url.json") is not None

    def may_lack_a_wheel(self, name: str) -> bool:
        wheel = self._installed[name].read_text("WHEEL") or ""
        return "manylinux" not in wheel

    def owner_of(self, file: str) -> str | None:
        path = Path(file)
        places = (place.as_posix() for place in (path, *path.parents))
        return next((self._owners[place] for place in places if place in self._owners), None)

    def modules_of(self, names: Iterable[str]) -> set[str]:
        return {module for name in names for module in self._modules.get(name, ())}

    def named(self, word: str) -> str | None:
        """The package of this name, or the one that has this module."""
        if normalise(word) in self._installed:
            return normalise(word)
        return next((name for name, modules in self._modules.items() if word in modules), None)

    @functools.cache  # noqa: B019
    def requirements_of(self, name: str) -> list[str]:
        names = []
        for line in self._metadata[name][1]:
            with contextlib.suppress(InvalidRequirement):
                requirement = Requirement(line)
                if requirement.marker is None or requirement.marker.evaluate(self._markers):
                    names.append(normalise(requirement.name))
        return names

    def lacks_requirements(self, name: str) -> bool:
        """As after `pip install --no-deps`."""
        return any(required not in self for required in self.requirements_of(name))

    def with_requirements(self, names: Iterable[str]) -> list[str]:
        found = list(names)
        for name in found:
            found += [other for other in self.requirements_of(name) if other in self and other not in found]
        return found
