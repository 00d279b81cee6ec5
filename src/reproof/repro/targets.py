"""Finds repros by name or by path."""

import importlib.util
from pathlib import Path

from reproof.errors import UsageError
from reproof.guest.kinds.keys import suggest
from reproof.repro.header import parse_repro
from reproof.repro.values import REPROS_FOLDER, Repro

LARGEST = 1_000_000  # bytes
NOTEBOOK = ".ipynb"

Target = Repro | Path | str


def load(target: Target) -> Repro:
    """A repro from its name or its file's path."""
    if isinstance(target, Repro):
        return target
    path = find(str(target))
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
    return parse_repro(path, source)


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
            raise UsageError(
                f"{target}: there is no such file; give a repro's name or the path of a .py or .ipynb file"
            )
        return path.parent.resolve() / path.name
    named = named_paths()
    if target in named:
        return named[target]
    if path.is_file():
        return path.absolute()
    nearby = [file.name for end in (".py", NOTEBOOK) for file in Path.cwd().glob(f"*{end}")]
    raise UsageError(f"{target}: there is no repro of that name; {suggest(target, [*named, *nearby])}")
