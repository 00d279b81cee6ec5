"""Answers as Markdown, to paste into an issue. Whatever comes from a repro, an index or a commit goes in code spans."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from reproof.cli.arguments import shell_line, signature_words
from reproof.cli.text import counted, excerpt, one_line, printable
from reproof.cli.windows import DEPS, in_full, ranges
from reproof.guest.kinds.signature import Signature
from reproof.search.bisection import Bisection, Blame, Window
from reproof.search.probe import Probe, differences
from reproof.verdict.judge import Verdict

if TYPE_CHECKING:
    from reproof.commands.explain.explain import Explanation


def code(text: str) -> str:
    line = one_line(text)
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def fenced(text: str, language: str = "text") -> str:
    ticks = "`" * (max(2, *map(len, re.findall("`+", text)), 2) + 1)
    return f"{ticks}{language}\n{printable(text.replace(chr(13) + chr(10), chr(10))).rstrip(chr(10))}\n{ticks}"


def prose(text: str) -> str:
    """A sentence of ours that may quote a repro."""
    escaped = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return re.sub(r"[@#](?=\w)", "\\g<0>\u200b", escaped)  # no mention of a person or an issue


def bisection_report(result: Bisection, command: Sequence[str]) -> str:
    unit, blame = result.unit, result.blame
    across = f"across the {unit}s of {code(result.package or 'the project')}"
    blocks = [f"### {code(result.repro.name)} {'between two environments' if blame else across}"]
    if result.problem:
        blocks.append(f"**Cannot tell:** {prose(result.problem)}.")
    blocks += _culprits(blame) if blame and blame.culprits else []
    if result.stopped:
        bad_ones = [dict.fromkeys([window.first_bad, window.last_bad]) for window in result.windows]
        blocks += [f"Bad so far: {' to '.join(_name(result, end) for end in ends)}." for ends in bad_ones]
    elif result.found is None:
        blocks += [f"**Cannot tell:** no {unit} could be judged."] * (not result.problem)
    elif not result.found:
        blocks.append(f"**No bad {unit} was found**, in {len(result.probes)} of {len(result.versions)}.")
    else:
        blocks += [_window(result, window, unit) for window in result.windows]
    blocks += _learned(result.learned)
    probes = [*(blame.mixtures.values() if blame else ()), *result.probes.values()]
    bad = next((probe for probe in probes if probe.verdict == Verdict.REPRODUCED), None)
    blocks += [fenced(excerpt(_without_paths(bad.failure)))] if bad else []
    blocks.append(
        _table("environment", {_mixture(name): each for name, each in blame.mixtures.items()}) if blame else ""
    )
    blocks.append(_table(unit, {_name(result, name, labelled=True): each for name, each in result.probes.items()}))

    simulated = dict.fromkeys(what for probe in probes for what in probe.simulated)
    remarks = [f"Simulated: {prose(what)}." for what in simulated] + [sentence(note) for note in result.notes]
    if not result.problem and result.versions:
        deps = "the good environment's other packages" if blame else DEPS[result.deps].replace("release", unit)
        remarks.append(f"Each {f'{unit} ' * bool(blame)}ran with {deps}.")
        remarks += [f"Not run: {_ranges(result, result.not_run)}."] if result.not_run else []
        for reason in dict.fromkeys(probe.reason for probe in result.ruled_out.values()):
            versions = [version for version, probe in result.ruled_out.items() if probe.reason == reason]
            remarks.append(f"Untestable, as {prose(reason)}: {_ranges(result, versions)}.")
    return joined([*blocks, bullets(remarks), fenced(shell_line(command), "sh")])


def explanation_report(result: "Explanation", command: Sequence[str]) -> str:
    blocks = [f"### What mends {code(result.repro.name)} in {code(result.package)}"]
    if result.problem or not (result.bad and result.good):
        blocks.append(f"**Cannot tell:** {prose(result.problem or '')}.")
    else:
        bad, good = result.bad, result.good
        blocks.append(f"{code(bad.version)} has the bug and {code(good.version)} does not, on Python {bad.python}.")
        if found := result.divergence:
            where = f"line {found.line}, {code(found.name)}" + (
                f", in the layer {code(found.layer)}" if found.layer else ""
            )
            blocks.append(f"**The first value that differs** is at {where}: {code(found.detail)}")
        causes = [f"**The dependency {code(name)}**: {_change(name, bad, good)}" for name in result.dependencies]
        causes += [f"**The file {code(path)}**" for path in result.files[:15]]
        causes += [f"and {len(result.files) - 15} more files"] * (len(result.files) > 15)
        blocks += [f"These changes alone mend {code(bad.version)} ({counted(result.runs, 'run')}):", bullets(causes)]
        if result.files:
            blocks.append(fenced(result.diff, "diff") if result.diff else "Compiled code has no hunks to show.")
    remarks = [sentence(note) for note in result.notes]
    return joined([*blocks, *_learned(result.learned), bullets(remarks), fenced(shell_line(command), "sh")])


def _window(result: Bisection, window: Window, unit: str) -> str:
    def beside(bad: str, good: str) -> str:
        changes = differences(result.probes[bad].packages, result.probes[good].packages)
        others = [code(each) for each in changes if each != result.package]
        pythons = [result.probes[point].minor for point in (bad, good)]
        if result.package != "python" and len(set(pythons)) > 1:
            others.insert(0, f"Python ({pythons[0]} for the bad one, {pythons[1]} for the good)")
        return f" Also differing there: {', '.join(others[:6])}{' and more' * (len(others) > 6)}." if others else ""

    start, end = in_full(window, unit, lambda version: _name(result, version, labelled=True))
    start += beside(window.first_bad, window.last_good) if window.last_good else ""
    end += beside(window.last_bad, window.first_fixed) if window.first_fixed else ""
    gaps = [f"Not judged, so an edge may lie there: {_ranges(result, window.untested)}."] if window.untested else []
    return bullets([start, end, *gaps])


def _culprits(blame: Blame) -> list[str]:
    def change(name: str) -> str:
        good, bad = blame.changes[name]
        if good and bad:
            return f"{code(name)} from {code(good)} to {code(bad)}"
        return f"{code(name)} {code(good or bad or '')} {'added' if bad else 'removed'}"

    count, total = len(blame.culprits), counted(len(blame.changes), "change")
    lead = f"Of {total}, {'this one brings' if count == 1 else f'these {count} together bring'} the bug:"
    along = f" Requirements made these change too: {', '.join(map(change, blame.along))}." if blame.along else ""
    return [f"{lead} {', '.join(f'**{change(name)}**' for name in blame.culprits)}.{along}"]


def _mixture(name: str) -> str:
    return name if name in ("good", "bad") else f"good, with the bad one's {code(name)}"


def _table(unit: str, rows: Mapping[str, Probe]) -> str:
    lines = [f"| {unit} | verdict | Python | detail |", "| --- | --- | --- | --- |"]
    for name, probe in rows.items():
        details = [f"failed {probe.matches} of {probe.repeats} runs"] if probe.repeats > 1 else []
        details += [probe.figure] * bool(probe.figure)
        if probe.verdict in (Verdict.DIFFERENT, Verdict.UNTESTABLE):
            details = [code(_without_paths(probe.failure or probe.reason).partition("\n")[0][:160])]
        cells = [name, probe.verdict, probe.python or "", ", ".join(details)]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines) if rows else ""


def _name(result: Bisection, version: str, labelled: bool = False) -> str:
    label = result.labels.get(version) if labelled else None
    if result.of_commits:
        return code(f"{version[:10]} {label[:60]}" if label else version[:10])
    return code(version) + (f" ({label})" if label else "")


def _ranges(result: Bisection, versions: Iterable[str]) -> str:
    return ranges(versions, result.versions, lambda version: _name(result, version))


def _change(name: str, bad: Probe, good: Probe) -> str:
    return " to ".join(code(side.packages[name]) if name in side.packages else "none" for side in (bad, good))


def _learned(signature: Signature | None) -> list[str]:
    return [f"Learned signature: {code(shell_line(signature_words(signature)))}"] if signature else []


def _without_paths(text: str) -> str:
    """Where our cache is means nothing to the readers of an issue."""
    return re.sub(r"""[^\s'"(]*/site-packages/""", "", text)


def sentence(text: str) -> str:
    return prose(text[0].upper() + text[1:]) + "."


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))
