"""The files of a project that decide its metadata. While they stay the same, one build serves every run."""

import hashlib
from collections.abc import Iterable

from reproof.repro.projects.files import text_of
from reproof.repro.projects.values import Project

_SETTINGS = ("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "*requirements*.in", "requirements/*")
_VERSIONS = ("VERSION*", "version.txt", "*/VERSION*", "*/version.*", "*/__version__.py", "*/__about__.py")
_MODULES = ("*/__init__.py", "*/_version.py")  # only their lines about the version count


def digest_of_build_files(projects: Iterable[Project]) -> str:
    texts = []
    for project in projects:
        files = [file for pattern in _SETTINGS for file in project.root.glob(pattern)]
        files += [file for folder in project.import_path for pattern in _VERSIONS for file in folder.glob(pattern)]
        texts += [f"{file.relative_to(project.root)}\n{text_of(file)}" for file in sorted(files)]
        modules = [file for folder in project.import_path for pattern in _MODULES for file in folder.glob(pattern)]
        texts += [line for file in sorted(modules) for line in text_of(file).splitlines() if "version" in line.lower()]
        texts += [str(folder.relative_to(project.root)) for folder in project.import_path]
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()
