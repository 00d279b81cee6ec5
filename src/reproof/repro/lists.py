"""Lists of packages, as reporters send them: requirements files, pip's and conda's output, and lock files."""

import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from reproof.errors import UsageError
from reproof.repro import conda_lists, lock_lists, requirements
from reproof.repro.credentials import redact
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.files import imports_in
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of
from reproof.repro.values import Repro

LARGEST = 20 * 2**20  # bytes
# Headings, pip's remarks, and the prompt with the command that made the list.
_NOISE = re.compile(
    r"Package Version.*|[- ]+|\[notice\].*|(WARNING|DEPRECATION): .*|Using Python .*"
    r"|[^#]*\b(pip3?|conda|mamba) (list|freeze)\b.*"
)
_ROW = re.compile(r"([\w.-]+)\s+(\d[\w.+!-]*)(?:\s+(\S+).*)?")
_FOLDER = re.compile(r"/|[A-Za-z]:\\")


@dataclass(frozen=True)
class PackageList:
    requirements: tuple[str, ...] = ()  # without build labels such as +cu121. Markers may have a name come twice
    python: str = ""  # a range, such as "==3.11.*"; empty where the list does not say
    left_out: tuple[tuple[str, str], ...] = ()  # each entry, and why
    constraints: tuple[str, ...] = ()
    python_release: str | None = None  # "3.11.5", where the list is that exact
    repositories: tuple[str, ...] = ()  # "name @ git+...", for those of `left_out` that could be built

    def building(self, names: Collection[str]) -> "PackageList":
        """With the repositories of these names among the requirements."""
        taken = {name_of(each): each for each in self.repositories if name_of(each) in names}
        left_out = tuple(each for each in self.left_out if each[0] not in taken)
        return replace(self, requirements=(*self.requirements, *taken.values()), left_out=left_out)

    @property
    def notes(self) -> tuple[str, ...]:
        reasons = dict.fromkeys(why for _, why in self.left_out)
        named = {why: ", ".join(entry for entry, reason in self.left_out if reason == why) for why in reasons}
        notes = tuple(f"left out of the list ({why}): {entries}" for why, entries in named.items())
        return notes + ("the list names no package to install",) * (not self.requirements)


def read_list(*paths: Path | str, flag: str = "-r") -> PackageList:
    """Several files are read as one."""
    reader = _Reader()
    for path in paths:
        try:
            reader.file(Path(path).expanduser(), reader.wanted)
        except ValueError as error:
            raise UsageError(f"{flag}: {redact(str(error))}") from None
    return reader.result()


def read_list_text(text: str) -> PackageList:
    """A pasted list, which can name no file of this machine. Raises `UsageError` where it is no list."""
    reader = _Reader()
    try:
        reader.text(text, None, reader.wanted)
    except ValueError as error:
        raise UsageError(redact(str(error))) from None
    return reader.result()


def with_list(spec: EnvironmentSpec, listed: PackageList, needed: Collection[str] = ()) -> EnvironmentSpec:
    """The list in place of the spec's own versions. The `needed` names are never left out for want of a release."""
    names = set(map(name_of, listed.requirements))
    # A bare name in the list takes nothing from the header's pin.
    own = [each for each in spec.requirements if name_of(each) in listed.requirements]
    wanted = [_with_extras(each, spec.requirements) for each in listed.requirements]
    return replace(
        spec,
        python=listed.python or spec.python,
        requirements=requirements.replace(spec.requirements, requirements.replace(tuple(wanted), tuple(own))),
        constraints=requirements.replace(
            tuple(c for c in spec.constraints if name_of(c) not in names), listed.constraints
        ),
        undated=tuple(sorted({*spec.undated, *names})) if spec.exclude_newer else spec.undated,
        listed=tuple(sorted(names)),
        optional=tuple(sorted(names - set(needed))),
    )


def needed_by(repro: Repro, overrides: Overrides) -> set[str]:
    """The packages that the repro names. With another release of one, a verdict would not be about the list."""
    modules = {name.partition(".")[0] for name in imports_in(repro.source)} - {""}
    names = {requirements.normalise(name) for name in modules if not Path(name).is_dir()}
    return names | {*map(name_of, repro.setup(overrides.env).dependencies), overrides.package_of(repro) or ""}


def _with_extras(requirement: str, others: tuple[str, ...]) -> str:
    name = name_of(requirement)
    return requirement if "[" in requirement else requirements.retarget(others, name, requirement[len(name) :])


@dataclass
class _Reader:
    wanted: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    repositories: list[str] = field(default_factory=list)
    python: str = ""
    seen: set[Path] = field(default_factory=set)

    def result(self) -> PackageList:
        try:
            SpecifierSet(self.python)
        except InvalidSpecifier:
            self.left_out[f"python{self.python}"], self.python = "not understood", ""
        exact = re.fullmatch(r"==(3\.\d+)(\.\d+)?", self.python)
        return PackageList(
            tuple(dict.fromkeys(self.wanted)),
            f"=={exact[1]}.*" if exact else self.python,
            tuple(self.left_out.items()),
            tuple(dict.fromkeys(self.constraints)),
            self.python.removeprefix("==") if exact and exact[2] else None,
            tuple(self.repositories),
        )

    def file(self, path: Path, into: list[str]) -> None:
        import charset_normalizer

        if not path.is_file():
            raise ValueError(f"there is no file {path}; give a list of packages, such as the output of `pip freeze`")
        if path.stat().st_size > LARGEST:
            raise ValueError(f"{path}: a list of packages may have {LARGEST >> 20} MB at most")
        if path.resolve() not in self.seen:
            self.seen.add(path.resolve())
            try:
                self.text(str(charset_normalizer.from_path(path).best() or "?"), path.parent, into)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from None

    def text(self, text: str, folder: Path | None, into: list[str]) -> None:
        text = re.sub(r"(?m)^```.*|\ufeff", "", text).replace("\xa0", " ")  # as copied from a web page
        lines = [" ".join(line.split()) for line in text.splitlines()]
        if any(re.match(r"\[\[packages?\]\]|lock-version ?=", line) for line in lines):
            lines, python = lock_lists.lines_of("\n".join(lines))
            self.python = python or self.python
        elif any(line.startswith("dependencies:") for line in lines):
            for_conda, for_pip = conda_lists.entries_of(text)
            lines = [self._from_conda(each, conda_lists.from_spec(each)) for each in for_conda] + for_pip
        elif any(re.match(r"\[(project|tool\..*|options)\]", line) for line in lines):
            raise ValueError("it is a project's settings; give its uv.lock, or the output of `pip freeze`")
        else:
            in_conda = not any(line.startswith("Package Version") for line in lines)
            lines = [self._from_table(line, in_conda) for line in lines]
        self._requirements_file("\n".join(lines), folder, into)

    def _from_table(self, line: str, in_conda: bool) -> str:
        """A row of `pip list` or `conda list` as a requirement, and any other line as it is."""
        if row := _ROW.fullmatch(line.partition(" #")[0]):
            name, version, third = row.groups()
            if third and _FOLDER.match(third):
                return f"{name} @ file:."
            if third and in_conda:
                return self._from_conda(name, conda_lists.from_row(name, version, third))
            return f"{name}=={version}"
        if re.fullmatch(r"[\w.-]+=\d[\w.+!]*(=\S+)?", line):  # conda list --export
            return self._from_conda(line, conda_lists.from_spec(line))
        return "" if _NOISE.fullmatch(line) else line

    def _from_conda(self, entry: str, requirement: str | None) -> str:
        if requirement is None:
            self.left_out[re.split(r"[=<>! ]", entry)[0]] = conda_lists.OWN
        return requirement or ""

    def _requirements_file(self, text: str, folder: Path | None, into: list[str]) -> None:
        from pip_requirements_parser import RequirementsFile

        with tempfile.TemporaryDirectory(prefix="reproof-") as scratch:
            (copy := Path(scratch, "requirements.txt")).write_text(text, encoding="utf-8-sig")
            parsed = RequirementsFile.from_file(str(copy))
        unread = [redact(each.line)[:60] for each in parsed.invalid_lines]
        if len(unread) > len(parsed.requirements) + len(parsed.options):
            raise ValueError(f"it is not a list of packages: {unread[0]!r} is not a requirement")
        self.left_out |= dict.fromkeys(unread, "not understood")
        for each in parsed.requirements:
            self._entry(each, folder, into)
        for option in parsed.options:
            nested = [(name, into) for name in option.options.get("requirements", [])]
            nested += [(name, self.constraints) for name in option.options.get("constraints", [])]
            if not nested or folder is None or "://" in option.line:
                self.left_out[redact(option.line, keep_path=True)] = "options; PIP_EXTRA_INDEX_URL adds an index"
                continue
            for name, destination in nested:
                self.file(folder / name.replace("\\", "/"), destination)

    def _entry(self, entry: Any, folder: Path | None, into: list[str]) -> None:
        marker = f" ; {entry.marker}" if entry.marker else ""
        name = requirements.normalise(entry.name or "")
        extras = f"[{','.join(sorted(entry.extras))}]" if entry.extras else ""
        if name == "python":
            self.python = str(entry.req.specifier) or self.python
        elif not entry.link and name:
            limits = re.sub(r"\+[\w.]+", "", str(entry.req.specifier))
            into.append(requirements.parse(f"{name}{extras}{limits}{marker}"))
        elif url := _wheel(entry, folder):
            into.append(requirements.parse(f"{name}{extras} @ {url}{marker}"))
        elif name and re.fullmatch(r"(git\+\w+|https?)://\S+", entry.link.url):
            self.repositories.append(requirements.parse(f"{name}{extras} @ {entry.link.url}{marker}"))
            self.left_out[name] = "source code; --build NAME builds one"
        else:
            self.left_out[name or redact(entry.line)] = "paths, not releases"


def _wheel(entry: Any, folder: Path | None) -> str | None:
    """The URL of an entry that is a wheel, unless it is a file that this machine lacks."""
    if not entry.link or not entry.link.is_wheel or not entry.name:
        return None
    if entry.link.scheme in ("http", "https"):
        return str(entry.link.url)
    paths = [base / entry.link.path for base in (Path.cwd(), folder)] if folder else []
    return next((path.resolve().as_uri() for path in paths if path.is_file()), None)
