"""The view for a stranger's code. Its mirror has only its own file, and of the rest it can read only what is named."""

import contextlib
import functools
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from reproof.errors import Untestable
from reproof.execution.confinement import readable
from reproof.execution.confinement.access import Access, Lessons, is_inside, outermost
from reproof.execution.confinement.folders import Workspace
from reproof.execution.confinement.mirror_views import MirrorView
from reproof.execution.confinement.new_root import add_partial_folders, make_root
from reproof.execution.confinement.withholding import Grants, grants_for
from reproof.processes.host import Host
from reproof.protocol.confinement import Attempt, Confinement, Guard, Incident, Mounts, Places
from reproof.protocol.obstacles import Obstacle

_CACHE = re.compile(r"__pycache__|\.hypothesis|\.\w+_cache")


class IsolatedView(MirrorView):
    """With namespaces the run has a root of its own. Without them, Landlock keeps it from the user's files."""

    def __init__(self, access: Access, workspace: Workspace, host: Host, lessons: Lessons) -> None:
        if not host.can_isolate or access.isolation is None:
            raise Untestable(
                "this host cannot isolate a stranger's code, which needs Landlock or namespaces",
                Obstacle.CANNOT_ISOLATE,
            )
        self._isolation = access.isolation
        self.root: Path | None = None  # of the latest process
        self.for_the_root: dict[Path, Path] = {}  # saved files, by the absolute paths at which the run finds them
        super().__init__(access, workspace, host, replace(lessons, layers_fail=True))

    def withholds(self, path: str) -> bool:
        original = Path(self.outside(path))
        if is_inside(original, self.access.allowed) or self._is_not_missed(original):
            return False
        if Path(path).is_relative_to(self.workspace.scratch):
            return not os.path.lexists(path)
        return self.root is None or not os.path.lexists(f"{self.root}{path}")

    def places(self) -> Places:
        places = super().places()._replace(readable=self._real_paths)
        if not self.host.has_namespaces:
            return places
        return places._replace(layered=("/",), protected=(*places.protected, *self._real_paths))

    def confinement(self) -> Confinement | None:
        confinement = super().confinement()
        assert confinement is not None
        listable = tuple(map(str, outermost(self._grants.in_part)))
        return confinement._replace(has_network=self._isolation.has_network, listable=listable)

    def guard(self) -> Guard:
        return super().guard()._replace(sees_part=True)

    def can_provide_for(self, incident: Incident) -> bool:
        is_write = incident.attempt == Attempt.WRITE
        return is_write and self._is_in_environment(Path(incident.subject)) and not self._wanted_environment()

    def _is_not_missed(self, path: Path) -> bool:
        """It comes with a tree, or it is in a withheld cache, which its tool does without."""
        if not is_inside(path, self._isolation.trees):
            return False
        holders = [withheld for withheld in self._isolation.withheld if is_inside(path, [withheld])]
        return all(_CACHE.fullmatch(holder.name) for holder in holders)

    def _fill(self) -> None:
        self.mirror.root.mkdir()
        for tree in outermost(self._isolation.trees):
            self.mirror.link(tree)
        self._take_out_the_withheld()
        if self._wanted_environment():
            self._link_environment()
        for folder in (self.access.folder, *self.access.private):
            if not self.access.is_allowed(folder):
                self.mirror.make_folder(folder)
        script = self._isolation.script
        if script and script not in self.access.edits and not self.access.is_allowed(script):
            self.mirror.put(script, script.read_bytes())
        self._put_edits_and_allowed()

    def _take_out_the_withheld(self) -> None:
        """An environment in the project's `.venv` is linked in again."""
        withheld = [path for path in self._isolation.withheld if is_inside(path, self._isolation.trees)]
        for path in withheld:
            self.mirror.take_out(path)
        for path in outermost(self._isolation.readable):
            if is_inside(path, withheld):
                self.mirror.link(path)

    def _link_environment(self) -> None:
        assert self.access.environment
        for path in outermost(self._isolation.readable):
            if path.is_relative_to(self.access.environment) and not is_inside(path, self._isolation.trees):
                self.mirror.link(path)

    def _mounts_for(self, places: Places) -> Mounts:
        mounts = super()._mounts_for(places)
        has_own_network = not self._isolation.has_network
        self.root = make_root(self.workspace.control, self._paths, has_own_network)
        add_partial_folders(self.root, self._grants)
        self._put_saved_files(self.root)
        read_only = tuple(path for path in mounts.read_only if path != "/proc")
        return mounts._replace(read_only=read_only, root=str(self.root), has_own_network=has_own_network)

    def _put_saved_files(self, root: Path) -> None:
        for path, file in self.for_the_root.items():
            copy = Path(f"{root}{path}")
            is_behind_a_link = copy.resolve() != copy  # it would lead out of the root
            if not is_behind_a_link and not is_inside(path, [*self.access.roots, *self._paths]):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, copy)

    @functools.cached_property
    def _paths(self) -> list[Path]:
        """What the run may read. The user's folders stay hidden even where they lie in one of the system's."""
        hidden = [folder for folder in self.access.private if not is_inside(folder, self._isolation.trees)]
        with contextlib.suppress(RuntimeError):  # the user has no home
            hidden.append(Path.home().resolve())
        paths = [*readable.system_paths(), *self._isolation.readable]
        if self._isolation.has_network or not self.host.has_namespaces:
            paths += readable.FOR_NAMES
        return [*readable.apart_from(filter(Path.exists, paths), hidden), *self._isolation.trees]

    @functools.cached_property
    def _grants(self) -> Grants:
        return grants_for(self._paths, self._isolation.withheld)

    @functools.cached_property
    def _real_paths(self) -> tuple[str, ...]:
        return tuple(str(path) for path in outermost(self._grants.whole) if not self.access.is_allowed(path))
