"""Saves a finding as a script that `reproof run` reproduces, and as a record that the next campaign replays."""

import json
import os
from pathlib import Path
from typing import Any

from reproof.commands.fuzz.results import Finding
from reproof.commands.output_file import before_keys
from reproof.commands.publishing import public_text
from reproof.environments.cache.store import Cache, digest, read_record, write_atomically
from reproof.guest.fuzzing.forking import CALL_LIMIT
from reproof.guest.fuzzing.loading import FOLDER_NOTE
from reproof.repro.credentials import redact
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.header_writer import render_header
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.requirements import minor_of, name_of, public, python_range, url_of
from reproof.repro.targets import corpus
from reproof.repro.values import Repro

FORMAT = 1

Record = dict[str, Any]  # as the guest reports it, and as it is stored


def saved_in(folder: Path, repro: Repro) -> list[Record]:
    """The shortest comes first."""
    records = []
    for path in sorted(folder.glob("*.json")):
        record = read_record(path)
        if isinstance(record, dict) and record.get("repro") == repro.name and record.get("format") == FORMAT:
            records.append(record)
    return sorted(records, key=lambda record: len(record["steps"]))


def save(record: Record, folder: Path, experiment: Experiment, environment: Environment) -> Finding:
    repro = experiment.repro
    secrets = Secrets.of(experiment)
    record = record | {"detail": public_text(record["detail"], repro.root, secrets)}
    lines = [
        _header(record, experiment, environment, secrets, folder),
        "from reproof.guest.fuzzing import use_repro",
        "",
        f"use_repro({_way_to_the_repro(folder, experiment)!r})",
        "",
        *record["imports"],
        "",
        *record["lines"],
    ]
    # It is named by its text, so that no other file is overwritten.
    script = folder / f"{repro.name}_{record['property']}_{digest(lines)[:8]}.py"
    if not script.exists():
        write_atomically(script, "\n".join(lines) + "\n")
    return Finding(
        broken=record["property"],
        steps=tuple(record["steps"]),
        detail=record["detail"],
        attributes=tuple(record["attributes"]),
        script=script,
        shrunk=record["shrunk"],
        seconds=round(record["seconds"], 2),
        record=record,
    )


def _way_to_the_repro(folder: Path, experiment: Experiment) -> str:
    """From the finding's folder where that is in the project, so that both can be committed."""
    repro = experiment.repro
    if repro.path.parent == corpus().resolve() and not folder.resolve().is_relative_to(repro.root):
        return repro.path.name
    if any(map(folder.resolve().is_relative_to, [experiment.folder, repro.root])):
        return _relative(repro.path, folder)
    if folder.is_relative_to(Cache.default().root):  # it is this user's alone, so it may know the absolute path
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FOLDER_NOTE).write_bytes(os.fsencode(repro.path.parent))
        return repro.path.name
    return _relative(repro.path, experiment.folder)


def _relative(path: Path, start: Path) -> str:
    start = start.resolve()
    return Path(os.path.relpath(path, start)).as_posix() if path.drive == start.drive else str(path)


def keep_for_replay(finding: Finding, repro: Repro) -> None:
    path = finding.script.with_name(f"{repro.name}_{finding.broken}_{digest(finding.steps)[:8]}.json")
    write_atomically(path, json.dumps(finding.record | {"format": FORMAT, "repro": repro.name}))


def _header(record: Record, experiment: Experiment, environment: Environment, secrets: Secrets, folder: Path) -> str:
    setup = experiment.setup
    spec = environment.spec
    application = setup.checkout if environment.tree else None
    variables = {name: value for name, value in setup.variables if "NUM_THREADS" not in name}
    settings: dict[str, Any] = {
        "package": None if application else environment.replaced or setup.package,
        "platform": environment.platform,
        "checkout": {"name": application.name, "files": application.files} if application else None,
        "no-deps": spec.no_deps if spec else setup.no_deps,
        "build": spec.allowance.builds if spec else setup.build,
        "preload": [_relative(experiment.repro.path.parent / name, folder) for name in setup.preload],
        **before_keys(experiment, folder),
        "args": [secrets.hide(argument) for argument in experiment.arguments],
        "variables": secrets.hide_in(variables),
        "signature": _signatures(record),
    }
    return render_header(
        {
            "requires-python": python_range(minor_of(environment.python)),
            "dependencies": _pins(environment),
            "tool": {"reproof": {key: value for key, value in settings.items() if value}},
        }
    )


def _pins(environment: Environment) -> list[str]:
    pins = {name: f"{name}=={public(version)}" for name, version in environment.packages.items()}
    pins.pop(environment.replaced or "", None)  # --checkout or --patch brings it
    requirements = environment.spec.requirements if environment.spec else ()
    for requirement in requirements:
        if url_of(requirement) or name_of(requirement) == environment.replaced:
            pins[name_of(requirement)] = redact(requirement)
    return sorted(pins.values())


def _signatures(record: Record) -> list[dict[str, Any]]:
    violation = {"raises": "Violation", "match": f"^{record['property']}: "}
    if not record["died"] or record["kind"] == "exit":
        return [violation]
    if record["kind"] == "hang":
        return [violation, {"hang": CALL_LIMIT}]
    return [violation, {"signal": record["kind"]}]
