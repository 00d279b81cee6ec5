"""The code that goes into a test: without secrets or paths of this machine, and with the files that it needs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from reproof.commands.export.contents import Contents
from reproof.commands.export.local_modules import LocalModules
from reproof.commands.export.user_files import UserFiles
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.experiment import Experiment


@dataclass(frozen=True, kw_only=True)
class Program:
    script: str
    is_script: bool  # or else a module of tests
    files: dict[str, bytes]  # to embed
    plugins: tuple[str, ...]
    script_among_data: str | None  # as in `Prelude`
    variables: dict[str, str]
    arguments: tuple[str, ...]
    import_folders: tuple[str, ...]  # of the user's modules, as paths from the test's folder
    imported: tuple[Path, ...]  # those modules
    held: frozenset[Path]  # the user's files that it holds or imports
    notes: tuple[str, ...]

    @classmethod
    def of(cls, experiment: Experiment, user_files: UserFiles, destination: Path, more_files: dict[str, bytes]) -> Self:
        """The project's own modules are imported, since a copy of one would never get the fix."""
        modules = LocalModules(experiment, user_files.embedded, copies_the_project=False)
        if modules.ignored:
            name = min(modules.ignored).name
            reason = f"it imports {name}, which git ignores, so others lack it; add --embed {name} if they may see it"
            raise Untestable(reason, Obstacle.NOT_STANDALONE)
        contents = Contents(experiment, modules, user_files)
        if contents.output.required_secrets:
            name = contents.output.required_secrets[0]
            reason = f"the test would need the secret {name}, which other contributors lack; take it out of the repro"
            raise Untestable(reason, Obstacle.NOT_STANDALONE)
        folders = [_way_to(folder, destination, experiment) for folder in modules.imported.values()]
        files = contents.files | more_files
        if any(name.startswith("reproof/") for name in files):  # or an installed Reproof would take their place
            files["reproof/__init__.py"] = b""
        return cls(
            script=contents.script,
            is_script=experiment.repro.outline.is_script,
            files=files,
            plugins=modules.inlined.plugins,
            script_among_data=user_files.script_name if contents.data_files else None,
            variables=contents.output.variables,
            arguments=tuple(contents.output.arguments),
            import_folders=tuple(dict.fromkeys(folders)),
            imported=tuple(modules.imported),
            held=frozenset({experiment.repro.path, *modules.paths.values(), *modules.imported, *user_files.embedded}),
            notes=tuple(contents.notes),
        )

    @property
    def path_code(self) -> str:
        """Lines that let the test import the user's modules. An installed package of the same name comes first."""
        lines = []
        for folder in self.import_folders:
            lines.append(f"sys.path.append(os.path.abspath(os.path.join(os.path.dirname(__file__), {folder!r})))\n")
        return "".join(lines)


def _way_to(folder: Path, destination: Path, experiment: Experiment) -> str:
    start = destination.parent.resolve()
    is_in_the_project = start.is_relative_to(experiment.folder) and folder.is_relative_to(experiment.folder)
    if not is_in_the_project and not start.is_relative_to(folder):
        reason = f"it imports modules from {folder}, so the test must go into that project; or add --embed for each"
        raise Untestable(reason, Obstacle.NOT_STANDALONE)
    return Path(os.path.relpath(folder, start)).as_posix()
