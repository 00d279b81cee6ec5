"""What goes into an export or a test: the script and its files, without secrets or paths of this machine."""

from pathlib import Path

from reproof.commands.export.local_modules import LocalModules
from reproof.commands.export.user_files import UserFiles
from reproof.commands.output_file import OutputFile
from reproof.errors import UsageError
from reproof.repro.experiment import Experiment
from reproof.repro.redaction.secrets import Secrets


class Contents:
    def __init__(self, experiment: Experiment, modules: LocalModules, user_files: UserFiles) -> None:
        self._user_files = user_files
        self._data_notes: list[str] = []
        self.secrets = Secrets.of(experiment)
        self.secrets.collect_from(*modules.users_own().values())
        self.output = OutputFile(user_files.relocated_experiment(), experiment.bug, self.secrets)
        self.script = self.output.clean_script(user_files.relocated_source(modules.inlined.script))
        self.files = {name: _as_file(text) for name, text in modules.inlined.files.items()}
        for name, text in modules.users_own().items():
            self.add_module(name, text)
        self.data_files = [path for path in user_files.embedded if path not in modules.paths.values()]
        for path in self.data_files:
            self.files[user_files.name_of(path)] = self._clean_data(path)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.output.notes, *self._data_notes)

    def add_module(self, name: str, text: str) -> None:
        """For one that the user wrote."""
        self.files[name] = _as_file(self.output.clean_module(self._user_files.relocated_source(text)))

    def _clean_data(self, path: Path) -> bytes:
        content = path.read_bytes()
        try:
            text = content.decode()
        except UnicodeDecodeError:
            values = [value.encode(errors="replace") for value in self.secrets.values.values()]
            if any(len(value) > 5 and value in content for value in values):
                raise UsageError(f"--embed: {path} holds a secret, and is not text; make one without it") from None
            return content
        hidden = self.secrets.hide(text)
        if hidden != text:
            self._data_notes.append(f"in {path.name}, a placeholder stands for each secret")
        return hidden.encode()


def _as_file(text: str) -> bytes:
    return (text.rstrip("\n") + "\n").encode()
