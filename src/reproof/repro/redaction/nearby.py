"""Reads the small files from which a repro may take a secret: its own modules, and its settings."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from reproof.repro.values import Repro

_SETTINGS_FILE = r"[\w./\\ -]{0,200}\.(?:env|json|ya?ml|toml|ini|cfg|conf)"
_LARGEST = 64_000  # bytes. A larger file is data, such as a tokenizer's vocabulary
_MOST_FILES = 20


def settings_near(repro: Repro, arguments: Sequence[str]) -> Iterator[str]:
    """The text of `.env`, of the modules that the script imports, and of the settings files that it names."""
    names = {".env"}
    for module in re.findall(r"(?m)^\s*(?:from|import) +([\w., ]+)", repro.source):
        names.update(f"{name.replace('.', '/')}.py" for name in re.findall(r"[\w.]+", module))
    names.update(re.findall(rf"""["']({_SETTINGS_FILE})["']""", repro.source))
    values = (argument.rpartition("=")[2] for argument in arguments)
    names.update(value for value in values if re.fullmatch(_SETTINGS_FILE, value))

    paths = {folder / name for folder in (repro.path.parent, repro.root, Path.cwd()) for name in names}
    for path in sorted(filter(os.path.isfile, paths))[:_MOST_FILES]:
        with contextlib.suppress(OSError):
            if path.stat().st_size <= _LARGEST:
                yield path.read_text("utf-8", "replace")
