"""A repro's lock file: the exact version of every package, for each environment."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from reproof.errors import UsageError
from reproof.protocol.sites import NUMBERING, digest_of
from reproof.repro.bug import Evidence, NeededCall
from reproof.repro.requirements import name_of, normalise
from reproof.repro.values import Repro

FORMAT = 1
_VERSION = re.compile(r"[0-9][A-Za-z0-9.!+_-]*")


@dataclass(frozen=True)
class Lock:
    python: str  # X.Y
    inputs: tuple[str, ...]  # what was asked for, to tell when the lock is out of date
    packages: dict[str, str]


@dataclass(frozen=True)
class Record:
    """The call that fails in the header's own environment, so that a pass elsewhere needs no second one."""

    repro: str  # the digest of the repro that it was made from
    evidence: Evidence


def inputs_of(repro: Repro, env: str) -> tuple[str, ...]:
    setup = repro.setup(env)
    settings: dict[str, Sequence[str | None]] = {
        "python": [setup.requires_python],
        "exclude-newer": [setup.exclude_newer],
        "platform": [setup.platform],
        "deps": [setup.deps],
        "no-deps": setup.no_deps,
        "constraint": setup.constraints,
        "checkout": setup.checkout.dependencies if setup.checkout else [],
        "tool": [name_of(tool) for tool in repro.outline.tools],
    }
    labelled = [f"{label}: {value}" for label, values in settings.items() for value in values if value]
    return tuple(sorted([*setup.dependencies, *labelled]))


def read_locks(repro: Repro) -> dict[str, Lock]:
    """By environment; empty where the repro has no lock."""
    with _reading(repro) as data:
        return {env: _lock(**table) for env, table in data.get("envs", {}).items()}


def read_record(repro: Repro) -> Record | None:
    with _reading(repro) as data:
        table = data.get("failing")
        if table is None:
            return None
        evidence = Evidence(
            test=table.get("test"),
            calls=tuple(map(_needed_call, table["calls"])),
            tolerated=tuple(table.get("tolerated", ())),
            expected_errors=tuple(table.get("expected-errors", ())),
        )
        return Record(table["repro"], evidence)


def recorded_evidence(repro: Repro) -> Evidence | None:
    """None where the lock has no record, or the repro has changed since."""
    record = read_record(repro)
    return record.evidence if record and record.repro == record_digest(repro) else None


def record_digest(repro: Repro) -> str:
    """Of all that decides which call fails: the code, the signatures and the arguments."""
    facts = [
        f"sites {NUMBERING}",
        repro.source,
        *(str(signature.table) for signature in repro.signatures),
        *repro.setup().args,
    ]
    return digest_of("\n".join(facts).encode(errors="replace"))


def render_locks(locks: dict[str, Lock], record: Record | None = None) -> str:
    import tomli_w

    envs = {env: asdict(lock) | {"packages": dict(sorted(lock.packages.items()))} for env, lock in locks.items()}
    data: dict[str, Any] = {"format": FORMAT, "envs": envs}
    if record:
        data["failing"] = _table_of_record(record)
    return "# Written by `reproof lock`.\n" + tomli_w.dumps(data)


def _table_of_record(record: Record) -> dict[str, Any]:
    evidence = record.evidence
    optional = {"test": evidence.test, "tolerated": evidence.tolerated, "expected-errors": evidence.expected_errors}
    table = {"repro": record.repro, **{key: value for key, value in optional.items() if value}}
    return table | {"calls": [_table_of_call(call) for call in evidence.calls]}


def _table_of_call(call: NeededCall) -> dict[str, Any]:
    table = {"site": call.key, "at": f"{call.file}:{call.line}", "results": call.results, "failed": call.failed_there}
    return table | {"or": call.alternatives} if call.alternatives else table


def _needed_call(table: dict[str, Any]) -> NeededCall:
    file, _, line = table["at"].rpartition(":")
    return NeededCall(table["site"], file, int(line), table["results"], table["failed"], tuple(table.get("or", ())))


@contextlib.contextmanager
def _reading(repro: Repro) -> Iterator[dict[str, Any]]:
    """The lock's data. A mistake that the block meets in it is the user's to mend."""
    path = repro.lock_path
    if not path.is_file():
        yield {}
        return
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if data["format"] > FORMAT:
            raise UsageError(f"{path}: format: {data['format']} is from a later Reproof; upgrade Reproof")
        if "envs" not in data:
            raise ValueError("it has no envs")
        yield data
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: is not a valid lock ({error}); delete it and run `reproof lock`") from None


def _lock(python: str, inputs: list[str], packages: dict[str, str]) -> Lock:
    for name, version in [("python", python), *packages.items()]:
        if not (_VERSION.fullmatch(version) and re.fullmatch(r"[A-Za-z0-9][\w.-]*", name)):
            raise ValueError(f"{name} = {version!r}")
    return Lock(python, tuple(inputs), {normalise(name): version for name, version in packages.items()})
