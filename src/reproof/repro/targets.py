"""Finds repros by name or by path."""

import importlib.util
import re
from pathlib import Path

from reproof.errors import UsageError
from reproof.guest.kinds.keys import suggest
from reproof.repro.header import parse_repro
from reproof.repro.values import REPROS_FOLDER, Repro

LARGEST = 1_000_000  # bytes
NOTEBOOK = ".ipynb"
_HEADER = re.compile(r"^# /// script\s*$", re.MULTILINE)
_BUG_MARK = re.compile(r"\bmark\.bug\b")

Target = Repro | Path | str


def load(target: Target) -> Repro:
    """A repro from its name or its file's path, or a project's test from its node id or its file's path."""
    if isinstance(target, Repro):
        return target
    name, separator, selector = str(target).partition("::")
    path = find(name)
    if separator and path.suffix.lower() != ".py":
        raise UsageError(f"{target}: a test is named as pytest names it, such as tests/test_io.py::test_read")
    if path.suffix.lower() == NOTEBOOK:
        from reproof.repro.notebooks import read_notebook

        return read_notebook(path)
    if path.stat().st_size > LARGEST:
        raise UsageError(f"{path}: is larger than 1 MB, the limit for a repro; move its data to another file")
    try:
        source = importlib.util.decode_source(path.read_bytes())
    except (SyntaxError, UnicodeError):
        source = "\0"
    if "\0" in source:
        raise UsageError(f"{path}: is not UTF-8 text, so Python cannot run it; save it as UTF-8")
    repro = parse_repro(path, source)
    has_a_header = _HEADER.search(source) is not None
    if separator and has_a_header:
        raise UsageError(f"{target}: the file is a repro with a header, which runs as a whole; leave out ::{selector}")
    if separator or (not has_a_header and _is_a_projects_file_of_tests(repro)):
        from reproof.repro.projects.loading import load_test

        return load_test(path, selector, source)
    return repro


def _is_a_projects_file_of_tests(repro: Repro) -> bool:
    is_a_repro = repro.path.parent.name == REPROS_FOLDER or _BUG_MARK.search(repro.source)
    if is_a_repro or (repro.outline.is_script and "test" not in repro.path.name):
        return False
    from reproof.repro.projects.loading import is_a_file_of_tests  # a plain script's run does without it

    return is_a_file_of_tests(repro)


def refuse_a_projects_test(repro: Repro, command: str) -> None:
    if repro.test:
        raise UsageError(f"{command}: takes a repro, and {repro.path.name} holds a project's own tests; write a script")


def list_repros() -> list[Repro]:
    """The repros that a name can reach from the current folder."""
    return [load(path) for path in named_paths().values()]


def own_paths() -> list[Path]:
    """The repros of the nearest repros/ folder alone."""
    folders = (folder / REPROS_FOLDER for folder in (Path.cwd(), *Path.cwd().parents))
    nearest = next((folder for folder in folders if folder.is_dir()), None)
    return paths_in(nearest) if nearest else []


def paths_in(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.glob("*.py") if path.is_file())
    return [path for path in files if not path.name.startswith(("_", ".")) and path.name != "conftest.py"]


def named_paths() -> dict[str, Path]:
    named = {path.stem: path for path in own_paths()}
    return named | {path.stem: path for path in paths_in(corpus()) if path.stem not in named}


def corpus() -> Path:
    package = Path(__file__).parents[1]
    shipped = package / "corpus" / REPROS_FOLDER
    return shipped if shipped.is_dir() else package.parents[1] / REPROS_FOLDER


def find(target: str) -> Path:
    path = Path(target).expanduser()
    if path.suffix.lower() in (".py", NOTEBOOK) or path.name != target:
        if not path.is_file():
            raise UsageError(f"{target}: there is no such file; {_advice_for_a_missing(path)}")
        return path.parent.resolve() / path.name
    named = named_paths()
    if target in named:
        return named[target]
    if path.is_file():
        return path.absolute()
    nearby = [file.name for end in (".py", NOTEBOOK) for file in Path.cwd().glob(f"*{end}")]
    raise UsageError(f"{target}: there is no repro of that name; {suggest(target, [*named, *nearby])}")


def _advice_for_a_missing(file: Path) -> str:
    import difflib

    nearest = difflib.get_close_matches(file.name, [other.name for other in file.parent.glob("*.py")], n=1, cutoff=0.8)
    if nearest:
        return f"did you mean {file.with_name(nearest[0])}?"
    return "give a repro's name or the path of a .py or .ipynb file"
