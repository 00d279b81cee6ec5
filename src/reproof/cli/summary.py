"""A run's result in a few calm lines."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reproof.cli.arguments import override_words, shell_line, signature_words
from reproof.cli.text import MESSAGE_LINES, coloured, excerpt, frame_line, one_line, rows, short_path
from reproof.execution.result import RunResult
from reproof.repro.requirements import name_of
from reproof.repro.targets import named_paths
from reproof.repro.values import Repro
from reproof.verdict.judge import Verdict
from reproof.verdict.observation import Outcome

if TYPE_CHECKING:
    from reproof.commands.fuzz.results import Finding

_LISTED = 4


def summary(result: RunResult, expected: str, extra_words: Sequence[str] = ()) -> list[str]:
    verdict = result.verdict
    aside = f" (expected {expected})" if verdict in (Verdict.REPRODUCED, Verdict.ABSENT) and verdict != expected else ""
    headline = f"{one_line(result.repro.name)}: {coloured(verdict, verdict)}{aside} in {result.seconds:.1f} s"
    command = ["reproof", "run", target_word(result.repro), *extra_words, *override_words(result.overrides)]
    paths = {"python": result.interpreter, "log": result.log}
    closing = [("again", shell_line(command)), *((key, short_path(path)) for key, path in paths.items() if path)]
    return [headline, *rows(details(result) + closing)]


def details(result: RunResult) -> list[tuple[str, str]]:
    outcomes, frame = result.observation.outcomes, result.judgement.frame
    if frame and result.environment and result.environment.tree:
        frame = frame._replace(path=frame.path.removeprefix(result.environment.tree.as_posix() + "/"))
    bugs, controls = [each for each in outcomes if each.bug], [each for each in outcomes if not each.bug]
    skipped = [f"{each.test}: {one_line(each.skipped or '')}" for each in outcomes if each.status == "skipped"]
    tally = Counter(result.repeats)
    repeats = ", ".join(f"{tally[each]} of {len(result.repeats)} {each}" for each in Verdict if tally[each])
    return [
        ("why", result.reason),
        ("failure", failure_text(result)),
        ("at", frame_line(frame) if frame else ""),
        ("signature", _offer(result)),
        ("bug tests", _tally(bugs) if len(bugs) > 1 else ""),
        ("controls", _tally(controls)),
        ("skipped", "\n".join(_few(skipped))),
        ("repeats", repeats if len(result.repeats) > 1 else ""),
        ("simulated", "\n".join(result.simulated)),
        ("code", result.code or ""),
        ("versions", versions_text(result)),
        ("note", "\n".join(result.notes)),
    ]


def failure_text(result: RunResult) -> str:
    raised = result.judgement.raised
    if raised is None:
        return str(result.judgement.failure or "")
    message, signature = raised.message.strip(), result.judgement.signature
    # A long message is shown from the line that matched.
    is_long = message.count("\n") >= MESSAGE_LINES
    start = message.rfind("\n", 0, signature.start_in(message)) + 1 if signature and is_long else 0
    return excerpt(f"{raised.name}: {'... ' * bool(start)}{message[start:].lstrip()}".removesuffix(": "))


def versions_text(result: RunResult) -> str:
    """Python, the packages that were asked for by name, and those that the failure went through."""
    if result.python is None:
        return ""
    setup = result.experiment.setup
    spec = result.experiment.spec
    named_in_list = tuple(name for name in spec.listed if name not in spec.optional)
    asked = map(name_of, result.experiment.added + setup.dependencies + named_in_list)
    paths = (frame.path.partition("/site-packages/")[2] for frame in result.judgement.frames if not frame.is_runner)
    names = dict.fromkeys([setup.package or "", *asked, *(name_of(path.partition("/")[0]) for path in paths)])
    versions, own = dict(result.packages), result.environment.replaced if result.environment else None
    if result.environment and own and not result.environment.tree:
        versions[own] = f"{versions.get(own, '')} ({result.environment.source})".strip()
    packages = [f"{name} {versions[name]}" for name in {own or "": None, **names} if name in versions]
    return ", ".join(
        [f"Python {result.python}", *packages[:8], f"{result.platform} ({result.observation.card or result.device})"]
    )


def finding_lines(finding: "Finding") -> list[str]:
    facts = [
        ("what", finding.detail),
        ("calls", "\n".join(finding.steps)),
        ("stale", ", ".join(_few([*finding.attributes], most=8))),
    ]
    title = f"finding: {finding.broken}" + " (not fully shrunk)" * (not finding.shrunk)
    return [title, *rows([*facts, ("script", short_path(finding.script))])]


def target_word(repro: Repro) -> str:
    if named_paths().get(repro.name) == repro.path and not repro.name.startswith("-"):
        return repro.name
    path = str(repro.path.relative_to(Path.cwd()) if repro.path.is_relative_to(Path.cwd()) else repro.path)
    return f"./{path}" if path.startswith("-") else path


def _offer(result: RunResult) -> str:
    offered = None if result.signatures else result.offered
    return f"if this is the bug, add {shell_line(signature_words(offered))}" if offered else ""


def _tally(outcomes: list[Outcome]) -> str:
    groups = {
        status: [each.test for each in outcomes if each.status == status] for status in ("failed", "not run", "passed")
    }
    return "\n".join(f"{len(tests)} {status}: {', '.join(_few(tests))}" for status, tests in groups.items() if tests)


def _few(items: list[str], most: int = _LISTED) -> list[str]:
    return items if len(items) <= most + 1 else [*items[:most], f"and {len(items) - most} more"]
