"""How the guest is to run a project's own test."""

from typing import Callable, NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable

PROJECT_VARIABLE = "REPROOF_PROJECT"  # holds a `ProjectCode`, for the Pythons of a shell


@portable
class ProjectCode(NamedTuple):
    """What an editable install would give."""

    first: Tuple[str, ...] = ()  # folders that go before the installed packages, which hold a release of the project
    last: Tuple[str, ...] = ()
    generated: Tuple[str, ...] = ()  # folders with the modules that only a build makes
    scripts: Tuple[str, ...] = ()  # folders for PATH

    @property
    def folders(self) -> Tuple[str, ...]:
        return (*self.first, *self.last, *self.generated, *self.scripts)

    def with_paths(self, translate: Callable[[str], str]) -> "ProjectCode":
        return ProjectCode(*(tuple(map(translate, folders)) for folders in self))


@portable
class Suite(NamedTuple):
    selector: str  # what follows the file and "::" in a node id. Empty for all of the file
    folder: str  # the working directory
    settings: Optional[str]  # pytest's file of settings
    options: Tuple[str, ...]  # in place of its addopts
    trees: Tuple[str, ...] = ()  # for the harness: the folders of the settings, the project and its local dependencies
    ignored_modules: Tuple[str, ...] = ()  # for the harness: the working tree has them, and a commit cannot
    code: ProjectCode = ProjectCode()
    build: str = ""  # changes whenever what the project's build gives may have
    notes: Tuple[str, ...] = ()

    def with_paths(self, translate: Callable[[str], str]) -> "Suite":
        return self._replace(
            folder=translate(self.folder),
            settings=self.settings and translate(self.settings),
            code=self.code.with_paths(translate),
        )
