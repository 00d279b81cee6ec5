"""Decides which modules go into an export: the user's own, unless they are private, and those of the kit."""

import ast
import importlib.util
import shutil
import subprocess
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import reproof
from reproof.commands.added_folders import added_folders
from reproof.commands.export import prelude
from reproof.commands.export.inlining import Inlined, imports_of, inline
from reproof.commands.output_file import body_of
from reproof.commands.source_text import SourceText
from reproof.errors import UsageError
from reproof.repro.experiment import Experiment
from reproof.repro.files import imports_in
from reproof.repro.requirements import name_of
from reproof.repro.targets import load
from reproof.repro.values import REPROS_FOLDER

_KIT = "reproof/kit/"
_FUZZING = "reproof.guest.fuzzing"
_CHECKOUT_PLUGIN = "no_checkout"


class LocalModules:
    def __init__(self, experiment: Experiment, embedded: Collection[Path], copies_the_project: bool = True) -> None:
        """Without `copies_the_project`, only the modules that serve repros go in, and those that are embedded."""
        self._copies_the_project = copies_the_project
        repro = experiment.repro
        self._embedded = embedded
        self._is_isolated = experiment.isolated
        self._folders = list(dict.fromkeys([repro.path.parent, repro.root, *added_folders(repro)]))
        before = experiment.before
        if before:
            self._folders = list(dict.fromkeys([*self._folders, before.script.parent]))
        self._installed = {
            name_of(requirement) for setup in repro.setups.values() for requirement in setup.dependencies
        }
        self.paths: dict[str, Path] = {}  # the user's files that were read, by their path from the import path
        self.imported: dict[Path, Path] = {}  # the project's own, each with the folder that it is imported from
        self.ignored: set[Path] = set()  # those that were left out because git ignores them
        try:
            conftests = [] if repro.outline.is_script else self._conftests()
            self.before_script = SourceText(body_of(load(before.script))).text if before else ""
            inlined = inline(body_of(repro), conftests, self._read_module, imports_in(self.before_script))
        except (SyntaxError, UnicodeError) as error:
            raise UsageError(f"{repro.path}: it or a file that it imports cannot be parsed: {error}; mend it") from None
        if any(name.startswith(_FUZZING) for name in imports_of(inlined)):
            raise UsageError(
                f"{repro.path}: uses the fuzz kit outside campaign(); write the calls out as a plain script"
            )
        self.inlined = _with_stand_ins(inlined)

    def users_own(self) -> dict[str, str]:
        """The inlined files that the user wrote."""
        return {name: text for name, text in self.inlined.files.items() if not name.startswith("reproof/")}

    def _conftests(self) -> list[str]:
        files = [folder / "conftest.py" for folder in reversed(self._folders)]
        return [_text_of(file) for file in files if file.is_file() and self._may_hold(file)]

    def _read_module(self, name: str) -> str | None:
        if name.startswith(_KIT):
            file = Path(reproof.__file__).parents[1] / name
            return _text_of(file) if file.is_file() else None
        top_level = name_of(name.partition("/")[0].removesuffix(".py"))
        if top_level == "reproof" or top_level in self._installed:  # an installed package hides its own source tree
            return None
        files = [folder / name for folder in self._folders if (folder / name).is_file()]
        if not files or not self._may_hold(files[0]):
            return None
        folder = files[0].parents[name.count("/")]
        serves_repros = top_level == "fixtures" or folder.name == REPROS_FOLDER
        if not (self._copies_the_project or serves_repros or files[0] in self._embedded):
            self.imported[files[0]] = folder
            return None
        self.paths[name] = files[0]
        return _text_of(files[0])

    def _may_hold(self, file: Path) -> bool:
        if file in self._embedded:
            return True
        if self._is_isolated:  # a stranger's import must not pull the user's files into what is sent back
            return False
        if _git_ignores(file) or _git_ignores(file.resolve()):
            self.ignored.add(file)
            return False
        return True


def _with_stand_ins(inlined: Inlined) -> Inlined:
    """Adds small modules for what the code would have got from Reproof."""
    files = dict(inlined.files)
    plugins = inlined.plugins
    if any(name.startswith("reproof.guest") for name in imports_of(inlined)):
        files["reproof/guest.py"] = prelude.GUEST
    parameters = {node.arg for node in ast.walk(ast.parse(inlined.script)) if isinstance(node, ast.arg)}
    if "checkout" in parameters:
        files[f"{_CHECKOUT_PLUGIN}.py"] = prelude.CHECKOUT_FIXTURE
        plugins = (*plugins, _CHECKOUT_PLUGIN)
    return replace(inlined, files=files, plugins=plugins)


def _git_ignores(file: Path) -> bool:
    """Inside a repository that git cannot be asked about, any file may be an ignored one."""
    if not any((folder / ".git").exists() for folder in file.parents):
        return False
    git = shutil.which("git")
    if git is None:
        return True
    command = [git, "check-ignore", "--quiet", "--", f"./{file.name}"]
    answer = subprocess.run(command, cwd=file.parent, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return answer.returncode != 1


def _text_of(file: Path) -> str:
    """Raises SyntaxError."""
    text = importlib.util.decode_source(file.read_bytes())
    SourceText(text)
    return text
