"""Reads which commit an installed package says that it was built from. Nothing of the package is run."""

import re
from dataclasses import dataclass

from reproof.environments.cache.copies import Installed
from reproof.environments.checkout import trees

_VERSION_FILE = re.compile(r"[^/]+/(_?version\w*|version/__init__|git_version_info\w*)\.py")
# As torch, Paddle, NumPy, pandas, DeepSpeed, setuptools-scm and versioneer write it.
_NAMES = "git_version|commit|git_revision|__git_version__|git_hash|commit_id|__commit_id__|full-revisionid"
_COMMIT = re.compile(rf"""(?m)^\W*(?:{_NAMES})\b[^\n'"#]*?"?\s*[=:]\s*['"]g?([0-9a-f]{{7,64}})['"]""")
_COMMIT_IN_LABEL = re.compile(r"\+(?:\w+\.)*g(?:it\.?)?([0-9a-f]{7,40})\b")  # as in 0.6.dev12+g1a2b3c4d
_REPOSITORY = re.compile(
    r"(?im)^(?:Home-page:|Project-URL: *(?:homepage|source[ \w]*|repository|code|github),) *"
    r"(https://github\.com/[\w.-]+/[\w.-]+?)(?:\.git)?/?$"
)


@dataclass(frozen=True)
class BuiltFrom:
    commit: str
    repository: str | None  # its page, where that can show a range of commits
    is_compiled: bool


def built_from(installed: Installed, package: str) -> BuiltFrom | None:
    """None where the package does not tell."""
    record = installed.record_of(package)
    if record is None:
        return None
    files = installed.files_of(package)
    commit = _commit_in(installed, files, installed.environment.packages.get(package, ""))
    if commit is None:
        return None
    headers = (record / "METADATA").read_text("utf-8", "replace").partition("\n\n")[0]
    repository = _REPOSITORY.search(headers)
    return BuiltFrom(commit, repository[1] if repository else None, any(map(trees.is_compiled, files)))


def _commit_in(installed: Installed, files: list[str], version: str) -> str | None:
    """A wheel may have several top packages. If they name different commits, none is taken."""
    commits = set()
    for path in filter(_VERSION_FILE.fullmatch, files):
        if commit := _COMMIT.search((installed.site / path).read_text("utf-8", "replace")):
            commits.add(commit[1])
    if not commits and (label := _COMMIT_IN_LABEL.search(version)):
        commits.add(label[1])
    if len(commits) != 1:
        return None
    (only,) = commits
    return only if only.strip("0") else None
