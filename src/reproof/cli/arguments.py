"""The flags that commands share, in both directions: from the command line, and back into one."""

import argparse
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from reproof.errors import UsageError
from reproof.guest.kinds.keys import suggest
from reproof.guest.kinds.signature import KEYS, Signature
from reproof.repro.credentials import redact
from reproof.repro.overrides import DEVICES, Overrides
from reproof.repro.values import DEPS, PLATFORMS


class Parser(argparse.ArgumentParser):
    takes_arguments = False

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{redact(message).removeprefix('argument ')}; see `{self.prog} --help`")

    def has_flag(self, flag: str) -> bool:
        return flag in self._option_string_actions

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        cut = words.index("--") if self.takes_arguments and "--" in words else len(words)
        options, unknown = self.parse_known_intermixed_args(words[:cut])
        options.arguments = tuple(words[cut + 1 :])
        for word in unknown:
            flag = word.partition("=")[0]
            if flag.startswith("-"):
                raise UsageError(f"{flag}: unknown flag; {suggest(flag, list(self._option_string_actions))}")
            self.error(f"{word}: one argument too many")
        return options


def add_overrides(parser: Parser) -> None:
    add = parser.add_argument_group("environment").add_argument
    add("--with", dest="requirements", action="append", default=[], metavar="REQ", help="add or replace a requirement")
    about = "install this list: a requirements file, pip's or conda's list, environment.yml, uv.lock or pylock.toml"
    add("-r", "--requirement", dest="files", type=Path, action="append", default=[], metavar="FILE", help=about)
    if not parser.has_flag("--deps"):  # a command that varies releases has its own
        about = "dependencies and a Python of the pinned release's date, or today's dependencies"
        add("--deps", dest="own_deps", choices=DEPS, help=about)
    add("--python", metavar="X.Y", help="use this Python")
    add("--env", metavar="NAME", help="use one of the header's named environments")
    add("--interpreter", type=Path, metavar="PATH", help="use an existing environment as it is")
    add("--checkout", type=Path, metavar="PATH", help="use this source tree in place of the package")
    add("--patch", type=Path, metavar="FILE", help="apply this diff to the package, or to the checkout")
    add("--package", metavar="NAME", help="the package to act on, in place of the header's")
    add("--build-command", metavar="COMMAND", help="how to build the source tree")
    add("--build", action="append", default=[], metavar="NAME", help="build this package from source")
    add("--refresh", action="store_true", help="look for newer releases of what is not pinned")
    if not parser.has_flag("--max-download"):
        about = "download no more than this in all (default: a notice above 1, and on a terminal a question)"
        add("--max-download", dest="download_limit", type=float, metavar="GB", help=about)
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
    add = parser.add_argument_group("signature, in place of the header's").add_argument
    for key in KEYS.values():
        add(f"--{key.name}", type=float if key.is_number else str, metavar=key.metavar, help=key.help)
    parser.takes_arguments, parser.epilog = True, "What follows `--` are the script's own arguments."


def add_output(parser: Parser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="the file to write")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")


def read_overrides(options: argparse.Namespace) -> Overrides:
    signature = Signature(*(getattr(options, key) for key in Signature()._fields))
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
        deps=getattr(options, "own_deps", None),
        max_download=getattr(options, "download_limit", None),
        requirement_files=tuple(options.files),
        allow_write=tuple(options.allow_write),
        isolated=options.isolated,
    )


def override_words(overrides: Overrides) -> list[str]:
    """They go last in a command, since the script's arguments end them."""
    device = None if overrides.device == "auto" else overrides.device
    pairs: list[tuple[str, object]] = [("env", overrides.env), ("python", overrides.python)]
    pairs += [("platform", overrides.platform), ("deps", overrides.deps)]
    pairs += [("with", redact(requirement)) for requirement in overrides.requirements]
    pairs += [("checkout", overrides.checkout), ("patch", overrides.patch), ("package", overrides.package)]
    pairs += [("build-command", overrides.build_command and redact(overrides.build_command))]
    pairs += [("build", name) for name in overrides.build]
    pairs += [("interpreter", overrides.interpreter), ("device", device), ("repeat", overrides.repeat)]
    pairs += [("timeout", overrides.timeout), ("memory", overrides.memory), ("max-download", overrides.max_download)]
    pairs += [("pass-env", name) for name in overrides.pass_env]
    pairs += [("allow-write", path) for path in overrides.allow_write]
    isolation = {None: [], True: ["--isolated"], False: ["--no-isolated"]}[overrides.isolated]
    arguments = ["--", *map(redact, overrides.arguments)] if overrides.arguments else []
    files = [word for file in overrides.requirement_files for word in ("-r", re.sub("^-", "./-", str(file)))]
    return files + flag_words(pairs) + isolation + signature_words(overrides.signature or Signature()) + arguments


def signature_words(signature: Signature) -> list[str]:
    return flag_words(sorted(signature.table.items(), key=lambda pair: pair[0] != signature.kind.name))


def flag_words(pairs: Sequence[tuple[str, object]]) -> list[str]:
    words = []
    for flag, value in pairs:
        if value is not None:
            text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
            words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return words


def shell_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """shlex spells an apostrophe in five characters, and messages are full of them."""
    return f'"{word}"' if "'" in word and not re.search(r'["$`!\n]|\\(\\|$)', word) else shlex.quote(word)
