"""Chooses a run's view of the files, and gets out of it what the run wrote."""

import shutil
import warnings
from pathlib import Path

from reproof.errors import WeakConfinement
from reproof.execution.confinement.access import Access, Lessons
from reproof.execution.confinement.folders import Workspace, users_folders_in
from reproof.execution.confinement.isolated_view import IsolatedView
from reproof.execution.confinement.mirror_views import CopyView, MirrorView
from reproof.execution.confinement.overlay_view import OverlayView
from reproof.execution.confinement.view import View
from reproof.processes.host import this_host

_MOST_WATCHED = 3000  # folders


def view_of(access: Access, workspace: Workspace, lessons: Lessons) -> View:
    host = this_host(for_isolation=access.isolation is not None)
    if access.isolation:
        return IsolatedView(access, workspace, host, lessons)
    if host.weakness:
        warnings.warn(host.weakness, WeakConfinement, stacklevel=1)
    if OverlayView.fits(access, host, lessons):
        return OverlayView(access, workspace, host, lessons)
    if host.can_supervise:
        return MirrorView(access, workspace, host, lessons)
    return CopyView(access, workspace, host, lessons)


def watched_folders(view: View) -> tuple[str, ...] | None:
    """Where the kernel is to note what is opened. None where the user has too many folders for that."""
    folders = users_folders_in(view.access.roots, _MOST_WATCHED)
    if folders is None:
        return None
    return tuple(map(str, dict.fromkeys([*folders, *map(view.inside, folders)])))


def keep_files(view: View, destination: Path) -> None:
    """Copies what the run wrote. What it wrote outside the working directory goes under its folder's name."""
    for root in view.access.roots:
        for file, name in view.written_in(root):
            path = root / name
            start = view.access.folder if path.is_relative_to(view.access.folder) else root.parent
            copy = destination / path.relative_to(start)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)
