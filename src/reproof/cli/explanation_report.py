"""What `explain` found, as Markdown to paste into an issue."""

from collections.abc import Sequence

from reproof.cli.markdown import bullets, code, command_block, fenced, joined, learned_block, prose, sentence
from reproof.cli.text import counted
from reproof.commands.explain.explain import Explanation
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.search.contrast import Divergence
from reproof.search.probe import Probe

_MOST_FILES = 15


def explanation_report(result: Explanation, command: Sequence[str], secrets: Secrets) -> str:
    blocks = [f"### What mends {code(result.repro.name)} in {code(result.package)}"]
    if result.bad and result.good and not result.problem:
        blocks += _answer(result, result.bad, result.good)
    else:
        blocks.append(f"**Cannot tell:** {prose(secrets.hide(result.problem or ''))}.")
    blocks.append(learned_block(result.learned and hide_in_signature(result.learned, secrets)))
    blocks.append(bullets(sentence(secrets.hide(note)) for note in result.notes))
    blocks.append(command_block(command))
    return secrets.hide(joined(blocks))


def _answer(result: Explanation, bad: Probe, good: Probe) -> list[str]:
    blocks = [f"{code(bad.version)} has the bug and {code(good.version)} does not, on Python {bad.python}."]
    if result.divergence:
        blocks.append(_divergence(result.divergence))
    blocks.append(f"These changes alone mend {code(bad.version)} ({counted(result.runs, 'run')}):")
    blocks.append(bullets(_causes(result, bad, good)))
    if result.files:
        blocks.append(fenced(result.diff, "diff") if result.diff else "Compiled code has no hunks to show.")
    return blocks


def _divergence(divergence: Divergence) -> str:
    place = f"line {divergence.line}, {code(divergence.name)}"
    if divergence.layer:
        place += f", in the layer {code(divergence.layer)}"
    return f"**The first value that differs** is at {place}: {code(divergence.detail)}"


def _causes(result: Explanation, bad: Probe, good: Probe) -> list[str]:
    causes = [
        f"**The dependency {code(name)}**: {_version_in(bad, name)} to {_version_in(good, name)}"
        for name in result.dependencies
    ]
    causes += [f"**The file {code(path)}**" for path in result.files[:_MOST_FILES]]
    if len(result.files) > _MOST_FILES:
        causes.append(f"and {len(result.files) - _MOST_FILES} more files")
    return causes


def _version_in(probe: Probe, package: str) -> str:
    return code(probe.packages[package]) if package in probe.packages else "none"
