"""Other states of the code, for a bug in the project's own modules, which a captured repro names in `seen-in`.

A run sees other texts in the place of those files. The files themselves are only read.
"""

from dataclasses import replace
from pathlib import Path

from reproof.environments.checkout import git
from reproof.environments.checkout.patches import Patch, patched_files, read_patch
from reproof.errors import UsageError
from reproof.repro.experiment import Experiment
from reproof.repro.projects.states import top_of


def with_the_patch(experiment: Experiment, patch_file: Path) -> Experiment | None:
    """None where the patch is for a package, and not for the project."""
    patch = read_patch(patch_file)
    root = experiment.repro.root
    folder = next((folder for folder in (root, top_of(root)) if _is_for(patch, folder)), None)
    if folder is None:
        return None
    texts = {}
    for name, content in patched_files(patch, folder).items():
        if content is None:
            raise UsageError(f"--patch: it removes {name}; apply it yourself, and use --base in its place")
        texts[folder / name] = content.decode(errors="surrogateescape")
    return _with_texts(experiment.with_overrides(patch=None), texts)


def at_revision(experiment: Experiment, revision: str) -> Experiment:
    """Only Python files go back. Data and settings stay as they are today."""
    root = experiment.repro.root
    sha = git.commit_of(root, revision, "--base").sha
    listing = git.git(root, "diff-index", "--relative", "--name-only", "--diff-filter=DM", "-z", sha, "--", "*.py")
    texts = {}
    for name in listing.split("\0")[:-1]:
        path = root / name
        text = git.git(root, "cat-file", "blob", f"{sha}:./{name}")
        today = path.read_text("utf-8", "surrogateescape") if path.is_file() else ""
        if today.splitlines() != text.splitlines():  # a checkout may have other line ends than the repository
            texts[path] = text
    baseline = _with_texts(experiment, texts)
    if not baseline.edits:
        raise UsageError(f"verify: no Python file differs from {revision}; name the code without the fix with --base")
    return baseline


def _is_for(patch: Patch, folder: Path) -> bool:
    existing = [change.old for change in patch.changes if change.old]
    return bool(existing) and all((folder / name).is_file() for name in existing)


def _with_texts(experiment: Experiment, texts: dict[Path, str]) -> Experiment:
    """The repro itself is the same on both sides."""
    repro = experiment.repro
    edits = []
    for path, text in texts.items():
        if path.resolve() != path or not path.is_relative_to(repro.root):
            raise UsageError(f"{path}: is behind a link or outside {repro.root}, so it cannot be replaced")
        if path != repro.path:
            edits.append((path, text))
    return replace(experiment, edits=tuple(edits))
