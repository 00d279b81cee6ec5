"""Reads lists of packages in each format, by turning them into the lines of a requirements file."""

import re
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packaging.utils import parse_sdist_filename, parse_wheel_filename
from pip_requirements_parser import RequirementsFile, auto_decode

from reproof.repro import conda_lists, lock_lists, requirements
from reproof.repro.credentials import redact
from reproof.repro.origins import Origin, sha256_among
from reproof.repro.requirements import has_variable, is_device_build, name_of, normalise

if TYPE_CHECKING:
    from reproof.repro.uv_locks import UvLock

LARGEST = 20 * 2**20  # bytes
# Headings, pip's remarks, and the prompt with the command that made the list.
_NOISE = re.compile(
    r"Package Version.*|[- ]+|\[notice\].*|(WARNING|DEPRECATION): .*|Using Python .*"
    r"|[^#]*\b(pip3?|conda|mamba) (list|freeze)\b.*"
)
_ROW = re.compile(r"(?P<name>[\w.-]+)\s+(?P<version>\d[\w.+!-]*)(?:\s+(?P<build_or_folder>\S+).*)?")
_FOLDER = re.compile(r"/|[A-Za-z]:\\")
_CONDA_EXPORT = re.compile(r"[\w.-]+=\d[\w.+!]*(=\S+)?")
_CONDA_BUILD_FOLDER = re.compile(r"_\d+/work\b|/(conda-bld|croot|feedstock_root)/")
_NAMED_LOCATION = re.compile(r"(?P<name>[A-Za-z0-9][\w.-]*)(\[.*\])? ?@|.*[#&]egg=(?P<egg>[\w.-]+)")
_NESTED_SUFFIXES = (".txt", ".in", ".pip")
# A line that only this format has, and what to do.
_NOT_READ = {
    r"\[(project|tool\..*|options)\]": "it is a project's settings; give its uv.lock, or the output of `pip freeze`",
    r'"pipfile-spec":': "it is a Pipfile.lock, which is not read; give the output of `pipenv requirements`",
    r"@EXPLICIT$|- conda: https?:|(- )?manager: conda$": "it is a conda or pixi lock; give the output of `conda list`",
}


class WhyLeftOut(Enum):
    """Each value is how a note words it."""

    CONDAS_OWN = "conda's own"
    CONDA_BUILD = "conda's builds, with no version"
    PATH = "paths, not releases"
    UNDER_EXTRA = "only an extra or a group installs them"
    SOURCE_CODE = "source code; --build NAME builds one"
    VARIABLE = "a ${VARIABLE} is never expanded"
    OPTION = "options; PIP_EXTRA_INDEX_URL adds an index"
    NOT_UNDERSTOOD = "not understood"


@dataclass
class ListReader:
    """Collects what one or more lists say. Its methods raise ValueError for what is no list."""

    named_files: Collection[Path] = ()  # that the user gave, resolved
    wanted: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    left_out: dict[str, WhyLeftOut] = field(default_factory=dict)  # by name, or by line where there is none
    repositories: list[str] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    python: str = ""
    uv_locks: list["UvLock"] = field(default_factory=list)
    _files_read: set[Path] = field(default_factory=set)
    _main_index: str | None = None  # of --index-url
    _other_indexes: list[str] = field(default_factory=list)

    def read_file(self, path: Path, into: list[str]) -> None:
        if not path.is_file():
            raise ValueError(f"there is no file {path}; give a list of packages, such as the output of `pip freeze`")
        if path.stat().st_size > LARGEST:
            raise ValueError(f"{path}: a list of packages may have {LARGEST >> 20} MB at most")
        if path.resolve() in self._files_read:
            return
        self._files_read.add(path.resolve())
        try:
            text = auto_decode(path.read_bytes())
        except (UnicodeError, LookupError) as error:
            raise ValueError(f"{path}: its text cannot be decoded ({error}); save it as UTF-8 with a BOM") from None
        try:
            self._read_text(text, path.parent, into)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def _read_text(self, text: str, folder: Path, into: list[str]) -> None:
        text = re.sub(r"(?m)^```.*|\ufeff", "", text).replace("\xa0", " ")  # as copied from a web page
        lines = [" ".join(line.split()) for line in text.splitlines()]
        if lock_lists.is_lock(lines):
            self.read_lock(lock_lists.read_lock("\n".join(text.splitlines()), folder), folder, into)
            return
        _refuse_other_formats(lines)
        if any(line.startswith("dependencies:") for line in lines):
            for_conda, for_pip = conda_lists.entries_of(text)
            lines = [self._unless_condas_own(entry, conda_lists.from_spec(entry)) for entry in for_conda] + for_pip
        else:
            is_from_pip = any(line.startswith("Package Version") for line in lines)
            lines = [self._from_table(line, is_from_pip) for line in lines]
        self._read_requirements(lines, folder, into)

    def read_lock(self, lock: lock_lists.LockedList, folder: Path, into: list[str]) -> None:
        self.python = lock.python or self.python
        if lock.uv_lock:
            self.uv_locks.append(lock.uv_lock)
        self.left_out |= dict.fromkeys(lock.under_extras, WhyLeftOut.UNDER_EXTRA)
        locked: list[str] = []
        self._read_requirements(lock.lines, folder, locked)
        into += locked
        for requirement in locked:
            self._add_locked_origin(requirement, lock.origins)

    def all_origins(self) -> list[Origin]:
        """With --index-url, pip takes no package from the default index. So all come from the list's own indexes."""
        if self._main_index is None:
            return self.origins
        indexes = (self._main_index, *self._other_indexes)
        if requirements.is_index_for_a_device(self._main_index):
            return self.origins
        hashes = {origin.requirement: origin.hashes for origin in self.origins}
        on_index = [wanted for wanted in self.wanted if not requirements.url_of(wanted)]
        return [Origin(wanted, indexes, hashes.get(wanted, ())) for wanted in on_index]

    def _add_locked_origin(self, requirement: str, origins: list[Origin]) -> None:
        """A device build has lost its label by now, and so matches none: the release's other builds will do."""
        pin = f"{name_of(requirement)}=={requirements.version_of(requirement)}"
        same = [origin for origin in origins if origin.requirement == pin]
        if same:  # a lock can have one release from two indexes
            indexes = tuple(index for origin in same for index in origin.indexes)
            hashes = tuple(checksum for origin in same for checksum in origin.hashes)
            self.origins.append(Origin(requirement, indexes, hashes))

    def _from_table(self, line: str, is_from_pip: bool) -> str:
        """A row of `pip list` or `conda list` as a requirement, and any other line as it is."""
        if row := _ROW.fullmatch(line.partition(" #")[0]):
            name, version, build_or_folder = row.groups()
            if build_or_folder and _FOLDER.match(build_or_folder):
                return f"{name} @ {lock_lists.A_FOLDER}"
            if build_or_folder and not is_from_pip:
                return self._unless_condas_own(name, conda_lists.from_row(name, version, build_or_folder))
            return f"{name}=={version}"
        if _CONDA_EXPORT.fullmatch(line):
            return self._unless_condas_own(line, conda_lists.from_spec(line))
        return "" if _NOISE.fullmatch(line) else line

    def _unless_condas_own(self, entry: str, requirement: str | None) -> str:
        if requirement is None:
            self.left_out[re.split(r"[=<>! ]", entry)[0]] = WhyLeftOut.CONDAS_OWN
        return requirement or ""

    def _read_requirements(self, lines: list[str], folder: Path, into: list[str]) -> None:
        with tempfile.TemporaryDirectory(prefix="reproof-") as scratch:
            copy = Path(scratch, "requirements.txt")
            copy.write_text("\n".join(lines), encoding="utf-8-sig")
            parsed = RequirementsFile.from_file(str(copy))
        unread = [line.line for line in parsed.invalid_lines]
        strays = [line for line in unread if not _name_in(line)]
        if len(strays) > len(parsed.requirements) + len(parsed.options):
            raise ValueError(f"it is not a list of packages: {redact(strays[0])[:60]!r} is not a requirement")
        for line in unread:
            why = WhyLeftOut.VARIABLE if has_variable(line) else WhyLeftOut.NOT_UNDERSTOOD
            self.left_out[_name_in(line) or redact(line)[:60]] = why
        for entry in parsed.requirements:
            self._read_entry(entry, folder, into)
        for option in parsed.options:
            self._read_option(option, folder, into)

    def _read_option(self, option: Any, folder: Path, into: list[str]) -> None:
        settings = option.options
        self._main_index = settings.get("index_url") or self._main_index
        self._other_indexes += [*settings.get("extra_index_urls", []), *settings.get("find_links", [])]
        nested = [(name, into) for name in settings.get("requirements", [])]
        nested += [(name, self.constraints) for name in settings.get("constraints", [])]
        if has_variable(option.line):
            self.left_out[redact(option.line)] = WhyLeftOut.VARIABLE
        elif not nested or "://" in option.line:
            self.left_out[redact(option.line, keep_path=True)] = WhyLeftOut.OPTION
        else:
            for name, destination in nested:
                self.read_file(self._nested_file(name, folder), destination)

    def _nested_file(self, name: str, folder: Path) -> Path:
        """A list that named the user's token file would have its content sent to the index, as a package's name."""
        path = folder / name.replace("\\", "/")
        if path.resolve() in self.named_files or path.resolve() in self._files_read:
            return path
        for top in (*(file.parent for file in self.named_files), Path.cwd().resolve()):
            if path.resolve().is_relative_to(top) and _looks_like_list(path.resolve().relative_to(top)):
                return path
        raise ValueError(f"it includes {name}, which is no .txt or .in file near it; if you trust that, add -r {path}")

    def _read_entry(self, entry: Any, folder: Path, into: list[str]) -> None:
        name = normalise(entry.name or "")
        if has_variable(entry.line):
            self.left_out[name or redact(entry.line)] = WhyLeftOut.VARIABLE
        elif name == "python":
            self.python = str(entry.req.specifier) or self.python
        elif entry.link:
            self._read_link(entry, folder, into)
        elif name:
            self._read_release(entry, into)
        else:
            self.left_out[redact(entry.line)] = WhyLeftOut.PATH

    def _read_release(self, entry: Any, into: list[str]) -> None:
        limits = str(entry.req.specifier)
        requirement = _requirement(entry, _without_device(limits))
        into.append(requirement)
        hashes = sha256_among(entry.hash_options)
        if hashes and not is_device_build(limits):
            self.origins.append(Origin(requirement, hashes=hashes))

    def _read_link(self, entry: Any, folder: Path, into: list[str]) -> None:
        link = entry.link
        name = normalise(entry.name or "")
        is_remote = re.fullmatch(r"(git\+\w+|https?)://\S+", link.url)
        if not name:
            self.left_out[redact(entry.line)] = WhyLeftOut.PATH
        elif is_remote and link.is_wheel:
            into.append(_requirement(entry, f" @ {link.url}"))
        elif is_remote:
            self.repositories.append(_requirement(entry, f" @ {link.url}"))
            self.left_out[name] = WhyLeftOut.SOURCE_CODE
        elif link.is_wheel and (wheel := _local_file(link.path, folder)):
            into.append(_requirement(entry, f" @ {wheel.as_uri()}"))
        elif version := _version_in(link.filename, name):  # as conda's builds leave it in `pip freeze`
            into.append(_requirement(entry, f"=={_without_device(version)}"))
        elif _CONDA_BUILD_FOLDER.search(link.path):
            self.left_out[name] = WhyLeftOut.CONDA_BUILD
        else:
            self.left_out[name] = WhyLeftOut.PATH


def _refuse_other_formats(lines: list[str]) -> None:
    for pattern, refusal in _NOT_READ.items():
        if any(re.match(pattern, line) for line in lines):
            raise ValueError(refusal)


def _looks_like_list(relative_path: Path) -> bool:
    is_hidden = any(part.startswith(".") for part in relative_path.parts)
    return relative_path.suffix.lower() in _NESTED_SUFFIXES and not is_hidden


def _name_in(line: str) -> str | None:
    """Of a line that gives a name and a location, but cannot be parsed."""
    parts = _NAMED_LOCATION.match(line)
    return normalise(parts["name"] or parts["egg"]) if parts else None


def _requirement(entry: Any, target: str) -> str:
    """The entry's name, extras and marker, around a target such as "==1.2"."""
    extras = f"[{','.join(sorted(entry.extras))}]" if entry.extras else ""
    marker = f" ; {entry.marker}" if entry.marker else ""
    return requirements.parse(f"{entry.name}{extras}{target}{marker}")


def _without_device(text: str) -> str:
    """The user's own indexes decide between a release's CPU and CUDA builds."""
    return re.sub(r"\+[\w.]+", "", text) if is_device_build(text) else text


def _local_file(path: str, folder: Path) -> Path | None:
    for base in (Path.cwd(), folder):
        if (base / path).is_file():
            return (base / path).resolve()
    return None


def _version_in(filename: str, package: str) -> str | None:
    """Where it is the name of one of the package's wheels or source releases."""
    parse = parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename
    try:
        name, version, *_ = parse(filename)
    except ValueError:
        return None
    return str(version) if name == package else None
