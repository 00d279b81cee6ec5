"""A bisection as Markdown, to paste into an issue."""

from collections.abc import Iterable, Mapping, Sequence

from reproof.cli.markdown import bullets, code, command_block, fenced, joined, learned_block, prose, sentence, table
from reproof.cli.text import counted, excerpt
from reproof.cli.windows import DEPS, end_sentence, ranges, start_sentence
from reproof.commands.publishing import public_text
from reproof.repro.redaction.secrets import Secrets
from reproof.repro.redaction.signatures import hide_in_signature
from reproof.search.bisection import Bisection, Blame, CommitSpan
from reproof.search.probe import Probe, differences
from reproof.search.windows import Window
from reproof.verdict.judge import Verdict

_MOST_DIFFERENCES = 6  # other packages that are named at an edge
FurtherCommands = Mapping[CommitSpan, Sequence[str]]  # that search the commits between two releases


def bisection_report(
    result: Bisection, command: Sequence[str], secrets: Secrets, further: FurtherCommands | None = None
) -> str:
    return secrets.hide(_BisectionReport(result, secrets).text(command, further or {}))


class _BisectionReport:
    """Text is redacted before it is cut or escaped, since that could leave a secret unrecognisable."""

    def __init__(self, result: Bisection, secrets: Secrets) -> None:
        self._result = result
        self._secrets = secrets
        self._mixtures = result.blame.mixtures if result.blame else {}
        self._probes = [*self._mixtures.values(), *result.probes.values()]

    def text(self, command: Sequence[str], further: FurtherCommands) -> str:
        result = self._result
        learned = result.learned and hide_in_signature(result.learned, self._secrets)
        mixtures = {_mixture_name(name): probe for name, probe in self._mixtures.items()}
        points = {self._labelled_name(point): probe for point, probe in result.probes.items()}
        return joined(
            [
                self._heading(),
                *self._answer(),
                *map(_commits_sentence, result.commit_spans),
                learned_block(learned),
                self._failure(),
                self._table("environment", mixtures),
                self._table(result.unit, points),
                bullets(self._remarks()),
                command_block(command),
                *(_way_on(span, words) for span, words in further.items()),
            ]
        )

    def _heading(self) -> str:
        result = self._result
        if result.blame:
            return f"### {code(result.repro.name)} between two environments"
        return f"### {code(result.repro.name)} across the {result.unit}s of {code(result.package or 'the project')}"

    def _answer(self) -> list[str]:
        result = self._result
        blocks = []
        if result.problem:
            blocks.append(f"**Cannot tell:** {prose(self._secrets.hide(result.problem))}.")
        if result.blame and result.blame.culprits:
            blocks.append(_culprits(result.blame))
        if result.stopped:
            for window in result.windows:
                ends = dict.fromkeys([window.first_bad, window.last_bad])
                blocks.append(f"Bad so far: {' to '.join(map(self._name, ends))}.")
        elif result.found:
            blocks += map(self._window, result.windows)
        elif result.found is False:
            blocks.append(f"**No bad {result.unit} was found**, in {len(result.probes)} of {len(result.versions)}.")
        elif not result.problem:
            blocks.append(f"**Cannot tell:** no {result.unit} could be judged.")
        return blocks

    def _window(self, window: Window) -> str:
        points = self._result.versions
        start = start_sentence(window, points, self._result.unit, self._labelled_name)
        end = end_sentence(window, points, self._result.unit, self._labelled_name)
        if window.last_good:
            start += self._other_differences(window.first_bad, window.last_good)
        if window.first_fixed:
            end += self._other_differences(window.last_bad, window.first_fixed)

        probes = self._result.probes
        unchecked = [point for point in window.untested if point in probes and probes[point].is_unchecked]
        for point in unchecked:
            if points.index(point) < points.index(window.first_bad):
                start = f"**Bad in {self._labelled_name(window.first_bad)}, and perhaps earlier.**"
                start += self._why_open(window.first_bad, point)
            else:
                end = f"**Bad in {self._labelled_name(window.last_bad)}, and perhaps later.**"
                end += self._why_open(window.last_bad, point)
        not_judged = [point for point in window.untested if point not in unchecked]
        if not not_judged:
            return bullets([start, end])
        return bullets([start, end, f"Not judged, so an edge may lie there: {self._ranges(not_judged)}."])

    def _why_open(self, bad_point: str, passing_point: str) -> str:
        probes = self._result.probes
        pythons = f"on Python {probes[passing_point].minor} and not on {probes[bad_point].minor}"
        return f" {self._name(passing_point)} passes, but it ran {pythons}, and that may be the cause."

    def _other_differences(self, bad_point: str, good_point: str) -> str:
        package = self._result.package
        bad = self._result.probes[bad_point]
        good = self._result.probes[good_point]
        others = [code(name) for name in differences(bad.packages, good.packages) if name != package]
        if package != "python" and bad.minor != good.minor:
            others.insert(0, f"Python ({bad.minor} for the bad one, {good.minor} for the good)")
        if not others:
            return ""
        more = " and more" if len(others) > _MOST_DIFFERENCES else ""
        return f" Also differing there: {', '.join(others[:_MOST_DIFFERENCES])}{more}."

    def _failure(self) -> str:
        failures = [probe.failure for probe in self._probes if probe.verdict == Verdict.REPRODUCED]
        return fenced(excerpt(self._public(failures[0]))) if failures else ""

    def _table(self, unit: str, probes: Mapping[str, Probe]) -> str:
        if not probes:
            return ""
        rows = [[name, probe.verdict, probe.python or "", self._detail(probe)] for name, probe in probes.items()]
        return table([unit, "verdict", "Python", "detail"], rows)

    def _detail(self, probe: Probe) -> str:
        if probe.verdict in (Verdict.DIFFERENT, Verdict.UNTESTABLE):
            first_line = self._public(probe.failure or probe.reason).partition("\n")[0]
            return code(first_line[:160])
        tally = f"failed {probe.matches} of {probe.repeats} runs" if probe.repeats > 1 else ""
        return ", ".join(filter(None, [tally, probe.figure]))

    def _remarks(self) -> list[str]:
        result = self._result
        hide = self._secrets.hide
        simulated = dict.fromkeys(what for probe in self._probes for what in probe.simulated)
        remarks = [f"Simulated: {prose(hide(what))}." for what in simulated]
        remarks += [sentence(hide(note)) for note in result.notes]
        if result.problem or not result.versions:
            return remarks
        if result.blame:
            remarks.append(f"Each {result.unit} ran with the good environment's other packages.")
        else:
            remarks.append(f"Each ran with {DEPS[result.deps].replace('release', result.unit)}.")
        if result.not_run:
            remarks.append(f"Not run: {self._ranges(result.not_run)}.")
        for reason in dict.fromkeys(probe.reason for probe in result.ruled_out.values()):
            points = [point for point, probe in result.ruled_out.items() if probe.reason == reason]
            remarks.append(f"Untestable, as {prose(reason)}: {self._ranges(points)}.")
        return remarks

    def _name(self, point: str) -> str:
        return code(point[:10] if self._result.unit == "commit" else point)

    def _labelled_name(self, point: str) -> str:
        """With a commit's subject, or the word "yanked"."""
        label = self._secrets.hide(self._result.labels.get(point, ""))
        if not label:
            return self._name(point)
        if self._result.unit == "commit":
            return code(f"{point[:10]} {label[:60]}")
        return f"{code(point)} ({label})"

    def _ranges(self, points: Iterable[str]) -> str:
        return ranges(points, self._result.versions, self._name)

    def _public(self, text: str) -> str:
        return public_text(text, self._result.repro.root, self._secrets)


def _commits_sentence(span: CommitSpan) -> str:
    commits = code(f"{span.first[:10]}..{span.last[:10]}")
    if span.repository:
        commits = f"[{commits}]({span.repository}/compare/{span.first}...{span.last})"
    return f"The commits from {code(span.older)} to {code(span.newer)} are {commits}."


def _way_on(span: CommitSpan, command: Sequence[str]) -> str:
    change = "fixed the bug" if span.is_the_fix else "brought the bug"
    text = f"To find the commit that {change}, run this with a clone's path in the place of `CLONE`."
    if span.is_compiled:
        text += " Commits that change compiled sources also need `--wheels` or `--build-command`."
    return joined([text, command_block(command)])


def _culprits(blame: Blame) -> str:
    def change(name: str) -> str:
        good, bad = blame.changes[name]
        if good and bad:
            return f"{code(name)} from {code(good)} to {code(bad)}"
        if bad:
            return f"{code(name)} {code(bad)} added"
        return f"{code(name)} {code(good or '')} removed"

    count = len(blame.culprits)
    subject = "this one brings" if count == 1 else f"these {count} together bring"
    culprits = ", ".join(f"**{change(name)}**" for name in blame.culprits)
    text = f"Of {counted(len(blame.changes), 'change')}, {subject} the bug: {culprits}."
    if blame.along:
        text += f" Requirements made these change too: {', '.join(map(change, blame.along))}."
    return text


def _mixture_name(name: str) -> str:
    return name if name in ("good", "bad") else f"good, with the bad one's {code(name)}"
