"""Saves a finding as a script that `reproof run` reproduces, and as a record that the next campaign replays."""

import json
from pathlib import Path
from typing import Any

from reproof.commands.fuzz.results import Finding
from reproof.environments.cache.store import digest, read_record, write_atomically
from reproof.guest.fuzzing.forking import CALL_LIMIT
from reproof.repro.credentials import redact
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment
from reproof.repro.header_writer import render_header
from reproof.repro.requirements import minor_of, name_of, public, python_range, url_of
from reproof.repro.values import Repro, Setup

FORMAT = 1


def saved_in(folder: Path, repro: Repro) -> list[dict[str, Any]]:
    records = (read_record(path) for path in sorted(folder.glob("*.json")))
    own = [each for each in records if isinstance(each, dict) and each.get("repro") == repro.name]
    return sorted((each for each in own if each.get("format") == FORMAT), key=lambda each: len(each["steps"]))


def save(record: dict[str, Any], folder: Path, experiment: Experiment, environment: Environment) -> Finding:
    repro, setup = experiment.repro, experiment.setup
    use = ["from reproof.guest.fuzzing import use_repro", "", f"use_repro({str(repro.path)!r})", ""]
    lines = [_header(record, repro, setup, environment), *use, *record["imports"], "", *record["lines"]]
    # Named by its text, so that no other file is overwritten.
    script = folder / f"{repro.name}_{record['property']}_{digest(lines)[:8]}.py"
    if not script.exists():
        write_atomically(script, "\n".join(lines) + "\n")
    steps, attributes = tuple(record["steps"]), tuple(record["attributes"])
    facts = record["detail"], attributes, script, record["shrunk"], round(record["seconds"], 2)
    return Finding(record["property"], steps, *facts, record)


def keep_for_replay(finding: Finding, repro: Repro) -> None:
    path = finding.script.with_name(f"{repro.name}_{finding.broken}_{digest(finding.steps)[:8]}.json")
    write_atomically(path, json.dumps(finding.record | {"format": FORMAT, "repro": repro.name}))


def _header(record: dict[str, Any], repro: Repro, setup: Setup, environment: Environment) -> str:
    asked = {name_of(each): each for each in environment.spec.requirements} if environment.spec else {}
    pins = {name: f"{name}=={public(version)}" for name, version in environment.packages.items()}
    pins.pop(environment.replaced or "", None)  # --checkout or --patch brings it
    pins |= {name: redact(each) for name, each in asked.items() if url_of(each) or name == environment.replaced}
    signatures: list[dict[str, Any]] = [{"raises": "Violation", "match": f"^{record['property']}: "}]
    if record["died"] and record["kind"] != "exit":
        signatures.append({"hang": CALL_LIMIT} if record["kind"] == "hang" else {"signal": record["kind"]})
    application = setup.checkout if environment.tree else None
    own = {
        "package": None if application else environment.replaced or setup.package,
        "platform": environment.platform,
        "checkout": application and {"name": application.name, "files": application.files},
        "no-deps": (environment.spec.no_deps if environment.spec else setup.no_deps) or None,
        "build": (environment.spec.build if environment.spec else setup.build) or None,
        "preload": [str(repro.path.parent / name) for name in setup.preload] or None,
        "variables": {name: value for name, value in setup.variables if "NUM_THREADS" not in name} or None,
        "signature": signatures,
    }
    python = python_range(minor_of(environment.python))
    return render_header({"requires-python": python, "dependencies": sorted(pins.values()), "tool": {"reproof": own}})
