"""The line by which a captured repro finds the modules of a project that keeps them in a folder such as src/."""

import re
from pathlib import Path

from reproof.repro.values import Repro

_LINE = re.compile(r'(?m)^sys\.path\.append\(str\(\w+\(__file__\)\.absolute\(\)\.parent\.parent / "([^"\n]+)"\)\)$')


def line_that_adds(folder: str, path_class: str) -> str:
    return f"sys.path.append(str({path_class}(__file__).absolute().parent.parent / {folder!r}))"


def added_folders(repro: Repro) -> list[Path]:
    """Only those inside the project."""
    folders = [repro.root / name for name in _LINE.findall(repro.source)]
    return [folder for folder in folders if folder.resolve().is_relative_to(repro.root.resolve())]
