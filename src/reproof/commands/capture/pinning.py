"""Finds the packages that a script needs, for its header."""

import re
from dataclasses import dataclass

from reproof.commands.capture.material import Material
from reproof.commands.capture.plan import Script
from reproof.commands.capture.replaying import Ending, Replayer
from reproof.environments.context import Context
from reproof.environments.index.releases import releases_of
from reproof.errors import ReproofError
from reproof.repro.requirements import public

_ALWAYS_PINNED = ("numpy",)  # many packages break on a release of it that their own requirements allow
_MOST_TRIES = 5


@dataclass(frozen=True)
class Pins:
    versions: dict[str, str]
    no_deps: tuple[str, ...]
    build: tuple[str, ...]
    seen_in: dict[str, str]  # the project's own files, with their digests
    notes: tuple[str, ...]


def pins_for(material: Material, script: Script, replayer: Replayer | None, context: Context) -> Pins:
    """With no `replayer`, as for a draft, only what the code names is pinned."""
    packages = material.packages
    loaded = {packages.owner_of(file) for file in material.recording.library_files}
    modules = {*script.usage.libraries}
    own_modules = [module for module, _ in script.usage.project_names]
    modules |= material.project.libraries_imported_by(own_modules)
    tops = {module.partition(".")[0] for module in modules}
    needed = {name for name in loaded if name and (name in _ALWAYS_PINNED or packages.modules_of([name]) & tops)}
    frames = material.recording.frames[script.plan.call.depth :]
    owners = [name for frame in frames if (name := packages.owner_of(frame.path))]
    needed |= {*owners[:1], *owners[-1:]}  # the one that was called, and the one that raised
    if material.package:
        needed.add(material.package)
    if replayer:
        needed |= _also_needed(material, script, replayer, needed, set(filter(None, loaded)))

    names = sorted(needed)
    foreign = [name for name in names if packages.is_from_elsewhere(name)]
    versions = {name: public(packages.version_of(name)) for name in names}
    seen_in = material.project.digests(dict.fromkeys(own_modules), {frame.path for frame in frames})
    return Pins(
        versions=versions,
        no_deps=tuple(filter(packages.lacks_requirements, names)),
        build=tuple(name for name in names if name not in foreign and _must_be_built(name, material, context)),
        seen_in=seen_in,
        notes=tuple(f"{name} was not installed from an index, so its pin may give other code" for name in foreign),
    )


def _also_needed(
    material: Material, script: Script, replayer: Replayer, needed: set[str], loaded: set[str]
) -> set[str]:
    """Those that a package imports without requiring them. The script is run with all of these hidden."""
    packages = material.packages
    added: set[str] = set()
    for _ in range(_MOST_TRIES):
        whole = [name for name in needed | added if not packages.lacks_requirements(name)]
        installed = {*needed, *added, *packages.with_requirements(whole)}
        hidden = packages.modules_of(loaded - installed) - packages.modules_of(installed)
        if not hidden:
            return added
        hiding = f"__import__('sys').modules.update(dict.fromkeys({sorted(hidden)!r}))\n"
        _, replay = replayer.run_file(hiding + script.text, script)
        if replay.ending is Ending.SAME:
            return added
        words = set(re.findall(r"\w+", replay.raised.message if replay.raised else ""))
        missed = {name for name in loaded - installed if packages.modules_of([name]) & hidden & words}
        if not missed:
            break
        added |= missed
    return loaded - set(packages.with_requirements(name for name in needed if not packages.lacks_requirements(name)))


def _must_be_built(name: str, material: Material, context: Context) -> bool:
    """Whether the index has this release only as source."""
    if not material.packages.may_lack_a_wheel(name):
        return False
    version = public(material.packages.version_of(name))

    def is_offered(build: bool) -> bool:
        releases = releases_of(name, context.sources, context, build, False)
        return any(public(release.version) == version and release.pythons for release in releases)

    try:
        return not is_offered(build=False) and is_offered(build=True)
    except ReproofError:
        return False
