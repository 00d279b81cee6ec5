"""What `shrink` and `export` share: a new file that holds all that it was run with, except for the secrets."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from reproof.commands.secret_literals import expression_for, without_secrets
from reproof.commands.source_text import SourceText
from reproof.errors import UsageError
from reproof.repro.bug import KnownBug
from reproof.repro.credentials import redact, without_login
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.header_writer import render_header
from reproof.repro.redaction.secrets import Piece, Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.repro.requirements import minor_of, name_of, public, python_range, retarget, url_of
from reproof.repro.saver import savers_for
from reproof.repro.values import Repro

_HEADER = re.compile(r"(?ims)^#\s*///\s*script\s*$.*?^#\s*///[ \t]*$\n?")
_SHEBANG_AND_ENCODING = re.compile(r"\A(#!.*\n)?([ \t]*#.*coding[:=].*\n)?")  # what we write is UTF-8
_SECRETS_CHECK = """\
for _name in {names}:
    if _name not in os.environ:
        sys.exit(f"a secret was taken out of this file; set {{_name}}, and with Reproof add --pass-env {{_name}}")
"""
_INTO_THE_ARGUMENTS = """\
    sys.argv[1:] = [_word.replace("${" + _name + "}", os.environ[_name]) for _word in sys.argv[1:]]
"""


def check_destination(repro: Repro, output: Path | str, force: bool) -> Path:
    path = Path(output).expanduser().absolute()
    if path.exists() and path.samefile(repro.path):
        raise UsageError(f"-o: {output} is the original, which is never changed; name another file")
    if path.is_dir():
        raise UsageError(f"-o: {output} exists; name another file")
    if path.exists() and not force:
        raise UsageError(f"-o: {output} exists; name another file, or add --force")
    return path


def body_of(repro: Repro) -> str:
    without_header = _HEADER.sub("", repro.source, count=1)
    return _SHEBANG_AND_ENCODING.sub("", without_header).strip("\n") + "\n"


class OutputFile:
    """The parts of one new file. Give it all of the code first: the other parts say which secrets that code needs."""

    def __init__(self, experiment: Experiment, bug: KnownBug, secrets: Secrets) -> None:
        self._experiment = replace(experiment, bug=bug)
        self._secrets = secrets
        self._required: dict[str, None] = {}  # the variables without which the file refuses to run, in order
        self._passed: list[str] = []  # the private variables of --pass-env, which a package may have read
        self._assignments: list[str] = []  # code that sets the variables that have a secret inside them
        self.variables: dict[str, str] = {}
        self.arguments = [self._clean_argument(argument) for argument in experiment.arguments]
        passed = {name: os.environ[name] for name in experiment.overrides.pass_env if name in os.environ}
        for name, value in (dict(experiment.setup.variables) | passed).items():
            self._add_variable(name, value, is_passed=name in passed)

    def clean_script(self, text: str) -> str:
        """For the main script, which gets its `import os` with `supplying_code`."""
        clean = without_secrets(text, self._secrets)
        self._require(clean.variables)
        self._require(name for name in self._passed if re.search(rf"\b{name}\b", text))
        return clean.text

    def clean_module(self, text: str) -> str:
        clean = self.clean_script(text)
        if clean.count("os.environ[") == text.count("os.environ["):
            return clean
        return SourceText(clean).with_first_statements("import os\n")

    def supplying_code(self) -> str:
        """Lines that put the secrets back from the environment. They need `os` and `sys`."""
        if not self._required:
            return ""
        code = _SECRETS_CHECK.format(names=json.dumps(list(self._required)))
        if self.arguments != list(self._experiment.arguments):
            code += _INTO_THE_ARGUMENTS
        return code + "".join(self._assignments)

    @property
    def required_secrets(self) -> tuple[str, ...]:
        return tuple(self._required)

    @property
    def notes(self) -> tuple[str, ...]:
        names = ", ".join(self._required)
        return (f"secrets were taken out, so whoever runs the file must set {names}",) if names else ()

    def header(
        self,
        environment: Environment,
        requirements: Iterable[str],
        folder: Path,
        uv: dict[str, Any],
        own_keys: dict[str, Any] | None = None,
    ) -> str:
        """Each requirement is pinned to the version that ran. `folder` is the file's, and `uv` is its [tool.uv]."""
        optional = self._experiment.spec.listing.optional
        installed = [
            line for line in requirements if name_of(line) in environment.packages or name_of(line) not in optional
        ]
        reproof_table = _environment_keys(self._experiment, environment, installed, folder) | self._running_keys()
        reproof_table |= own_keys or {}
        tools = {"uv": self._secrets.hide_in(_without_empty(uv)), "reproof": _without_empty(reproof_table)}
        table = {
            "requires-python": python_range(minor_of(environment.python)),
            "dependencies": [_pinned(requirement, installed, environment) for requirement in installed],
            "tool": _without_empty(tools),
        }
        return self._advice(installed) + render_header(table)

    def experiment_of(self, written: Repro) -> Experiment:
        """The written file as someone runs it who has the secrets, in the original's environment."""
        experiment = self._experiment
        values = self._secrets.values
        supplied = {name: values[name] for name in self._required if name in values and name not in self._passed}
        variables = tuple((self.variables | supplied).items())
        setup = replace(experiment.setup, before=written.setup().before, before_with=written.setup().before_with)
        return replace(
            experiment,
            repro=written,
            setup=replace(setup, args=tuple(self.arguments), variables=variables),
            overrides=replace(experiment.overrides, arguments=()),
            bug=replace(experiment.bug, signatures=written.signatures),
        )

    def _require(self, names: Iterable[str]) -> None:
        self._required |= dict.fromkeys(names)

    def _clean_argument(self, argument: str) -> str:
        pieces = self._secrets.split(argument)
        self._require(piece.text for piece in pieces if piece.is_name)
        return "".join(f"${{{piece.text}}}" if piece.is_name else piece.text for piece in pieces)

    def _add_variable(self, name: str, value: str, is_passed: bool) -> None:
        pieces = self._secrets.split(value)
        names = [piece.text for piece in pieces if piece.is_name]
        if not names:
            self.variables[name] = value
        elif is_passed:
            self._passed.append(name)
        else:
            self._require(names)
            if pieces != [Piece(name, is_name=True)]:
                self._assignments.append(f"os.environ[{json.dumps(name)}] = {expression_for(pieces)}\n")

    def _advice(self, requirements: list[str]) -> str:
        """A comment for the top of the file."""
        lines = []
        if names := list(dict.fromkeys([*self._required, *self._passed])):
            lines.append(f"# This ran with private values, which were left out: {', '.join(names)}.\n")
            lines.append("# Set them as environment variables. With Reproof, also add --pass-env NAME for each.\n")
        for requirement in requirements:
            if redact(requirement) != requirement:
                lines.append(
                    f"# The address of {name_of(requirement)} was cut short. Give the whole one with --with.\n"
                )
        return "".join(lines) + "\n" if lines else ""

    def _running_keys(self) -> dict[str, Any]:
        experiment = self._experiment
        issue = without_login(experiment.repro.issue or "")
        signatures = [hide_in_signature(signature, self._secrets).table for signature in experiment.bug.signatures]
        return {
            "issue": self._secrets.hide(issue),
            "isolated": experiment.repro.isolated or experiment.isolated,
            "timeout": experiment.timeout,
            "memory": experiment.memory,
            "repeat": experiment.bug.repeats if experiment.bug.repeats > 1 else None,
            "args": self.arguments,
            "variables": self.variables,
            "signature": signatures,
        }


def _environment_keys(
    experiment: Experiment, environment: Environment, requirements: list[str], folder: Path
) -> dict[str, Any]:
    setup = experiment.setup
    application = experiment.own_code.application
    names = set(map(name_of, requirements))
    without_dependencies = [name for name in experiment.spec.no_deps if name in names]
    built = [name for name in experiment.spec.allowance.builds if name in environment.packages]
    preloads = [os.path.relpath(experiment.repro.path.parent / name, folder) for name in setup.preload]
    return {
        "package": setup.package if setup.package in environment.packages else None,
        "platform": experiment.overrides.platform_in(setup),
        "no-deps": without_dependencies,
        "build": built,
        "preload": preloads,
        "exclude-newer": None if experiment.added else setup.exclude_newer,
        "deps": experiment.deps,
        **before_keys(experiment, folder),
        "checkout": application and {"name": application.name, "files": application.files},
    }


def before_keys(experiment: Experiment, folder: Path) -> dict[str, Any]:
    """For the header of a new file in that folder."""
    before = experiment.before
    if before is None:
        return {}
    script = Path(os.path.relpath(before.script, folder.resolve())).as_posix()
    # The new header has other dependencies, so the script's own are spelt out.
    wanted = dict.fromkeys([*before.requirements, *savers_for(experiment)[0].spec.requirements])
    return {"before": script, "before-with": list(map(redact, wanted))}


def _pinned(requirement: str, requirements: list[str], environment: Environment) -> str:
    name = name_of(requirement)
    if url_of(requirement) or name == environment.replaced or name not in environment.packages:
        return redact(requirement)
    _, semicolon, marker = requirement.partition(";")
    return retarget(tuple(requirements), name, f"=={public(environment.packages[name])}{semicolon}{marker}")


def _without_empty(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}
