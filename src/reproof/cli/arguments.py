"""The flags that commands share, in both directions: from the command line, and back into one."""

import argparse
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from reproof.errors import UsageError
from reproof.guest.kinds.keys import suggest
from reproof.guest.kinds.signature import KEYS, Signature
from reproof.repro.credentials import redact
from reproof.repro.overrides import DEVICES, Overrides
from reproof.repro.values import DEPS, PLATFORMS

if TYPE_CHECKING:
    from reproof.repro.redaction.secrets import Secrets

Flags = Sequence[tuple[str, object]]  # each flag's name without its dashes, and its value or None


class Parser(argparse.ArgumentParser):
    takes_arguments = False  # whether the script's own may follow `--`

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{redact(message).removeprefix('argument ')}; see `{self.prog} --help`")

    def has_flag(self, flag: str) -> bool:
        return flag in self._option_string_actions

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        end = words.index("--") if self.takes_arguments and "--" in words else len(words)
        options, unknown = self.parse_known_intermixed_args(words[:end])
        if unknown:
            self._refuse(unknown[0])
        options.arguments = tuple(words[end + 1 :])
        return options

    def _refuse(self, word: str) -> NoReturn:
        if not word.startswith("-"):
            self.error(f"{word}: one argument too many")
        flag = word.partition("=")[0]
        raise UsageError(f"{flag}: unknown flag; {suggest(flag, list(self._option_string_actions))}")


def add_overrides(parser: Parser) -> None:
    _add_environment_flags(parser)
    _add_running_flags(parser)
    _add_before_flags(parser)
    add = parser.add_argument_group("signature, in place of the header's").add_argument
    for key in KEYS.values():
        if key.metavar:
            add(f"--{key.name}", type=float if key.is_number else str, metavar=key.metavar, help=key.help)
        else:
            add(f"--{key.name}", action="store_const", const=True, help=key.help)
    parser.takes_arguments = True
    parser.epilog = "What follows `--` are the script's own arguments."


def _add_environment_flags(parser: Parser) -> None:
    add = parser.add_argument_group("environment").add_argument
    add("--with", dest="requirements", action="append", default=[], metavar="REQ", help="add or replace a requirement")
    about = "install this list: a requirements file, pip's or conda's list, environment.yml, uv.lock or pylock.toml"
    add("-r", "--requirement", dest="files", type=Path, action="append", default=[], metavar="FILE", help=about)
    if not parser.has_flag("--deps"):  # a command that varies releases has its own
        about = "dependencies and a Python of the pinned release's date, or today's dependencies"
        add("--deps", dest="pinned_deps", choices=DEPS, help=about)
    add("--python", metavar="X.Y", help="use this Python")
    add("--env", metavar="NAME", help="use one of the header's named environments")
    add("--interpreter", type=Path, metavar="PATH", help="use an existing environment as it is")
    add("--checkout", type=Path, metavar="PATH", help="use this source tree in place of the package")
    add("--patch", type=Path, metavar="FILE", help="apply this diff to the package, or to the checkout")
    add("--package", metavar="NAME", help="the package to act on, in place of the header's")
    add("--build-command", metavar="COMMAND", help="how to build the source tree")
    add("--build", action="append", default=[], metavar="NAME", help="build this package from source")
    add("--refresh", action="store_true", help="look for newer releases of what is not pinned")
    if not parser.has_flag("--max-download"):  # `matrix` has its own
        about = "download no more than this in all (default: a notice above 1, and on a terminal a question)"
        add("--max-download", dest="download_limit", type=float, metavar="GB", help=about)


def _add_running_flags(parser: Parser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--platform", type=str.lower, choices=PLATFORMS, help="windows runs Windows builds, under Wine on Linux")
    add("--device", choices=DEVICES, default="auto")
    add("--repeat", type=int, metavar="N", help="run N times, each with another hash seed")
    add("--timeout", type=float, metavar="SECONDS", help="limit for one repeat (default: 900)")
    add("--memory", type=float, metavar="GB", help="limit on resident memory (default: half the machine's)")
    add("--pass-env", action="append", default=[], metavar="NAME", help="let the repro see this variable")
    about = "let the run's writes under this path be real"
    add("--allow-write", type=Path, action="append", default=[], metavar="PATH", help=about)
    about = "no network, and no reading of your files (default: as the header says)"
    add("--isolated", action=argparse.BooleanOptionalAction, help=about)


def _add_before_flags(parser: Parser) -> None:
    add = parser.add_argument_group("saved files").add_argument
    add("--before", type=Path, metavar="SCRIPT", help="run this first, once; the repro gets the files that it writes")
    add("--before-with", action="append", default=[], metavar="REQ", help="the release under which that script runs")


def add_output(parser: Parser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="the file to write")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")


def read_overrides(options: argparse.Namespace) -> Overrides:
    signature = Signature(*(getattr(options, field) for field in Signature._fields))
    return Overrides(
        requirements=tuple(options.requirements),
        python=options.python,
        env=options.env,
        interpreter=options.interpreter.expanduser() if options.interpreter else None,
        checkout=options.checkout,
        patch=options.patch,
        package=options.package,
        build=tuple(options.build),
        build_command=options.build_command,
        refresh=options.refresh,
        device=options.device,
        platform=options.platform,
        repeat=options.repeat,
        timeout=options.timeout,
        memory=options.memory,
        pass_env=tuple(options.pass_env),
        signature=None if signature == Signature() else signature,
        arguments=options.arguments,
        deps=getattr(options, "pinned_deps", None),
        max_download=getattr(options, "download_limit", None),
        requirement_files=tuple(options.files),
        allow_write=tuple(options.allow_write),
        isolated=options.isolated,
        before=options.before,
        before_with=tuple(options.before_with),
    )


def override_words(overrides: Overrides, secrets: "Secrets | None" = None) -> list[str]:
    """The flags that give these overrides again, without their secrets. They must end the command."""
    words = []
    for file in overrides.requirement_files:
        words += ["-r", re.sub("^-", "./-", str(file))]
    words += flag_words([*_environment_flags(overrides), *_before_flags(overrides), *_running_flags(overrides)])
    if overrides.isolated is not None:
        words.append("--isolated" if overrides.isolated else "--no-isolated")
    if overrides.signature or overrides.arguments:
        words += _words_that_may_hold_secrets(overrides, secrets)
    return words


def _environment_flags(overrides: Overrides) -> Flags:
    return [
        ("env", overrides.env),
        ("python", overrides.python),
        ("platform", overrides.platform),
        ("deps", overrides.deps),
        *(("with", redact(requirement)) for requirement in overrides.requirements),
        ("checkout", overrides.checkout),
        ("patch", overrides.patch),
        ("package", overrides.package),
        ("build-command", overrides.build_command and redact(overrides.build_command)),
        *(("build", name) for name in overrides.build),
        ("interpreter", overrides.interpreter),
    ]


def _before_flags(overrides: Overrides) -> Flags:
    requirements = [("before-with", redact(requirement)) for requirement in overrides.before_with]
    return [("before", overrides.before), *requirements]


def _running_flags(overrides: Overrides) -> Flags:
    return [
        ("device", None if overrides.device == "auto" else overrides.device),
        ("repeat", overrides.repeat),
        ("timeout", overrides.timeout),
        ("memory", overrides.memory),
        ("max-download", overrides.max_download),
        *(("pass-env", name) for name in overrides.pass_env),
        *(("allow-write", path) for path in overrides.allow_write),
    ]


def _words_that_may_hold_secrets(overrides: Overrides, secrets: "Secrets | None") -> list[str]:
    from reproof.repro.redaction.secrets import Secrets
    from reproof.repro.redaction.signatures import hide_in_signature

    secrets = secrets or Secrets(overrides)
    words = []
    if overrides.signature:
        words += signature_words(hide_in_signature(overrides.signature, secrets))
    if overrides.arguments:
        words += ["--", *(ScriptArgument(argument, secrets) for argument in overrides.arguments)]
    return words


class ScriptArgument(str):
    """An argument with `$NAME` for each secret. `shell_line` lets the shell expand those, and nothing else in it."""

    quoted: str
    variables: list[str]

    def __new__(cls, argument: str, secrets: "Secrets") -> "ScriptArgument":
        pieces = secrets.split(argument)
        word = super().__new__(cls, "".join(f"${text}" if is_name else text for text, is_name in pieces))
        word.quoted = "".join(f'"${text}"' if is_name else _quoted(text) for text, is_name in pieces)
        word.variables = [text for text, is_name in pieces if is_name]
        return word


def signature_words(signature: Signature) -> list[str]:
    """The flag that names the signature's kind comes first."""
    return flag_words(sorted(signature.table.items(), key=lambda flag: flag[0] != signature.kind.name))


def flag_words(flags: Flags) -> list[str]:
    words = []
    for name, value in flags:
        if value is None:
            continue
        if value is True:
            words.append(f"--{name}")
            continue
        text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        words += [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
    return words


def shell_line(words: Sequence[str]) -> str:
    if sys.platform == "win32":
        return subprocess.list2cmdline(words)
    return " ".join(word.quoted if isinstance(word, ScriptArgument) else _quoted(word) for word in words)


def _quoted(word: str) -> str:
    """shlex spells an apostrophe in five characters, and messages are full of them."""
    is_safe_in_double_quotes = not re.search(r'["$`!\n]|\\(\\|$)', word)
    return f'"{word}"' if "'" in word and is_safe_in_double_quotes else shlex.quote(word)
