"""From a spec to an interpreter and one exact version of every package.

This module chooses the Python. For each Python that it tries, the work goes down through these:

    provenance.py checks that the user's indexes have a lock's own files
    listed.py     leaves out what a reporter's list cannot have here, and settles its conflicts
    choosing.py   applies the date, the lock's pins and the device
    cpu_builds.py swaps torch's CUDA build for a CPU build
    solver.py     asks uv one question at a time
"""

import contextlib
import functools
import re
from dataclasses import replace

from reproof.environments.context import Context
from reproof.environments.index.release import pythons_for
from reproof.environments.install import dating
from reproof.environments.install.choosing import choose_versions
from reproof.environments.install.listed import ListResolver
from reproof.environments.install.resolution import HAVE_CPU_BUILDS, Resolution, cuda_builds
from reproof.environments.install.uv_messages import NoSolution
from reproof.environments.python import interpreters
from reproof.environments.python.interpreters import Interpreter
from reproof.environments.python.platforms import platform_named
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import EnvironmentSpec
from reproof.repro.requirements import name_of, url_of


def resolve(spec: EnvironmentSpec, context: Context) -> Resolution:
    """Resolve on the first Python of the spec's range that has wheels for everything, or on one with a CPU build."""
    if spec.hidden:
        from reproof.environments.projects.dependencies import with_hidden_dependencies

        spec = with_hidden_dependencies(spec, context)
    if spec.dating.until:
        spec = replace(spec, dating=spec.dating.exempting(spec.undated))
    first = _on_first_python(spec, context)
    for python in _pythons_with_cpu_builds(first, spec, context):
        on_that_python = replace(spec, python=f"=={python}.*,{spec.python}".rstrip(","))
        with contextlib.suppress(Untestable):
            other = _on_first_python(on_that_python, context)
            if len(cuda_builds(other.pins, spec)) < len(cuda_builds(first.pins, spec)):
                return other
    return first


def _pythons_with_cpu_builds(first: Resolution, spec: EnvironmentSpec, context: Context) -> list[str]:
    """The Pythons on which the resolution's CUDA build could be a CPU build, where the spec leaves the choice."""
    names_one_python = re.search(r"==3\.\d+", spec.python)
    if spec.cuda or names_one_python:
        return []
    replaceable = [pin for pin in cuda_builds(first.pins, spec) if name_of(pin) in HAVE_CPU_BUILDS]
    if not replaceable:
        return []
    release = dating.newest_fitting(replaceable[0], spec, context)
    if release is None:
        return []
    return [python for python in pythons_for(release, first.interpreter.minor) if python in release.light]


def _on_first_python(spec: EnvironmentSpec, context: Context) -> Resolution:
    candidates = interpreters.candidates(spec.python, context.cache, platform_named(spec.platform).conda_subdir)
    list_resolver = ListResolver(spec, [candidate.minor for candidate in candidates], context)
    reasons = []
    for attempt in dating.attempts(spec, candidates, context):
        choose = functools.partial(choose_versions, interpreter=attempt.interpreter, context=context)
        checked_spec = attempt.spec
        try:
            checked_spec = _with_meant_files(attempt, context)
            resolution = list_resolver.resolve(checked_spec, choose)
        except NoSolution as refusal:
            reasons.append(_reason(refusal, checked_spec, attempt.interpreter))
            continue
        _refuse_stand_ins(checked_spec, resolution)
        return replace(resolution, notes=(*attempt.notes, *resolution.notes))
    if len(reasons) == 1:
        raise Untestable(reasons[0], Obstacle.CANNOT_INSTALL)
    raise Untestable(f"{reasons[0]} The other {len(reasons) - 1} Pythons did no better.", Obstacle.CANNOT_INSTALL)


def _with_meant_files(attempt: dating.PythonAttempt, context: Context) -> EnvironmentSpec:
    if not attempt.spec.listing.origins:
        return attempt.spec
    from reproof.environments.install.provenance import with_meant_files  # other specs do without the HTTP client

    return with_meant_files(attempt.spec, attempt.interpreter, context)


def _refuse_stand_ins(spec: EnvironmentSpec, resolution: Resolution) -> None:
    """A package that was left out of a list can come back from the index, as another's dependency."""
    for name, reason in spec.without_stand_in().items():
        if name in resolution.pins and not url_of(resolution.pins[name]):
            raise Untestable(reason, Obstacle.CANNOT_INSTALL)


def _reason(refusal: NoSolution, spec: EnvironmentSpec, interpreter: Interpreter) -> str:
    for name, reason in spec.without_stand_in().items():
        if name in refusal.named:
            return reason
    reason = f"cannot be installed on Python {interpreter.minor}: {refusal}"
    if not refusal.without_wheels:
        return reason
    name = refusal.without_wheels[0]
    return f"{reason} To compile {name}, add --build {name}."
