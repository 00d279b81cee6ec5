"""The view on a host with overlays."""

from pathlib import Path

from reproof.execution.confinement.access import Access, Lessons, is_inside
from reproof.execution.confinement.folders import Workspace, first_entries
from reproof.execution.confinement.layers import MountTable
from reproof.execution.confinement.view import View
from reproof.processes.host import Host
from reproof.protocol.confinement import Attempt, Incident

_LONGEST_COVER = 40  # sockets go in the temporary folder, and a socket's path has only 107 bytes
_ENTRIES_LOOKED_AT = 200
_MOST_LINKED = 4  # folders that get a layer ahead. Any other gets one on a second try


class OverlayView(View):
    """The run works in the user's own folders, under layers."""

    def __init__(self, access: Access, workspace: Workspace, host: Host, lessons: Lessons) -> None:
        super().__init__(access, workspace, host, lessons)
        self._add_layers([access.folder, *access.private, *_linked_from(access.folder), *self._usual_folders()])
        for path, text in access.edits.items():
            self.layers.put(path, text)
        cover = self.layers.cover_of(access.folder)
        if cover and self._can_hold_the_temporary_folder(cover):
            self.temporary = cover / f".{workspace.scratch.name}"
            self.layers.add_folder(self.temporary)

    @staticmethod
    def fits(access: Access, host: Host, lessons: Lessons) -> bool:
        if not host.has_namespaces or lessons.needs_mirror or lessons.layers_fail:
            return False
        if any(access.is_allowed(path) for path in access.edits):
            return False
        mounts = MountTable()
        return all(access.is_allowed(root) or mounts.can_cover(root) for root in access.roots)

    def _can_hold_the_temporary_folder(self, cover: Path) -> bool:
        """Where the user can rename a temporary file into their folder, the run needs both under one layer."""
        is_on_the_same_disk = cover.stat().st_dev == self.workspace.scratch.stat().st_dev
        is_out_of_sight = cover not in self.access.roots and not self.access.is_allowed(self.access.folder)
        return is_on_the_same_disk and is_out_of_sight and len(str(cover)) <= _LONGEST_COVER

    def can_provide_for(self, incident: Incident) -> bool:
        return self.needs_a_mirror_for(incident) or super().can_provide_for(incident)

    def needs_a_mirror_for(self, incident: Incident) -> bool:
        path = Path(incident.subject)
        is_its_own = is_inside(path, [*self.access.roots, self.temporary, self.workspace.scratch])
        return incident.attempt == Attempt.BEYOND_OVERLAY and (is_its_own or path in self.lessons.wanted)


def _linked_from(folder: Path) -> list[Path]:
    """Data on another disk is often linked into a project."""
    entries = first_entries(folder, _ENTRIES_LOOKED_AT)
    links = [entry for entry in entries if entry.is_symlink() and entry.is_dir()]
    return [Path(link).resolve() for link in links[:_MOST_LINKED]]
