"""The view on a host with overlays."""

from pathlib import Path

from reproof.execution.confinement.access import Access, Lessons, is_inside
from reproof.execution.confinement.folders import Workspace
from reproof.execution.confinement.layers import MountTable
from reproof.execution.confinement.view import View
from reproof.processes.host import Host
from reproof.protocol.confinement import Attempt, Incident


class OverlayView(View):
    """The run works in the user's own folders, under layers."""

    def __init__(self, access: Access, workspace: Workspace, host: Host, lessons: Lessons) -> None:
        super().__init__(access, workspace, host, lessons)
        self._add_layers([access.folder, *access.private, *self._usual_folders()])
        for path, text in access.edits.items():
            self.layers.put(path, text)
        # A file that is written in the temporary folder and then renamed must stay on one file system.
        cover = self.layers.cover_of(access.folder)
        if cover and cover not in access.roots and not access.is_allowed(access.folder) and len(str(cover)) < 40:
            self.temporary = cover / f".{workspace.scratch.name}"  # short, as a socket's path has only 107 bytes
            self.layers.add_folder(self.temporary)

    @staticmethod
    def fits(access: Access, host: Host, lessons: Lessons) -> bool:
        if not host.has_namespaces or lessons.needs_mirror or lessons.layers_fail:
            return False
        if any(access.is_allowed(path) for path in access.edits):
            return False
        mounts = MountTable()
        return all(access.is_allowed(root) or mounts.can_cover(root) for root in access.roots)

    def can_provide_for(self, incident: Incident) -> bool:
        return self.needs_a_mirror_for(incident) or super().can_provide_for(incident)

    def needs_a_mirror_for(self, incident: Incident) -> bool:
        path = Path(incident.subject)
        is_its_own = is_inside(path, [*self.access.roots, self.temporary, self.workspace.scratch])
        return incident.attempt == Attempt.BEYOND_OVERLAY and (is_its_own or path in self.lessons.wanted)
