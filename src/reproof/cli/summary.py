"""A run's result in a few lines. People paste them into issues, so they hold no secret."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reproof.cli.arguments import override_words, shell_line, signature_words
from reproof.cli.text import MESSAGE_LINES, coloured, excerpt, frame_line, one_line, rows, short_path
from reproof.execution.result import RunResult
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.repro.requirements import name_of
from reproof.repro.targets import named_paths
from reproof.repro.values import Repro
from reproof.verdict.judge import JUDGED, Verdict
from reproof.verdict.observation import Outcome

if TYPE_CHECKING:
    from reproof.commands.fuzz.results import Finding

_MOST_TESTS = 4
_MOST_PACKAGES = 8
_MOST_ATTRIBUTES = 8


def summary(result: RunResult, expected: str, extra_words: Sequence[str] = ()) -> list[str]:
    secrets = Secrets.of(result.experiment)
    verdict = coloured(result.verdict, result.verdict)
    if result.verdict in JUDGED and result.verdict != expected:
        verdict += f" (expected {expected})"
    command = ["reproof", "run", target_word(result.repro), *extra_words, *override_words(result.overrides, secrets)]
    closing = [
        ("again", shell_line(command)),
        ("python", short_path(result.interpreter) if result.interpreter else ""),
        ("log", short_path(result.log) if result.log else ""),
    ]
    headline = f"{one_line(result.repro.name)}: {verdict} in {result.seconds:.1f} s"
    return [headline, *rows(details(result, secrets) + closing)]


def details(result: RunResult, secrets: Secrets | None = None) -> list[tuple[str, str]]:
    secrets = secrets or Secrets.of(result.experiment)
    outcomes = result.observation.outcomes
    bug_tests = [outcome for outcome in outcomes if outcome.bug]
    controls = [outcome for outcome in outcomes if not outcome.bug]
    skipped = [outcome for outcome in outcomes if outcome.status == "skipped"]
    skip_reasons = [f"{outcome.test}: {one_line(outcome.skipped or '')}" for outcome in skipped]
    facts = [
        ("why", result.reason),
        ("failure", failure_text(result, secrets)),
        ("at", _failing_line(result, secrets)),
        ("signature", _offer(result, secrets)),
        ("bug tests", _tests_by_status(bug_tests) if len(bug_tests) > 1 else ""),
        ("controls", _tests_by_status(controls)),
        ("skipped", "\n".join(_first_few(skip_reasons, _MOST_TESTS))),
        ("repeats", _repeats_by_verdict(result.repeats)),
        ("simulated", "\n".join(result.simulated)),
        ("code", result.code or ""),
        ("versions", _versions(result)),
        ("note", "\n".join(result.notes)),
    ]
    return [(label, secrets.hide(text)) for label, text in facts]


def failure_text(result: RunResult, secrets: Secrets) -> str:
    raised = result.judgement.raised
    if raised is None:
        return secrets.hide(str(result.judgement.failure or ""))
    message = raised.message.strip()
    signature = result.judgement.signature
    if signature and message.count("\n") >= MESSAGE_LINES:  # a long message is shown from the line that matched
        start = message.rfind("\n", 0, signature.start_in(message)) + 1
        if start:
            message = f"... {message[start:].lstrip()}"
    return excerpt(f"{raised.name}: {secrets.hide(message)}" if message else raised.name)


def finding_lines(finding: "Finding") -> list[str]:
    title = f"finding: {finding.broken}"
    if not finding.shrunk:
        title += " (not fully shrunk)"
    facts = [
        ("what", finding.detail),
        ("calls", "\n".join(finding.steps)),
        ("stale", ", ".join(_first_few(finding.attributes, _MOST_ATTRIBUTES))),
        ("script", short_path(finding.script)),
    ]
    return [title, *rows(facts)]


def target_word(repro: Repro) -> str:
    """How a command names the repro from the current folder."""
    if not repro.test and named_paths().get(repro.name) == repro.path and not repro.name.startswith("-"):
        return repro.name
    path = str(repro.path.relative_to(Path.cwd()) if repro.path.is_relative_to(Path.cwd()) else repro.path)
    if repro.test:
        path = repro.test.node_id(path)
    return f"./{path}" if path.startswith("-") else path


def _failing_line(result: RunResult, secrets: Secrets) -> str:
    frame = result.judgement.frame
    if frame is None:
        return ""
    path = frame.path
    if result.environment and result.environment.tree:
        path = path.removeprefix(result.environment.tree.as_posix() + "/")
    if result.repro.test and result.environment and result.environment.checkout:  # that copy is gone by now
        path = path.removeprefix(result.environment.checkout.as_posix() + "/")
    return frame_line(frame._replace(path=path, source=secrets.hide(frame.source)))


def _offer(result: RunResult, secrets: Secrets) -> str:
    offered = None if result.signatures else result.offered
    if offered is None:
        return ""
    return f"if this is the bug, add {shell_line(signature_words(hide_in_signature(offered, secrets)))}"


def _tests_by_status(outcomes: list[Outcome]) -> str:
    lines = []
    for status in ("failed", "not run", "passed"):
        if tests := [outcome.test for outcome in outcomes if outcome.status == status]:
            lines.append(f"{len(tests)} {status}: {', '.join(_first_few(tests, _MOST_TESTS))}")
    return "\n".join(lines)


def _repeats_by_verdict(repeats: Sequence[Verdict]) -> str:
    if len(repeats) < 2:
        return ""
    counts = Counter(repeats)
    return ", ".join(f"{counts[verdict]} of {len(repeats)} {verdict}" for verdict in Verdict if counts[verdict])


def _versions(result: RunResult) -> str:
    if result.python is None:
        return ""
    environment = result.environment
    versions = dict(result.packages)
    if environment and environment.replaced and not environment.tree:
        version = versions.get(environment.replaced, "")
        versions[environment.replaced] = f"{version} ({environment.source})".strip()
    packages = [f"{name} {versions[name]}" for name in _packages_of_interest(result) if name in versions]
    machine = f"{result.platform} ({result.observation.card or result.device})"
    return ", ".join([f"Python {result.python}", *packages[:_MOST_PACKAGES], machine])


def _packages_of_interest(result: RunResult) -> list[str]:
    """The package under test, those that were asked for by name, and those that the failure went through."""
    experiment = result.experiment
    names = [result.environment.replaced if result.environment else None, experiment.setup.package]
    names += map(name_of, experiment.added + experiment.setup.dependencies)
    names += [name for name in experiment.spec.listing.names if name not in experiment.spec.listing.optional]
    for frame in result.judgement.frames:
        if not frame.is_runner:
            installed_path = frame.path.partition("/site-packages/")[2]
            names.append(name_of(installed_path.partition("/")[0]))
    return list(dict.fromkeys(filter(None, names)))


def _first_few(items: Sequence[str], most: int) -> list[str]:
    if len(items) <= most + 1:  # "and 1 more" would be no shorter
        return list(items)
    return [*items[:most], f"and {len(items) - most} more"]
