"""Makes sure that a list's package is not replaced by another that has the same name and version.

A lock records the hashes of a package's files, and its index. One of the user's indexes has the same package if it has
one of those files, as a mirror does. The lock's own index is never asked, since a stranger chose its address.
"""

import hashlib
import tempfile
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from reproof.environments.context import Context
from reproof.environments.index import listing
from reproof.environments.index.listing import File
from reproof.environments.index.locations import is_same_place
from reproof.environments.index.sources import Sources
from reproof.environments.install.uv_messages import NoSolution
from reproof.environments.python.interpreters import Interpreter
from reproof.environments.python.platforms import platform_named
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro import requirements
from reproof.repro.credentials import redact
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.origins import Origin, Unavailable
from reproof.repro.requirements import is_device_build, name_of, url_of

_WINDOWS = {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt", "platform_machine": "AMD64"}


def with_meant_files(spec: EnvironmentSpec, interpreter: Interpreter, context: Context) -> EnvironmentSpec:
    """Where the user's indexes have both the meant package and a namesake, the spec names the meant file.

    Raises `Untestable` where they have only the namesake.
    """
    origins = [origin for origin in spec.listing.origins if _applies(origin, spec, interpreter)]
    context.progress("checking that your indexes have the list's own files")
    with listing.connect(context.sources) as client:
        check = _Check(client, context.sources, interpreter.minor, platform_named(spec.platform).wheel_tags())
        offered = listing.ask_at_once(check.offered_for, origins)
        for origin in origins:
            spec = check.settle(origin, offered[origin], spec)
    return spec


@dataclass(frozen=True)
class _Check:
    client: listing.Client
    sources: Sources
    python: str
    platforms: frozenset[str]

    def offered_for(self, origin: Origin) -> list[File]:
        """The files that the user's indexes have under the origin's name and version."""
        allowed = Requirement(origin.requirement).specifier
        files = listing.files_through(self.client, origin.name, self.sources)
        return [file for file in files if allowed.contains(file.version, prereleases=True)]

    def settle(self, origin: Origin, offered: list[File], spec: EnvironmentSpec) -> EnvironmentSpec:
        if not offered and self._is_from_known_index(origin):
            return spec  # the release is only missing, as any pin may be
        if not offered:
            absent = Unavailable(origin.name, _not_there(origin), a_pin_will_do=False)
            unavailable = (*spec.listing.unavailable, absent)
            return replace(spec, listing=replace(spec.listing, unavailable=unavailable))
        if any(is_device_build(file.spelling) for file in offered):
            return spec  # the user has chosen a CPU or CUDA build of this release

        meant = []
        for source in dict.fromkeys(file.source for file in offered):
            files = [file for file in offered if file.source == source]
            if self._are_meant(files, origin):
                meant += files
        if not meant:
            raise Untestable(_not_there(origin), Obstacle.CANNOT_INSTALL)
        if len(meant) == len(offered):
            return spec
        file = listing.best_file(meant, self.python, self.platforms)
        if file is None:
            raise NoSolution(f"the list's own {origin.release} has no file for this Python and platform.")
        return _naming(file, origin, spec)

    def _are_meant(self, files: list[File], origin: Origin) -> bool:
        """`files` are all from one index."""
        published_hashes = {file.sha256 for file in files if file.sha256}
        if origin.hashes and published_hashes:
            return not published_hashes.isdisjoint(origin.hashes)
        if any(is_same_place(files[0].source, index) for index in origin.indexes):
            return True
        if not origin.hashes:
            return _is_public(origin)
        file = listing.best_file(files, self.python, self.platforms) or files[0]
        return self._hash_of(file) in origin.hashes

    def _hash_of(self, file: File) -> str:
        with tempfile.TemporaryFile() as copy:
            listing.download(self.client, file, copy)
            copy.seek(0)
            return hashlib.file_digest(copy, "sha256").hexdigest()

    def _is_from_known_index(self, origin: Origin) -> bool:
        known = [*listing.indexes_of(self.sources), *self.sources.find_links]
        return _is_public(origin) or any(is_same_place(index, other) for index in origin.indexes for other in known)


def _applies(origin: Origin, spec: EnvironmentSpec, interpreter: Interpreter) -> bool:
    """A URL may have replaced the package, and a marker may keep it off this Python or platform."""
    if any(url_of(wanted) for wanted in spec.requirements if name_of(wanted) == origin.name):
        return False
    marker = Requirement(origin.requirement).marker
    setting = {"python_version": interpreter.minor, "python_full_version": interpreter.newest_allowed}
    if spec.platform == "windows":
        setting |= _WINDOWS
    return marker is None or marker.evaluate(setting)


def _is_public(origin: Origin) -> bool:
    """A lock names no index for a package from the default one."""
    return not origin.indexes or any(is_same_place(index, listing.default_index()) for index in origin.indexes)


def _naming(file: File, origin: Origin, spec: EnvironmentSpec) -> EnvironmentSpec:
    """The spec with that very file, unless a bisect has moved the package to another release."""
    asked = [Requirement(wanted) for wanted in spec.requirements if name_of(wanted) == origin.name]
    if not any(wanted.specifier.contains(file.version, prereleases=True) for wanted in asked):
        return spec
    by_file = requirements.retarget(spec.requirements, origin.name, f" @ {file.url}")
    giving_dates = tuple(wanted for wanted in spec.dating.by_newest_of if name_of(wanted) != origin.name)
    return replace(
        spec,
        requirements=requirements.replace(spec.requirements, (by_file,)),
        dating=replace(spec.dating, by_newest_of=giving_dates),
    )


def _not_there(origin: Origin) -> str:
    release = origin.release
    accept = f"to run what your indexes have under that name, add --with {release}"
    if not origin.indexes:
        return f"none of your indexes has the files that the list records for {release}; {accept}"
    index = redact(origin.indexes[0], keep_path=True)
    if not origin.hashes:
        return (
            f"{origin.named_in} takes {release} from {index}, which is not among your indexes, or lacks it;"
            f" add it with PIP_EXTRA_INDEX_URL or, if it is a mirror, take it out of {origin.named_in}"
        )
    return (
        f"the list takes {release} from {index}, and none of your indexes has those files;"
        f" add that index with PIP_EXTRA_INDEX_URL or, {accept}"
    )
