"""Tells from a run's incidents whether confinement has changed its course, and says so in the user's words."""

import errno
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from reproof.execution.confinement.access import nearest_folder
from reproof.execution.confinement.folders import is_the_users
from reproof.execution.confinement.isolation import HOW_TO_LIFT
from reproof.execution.confinement.overlay_view import OverlayView
from reproof.execution.confinement.view import View
from reproof.protocol.confinement import Attempt, Incident
from reproof.protocol.failure import Failure
from reproof.repro.requirements import normalise
from reproof.verdict.observation import Observation

_ALLOWED = (Attempt.OPEN_PORT, Attempt.DOWNLOAD)
_ABOUT_HIDDEN_FILES = (Attempt.READ, Attempt.ASK, Attempt.LIST, Attempt.PROBE)
_ONLY_LOOKS = (Attempt.ASK, Attempt.LIST)


def that_matter(incidents: Sequence[Incident], view: View, seen: Observation, output: bytes) -> list[Incident]:
    """Without those after which the run went on as it would have anyway. `output` is what its last process printed."""
    failures = seen.failures
    incidents = [*incidents, *_hidden_modules(failures, view), *_in_messages(failures, view, output)]
    opened_ports = {incident.subject for incident in incidents if incident.attempt == Attempt.OPEN_PORT}
    mattering = []
    for incident in dict.fromkeys(incidents):
        attempt, subject = incident
        if attempt in _ALLOWED or (attempt == Attempt.CALL_PORT and subject in opened_ports):
            continue
        if attempt in _ABOUT_HIDDEN_FILES:
            if not _hides_something(incident, view):
                continue
            if _is_named_by(failures, subject):
                incident = Incident(Attempt.READ, subject)
            elif Path(subject).name == "conftest.py" and not _lacks_a_fixture(failures):
                continue  # the guest looks into it for each module of tests
        if incident.attempt != Attempt.PROBE:
            mattering.append(incident)
    return mattering


def _in_messages(failures: Sequence[Failure], view: View, output: bytes) -> list[Incident]:
    """What only the system's error messages tell of."""
    messages = "\n".join(raised.message for failure in failures for raised in failure.chain)
    if isinstance(view, OverlayView) and any(os.strerror(code) in messages for code in (errno.EXDEV, errno.EOVERFLOW)):
        return [Incident(Attempt.BEYOND_OVERLAY, str(view.access.folder))]
    if view.host.can_supervise:
        return [Incident(Attempt.INTERRUPTED)] if os.strerror(errno.EINTR) in messages else []
    if view.host.has_namespaces or view.host.landlock:
        refusal = os.strerror(errno.EROFS if view.host.has_namespaces else errno.EACCES)
        if refusal in output.decode(errors="replace"):
            return [Incident(Attempt.UNKNOWN)]
    return []


def _hidden_modules(failures: Sequence[Failure], view: View) -> list[Incident]:
    """Python and pytest find a module without opening it, so no incident tells of one beside an isolated repro."""
    if not view.access.isolation:
        return []
    names = ["conftest.py"] if _lacks_a_fixture(failures) else []
    messages = "\n".join(raised.message for failure in failures for raised in failure.chain)
    for module in re.findall(r"No module named '(\w+)", messages):
        names += [f"{module}.py", module]
    paths = [folder / name for folder in view.access.private for name in names]
    submodules = re.findall(r"(?:No module named '[\w.]+\.|cannot import name ')(\w+)'", messages)
    paths += [path for path in view.access.isolation.withheld if path.suffix == ".py" and path.stem in submodules]
    return [Incident(Attempt.READ, str(view.inside(path))) for path in paths if path.exists()]


def own_installs(view: View, installed: Collection[str]) -> list[Incident]:
    """A script may add packages to its environment. If it replaces one, the result would name a wrong release."""
    if view.access.environment is None:
        return []
    incidents = []
    for file, _ in view.written_in(view.access.environment.resolve()):
        name, _, version = file.parent.stem.partition("-")
        if file.parent.suffix == ".dist-info" and file.name == "METADATA" and normalise(name) in installed:
            incidents.append(Incident(Attempt.INSTALL, f"{name}=={version}"))
    return incidents


def marked(seen: Observation, incidents: Sequence[Incident], view: View) -> Observation:
    """A run that only looked for a hidden file may have skipped work, but a failure that it then met is its own."""
    refusals = [incident for incident in incidents if incident.attempt not in _ONLY_LOOKS]
    if refusals:
        return replace(seen, hindered=in_words(refusals[0], view))
    if incidents:
        return replace(seen, untestable=seen.untestable or in_words(incidents[0], view))
    return seen


def in_words(incident: Incident, view: View) -> str:
    attempt, subject = incident
    path = Path(view.outside(subject))
    if attempt == Attempt.OUTDATED:
        return f"the run changed its copy of {path}, and then read the real file; use a relative path for both"
    if attempt == Attempt.INSTALL:
        return f"the script installs {subject} over the environment's release; leave that out, and add --with {subject}"
    if attempt == Attempt.INTERRUPTED:
        return "signals keep interrupting the run's calls on files while they wait to be checked"
    if attempt == Attempt.UNKNOWN and not subject:
        return "a program of the run was refused a write, which its log shows; write under a relative path"
    if attempt == Attempt.UNKNOWN:
        return f"one of the run's programs keeps its memory private, so its call of {subject} could not be checked"
    if attempt == Attempt.PROGRAM:
        return f"the run starts {subject}, which this host cannot confine; --allow-write / runs it unconfined"
    if attempt == Attempt.WRITE and view.access.environment and path.is_relative_to(view.access.environment.resolve()):
        return f"the run tried to change {path}, in its environment; give the packages that it needs with --with"
    if attempt in (Attempt.WRITE, Attempt.BEYOND_OVERLAY):
        folder = nearest_folder(path.parent)
        advice = "write under a relative path"
        if folder != Path(folder.anchor):
            advice += f", or add --allow-write {folder} to change the real files"
        return f"the run tried to change {path}, and this host has no private copy of that to give it; {advice}"
    if view.access.isolation:
        return f"the repro is isolated, and {need_of(incident, view)}; {HOW_TO_LIFT}"
    return f"the run {need_of(incident, view)}, which this host could not give it"


def need_of(incident: Incident, view: View) -> str:
    attempt, subject = incident
    path = view.outside(subject)
    if attempt == Attempt.WRITE:
        return f"wants to change {path}"
    if attempt == Attempt.NETWORK:
        return f"wants the network, for {subject}" if subject else "wants the network"
    if attempt == Attempt.CALL_PORT:
        return f"wants the network, for port {subject} of this machine"
    if attempt == Attempt.SIGNAL:
        return "wants to signal a process that is not its own"
    if attempt == Attempt.SOCKET:
        return f"wants to connect to {path}"
    return f"wants to look at {path}" if attempt in _ONLY_LOOKS else f"wants to read {path}"


def _hides_something(incident: Incident, view: View) -> bool:
    """Whether the user has more at that path than the run had."""
    attempt, path = incident
    original = view.outside(path)
    if not os.path.exists(original):  # noqa: PTH110
        return False
    if attempt != Attempt.LIST:
        return view.withholds(path)
    try:
        names = os.listdir(original)  # noqa: PTH208
    except OSError:
        return False
    return any(is_the_users(Path(original, name)) and view.withholds(f"{path}/{name}") for name in names)


def _lacks_a_fixture(failures: Sequence[Failure]) -> bool:
    return any(raised.name == "FixtureLookupError" for failure in failures for raised in failure.chain)


def _is_named_by(failures: Sequence[Failure], path: str) -> bool:
    name = re.compile(rf"(?<![\w.-]){re.escape(Path(path).name)}(?![\w/-])")
    raised = [raised for failure in failures for raised in failure.chain]
    is_about_files = any("builtins.OSError" in error.types for error in raised)
    if not is_about_files and "." not in Path(path).name:  # a folder's name may be any word
        return False
    return any(name.search(error.message) for error in raised)
