"""What setup.cfg and setup.py say without being run. Whatever they compute is left to a build."""

import ast
import contextlib
import re
from collections import Counter
from pathlib import Path
from typing import Any

from reproof.guest.watching.flow import dotted_name
from reproof.repro.outline import parse
from reproof.repro.projects.files import Table, lines_of, parse_all, read_ini, text_of
from reproof.repro.projects.values import Project, Requirements
from reproof.repro.requirements import normalise

_OF_DEPENDENCIES = {"install_requires", "extras_require"}
_OF_THE_METADATA = {*_OF_DEPENDENCIES, "name", "version", "entry_points", "package_dir"}
_BUILD_STEPS = {"cmdclass", "ext_modules", "use_scm_version", "setup_requires", "rust_extensions"}
_COMPUTED = object()


def read_setuptools_files(root: Path) -> Project:
    arguments = _of_the_config(root / "setup.cfg") | _of_the_script(root / "setup.py")
    computed = {key for key, value in arguments.items() if value is _COMPUTED}
    known = {key: value for key, value in arguments.items() if key not in computed}
    extras = known.get("extras_require", {})
    if any(":" in name for name in extras):  # an old way to write a marker
        computed.add("extras_require")
    folders = known.get("package_dir", {})
    has_build_steps = not _BUILD_STEPS.isdisjoint(arguments) or any(package != "" for package in folders)
    source_folders = (folders[""],) if "" in folders else ()
    return Project(
        root=root,
        name=normalise(known.get("name", "")),
        version=str(known.get("version", "0")),
        python=known.get("python_requires", ""),
        dependencies=_requirements(known.get("install_requires", ())),
        extras={normalise(name): _requirements(listed) for name, listed in extras.items()},
        groups={"test": _requirements(known.get("tests_require", ()))},
        entry_points={group: _entry_points(listed) for group, listed in known.get("entry_points", {}).items()},
        source_folders=source_folders,
        needs_build=has_build_steps or bool(computed & _OF_THE_METADATA),
        hides_dependencies=bool(computed & _OF_DEPENDENCIES),
    )


def _of_the_config(file: Path) -> Table:
    """As the arguments of `setup`."""
    sections = read_ini(file)
    settings = sections.get("metadata", {}) | sections.get("options", {})
    arguments: Table = dict(settings)
    if "package_dir" in settings:
        pairs = (line.partition("=") for line in lines_of(settings["package_dir"]))
        arguments["package_dir"] = {package.strip(): folder.strip() for package, _, folder in pairs}
    for key in ("extras_require", "entry_points"):
        if f"options.{key}" in sections:
            arguments[key] = sections[f"options.{key}"]
    return {key: _COMPUTED if _refers_elsewhere(value) else value for key, value in arguments.items()}


def _refers_elsewhere(value: str | Table) -> bool:
    texts = value.values() if isinstance(value, dict) else [value]
    return any(re.search(r"^\s*(file|attr):|%\(", text) for text in texts)


def _of_the_script(file: Path) -> Table:
    if not file.is_file():
        return {}
    module = parse(text_of(file)) or ast.Module([], [])
    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call)]
    setups = [call for call in calls if dotted_name(call.func) in ("setup", "setuptools.setup")]
    if len(setups) != 1:
        return dict.fromkeys(_OF_THE_METADATA, _COMPUTED)
    constants = _constants(module)
    arguments = {keyword.arg: _value_of(keyword.value, constants) for keyword in setups[0].keywords if keyword.arg}
    if isinstance(arguments.get("entry_points"), str):
        arguments["entry_points"] = _COMPUTED
    passes_more = len(arguments) < len(setups[0].keywords) or "pbr" in arguments
    return dict.fromkeys(_OF_THE_METADATA, _COMPUTED) | arguments if passes_more else arguments


def _constants(module: ast.Module) -> dict[str, ast.expr]:
    """The names that are set once and used once, so that nothing can have changed their values."""
    counts = Counter(node.id for node in ast.walk(module) if isinstance(node, ast.Name))
    assigned = {dotted_name(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)}
    return {name: value for name, value in assigned.items() if counts[name] == 2}


def _value_of(node: ast.expr, constants: dict[str, ast.expr]) -> object:
    if isinstance(node, ast.Name):
        node = constants.get(node.id, node)
    with contextlib.suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return _COMPUTED


def _requirements(listed: Any) -> Requirements:
    return parse_all(_lines(listed))


def _entry_points(listed: Any) -> dict[str, str]:
    pairs = (line.partition("=") for line in _lines(listed))
    return {name.strip(): call.strip() for name, _, call in pairs}


def _lines(listed: Any) -> list[str]:
    """setuptools takes a text of lines, or a list."""
    return lines_of(listed if isinstance(listed, str) else "\n".join(listed))
