"""Makes a project's own code importable from its tree, as an editable install does."""

import importlib.machinery
import os
import sys
from typing import Any, Sequence

from reproof.guest import report
from reproof.guest.watching import failures
from reproof.guest.watching.hooks import around, is_installed
from reproof.protocol import codec, events
from reproof.protocol.job import Job
from reproof.protocol.suite import PROJECT_VARIABLE, ProjectCode, Suite


def prepare(job: Job, suite: Suite) -> None:
    """In each Python of the run."""
    failures.left_to_pytest = True
    _provide(suite.code)
    if job.code.work_tree and job.code.checkout == job.target.root:
        _refuse_todays_code(job.code.work_tree, job.target.root)


def provide_in_a_shell() -> None:
    _provide(codec.read(os.environ[PROJECT_VARIABLE], ProjectCode))


def _provide(code: ProjectCode) -> None:
    sys.path[:0] = code.first
    sys.path.extend(folder for folder in code.last if folder not in sys.path)
    if code.generated:
        sys.meta_path.insert(0, _Generated(code.generated))


def _refuse_todays_code(work_tree: str, commit: str) -> None:
    """While a commit is tried, nothing may come from the working tree, as it would by an absolute path."""
    todays = os.path.join(work_tree, "")
    the_commits = os.path.join(os.path.realpath(commit), "")

    @around(importlib.machinery.SourceFileLoader, "get_code")
    def check_and_load(load: Any, loader: Any, fullname: str) -> Any:
        if not is_installed(loader.path):
            path = os.path.realpath(loader.path)
            if path.startswith(todays) and not path.startswith(the_commits):
                report.send(events.WrongCode(path, "the commit's code was to run, and not the working tree's"))
        return load(loader, fullname)


class _Generated:
    """A finder for the modules that a build adds to the tree's packages, such as `_version`."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        packages = name.split(".")[:-1]
        places = [os.path.join(folder, *packages) for folder in self._folders]
        spec = importlib.machinery.PathFinder.find_spec(name, [place for place in places if os.path.isdir(place)])
        return spec if spec is not None and spec.has_location else None
