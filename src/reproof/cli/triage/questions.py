"""The comment's answer where the bug has not shown: what happened, and what the reporter can add."""

from reproof.cli.markdown import bullets, fenced
from reproof.cli.triage.findings import setting_of
from reproof.cli.triage.quoting import Quoting
from reproof.commands.new.needs import Need, capture_line
from reproof.commands.triage.results import Triage
from reproof.protocol.obstacles import Obstacle
from reproof.search.probe import Probe

_MOST_NAMES = 6
_ANSWERED_BY_A_CAPTURE = (Need.CODE, Need.NAMES, Need.DATA, Need.MODULE)
_CAPTURE = (
    "If the bug shows only inside a larger program, install Reproof and run this, with the command that fails in the"
    " place of `COMMAND`. It writes a small script with made-up inputs. Read that, and then paste it here."
)


def questions(result: Triage, quote: Quoting) -> list[str]:
    blocks = ["### Cannot tell yet whether this reproduces", *_what_happened(result, quote)]
    needs = result.needs
    if not needs:
        return [*blocks, "Nothing is known to be missing from the report, so this needs a maintainer."]
    blocks += ["Could you add this to the issue?", bullets(_question(need, result, quote) for need in needs)]
    if any(need in _ANSWERED_BY_A_CAPTURE for need in needs):
        blocks += [_CAPTURE, fenced(capture_line(result.run.repro.name, result.package), "sh")]
    return blocks


def _what_happened(result: Triage, quote: Quoting) -> list[str]:
    run = result.run
    if not result.draft.report.program.parses:
        return ["No Python code that can run was found in the report."]
    if run.cause == Obstacle.OUT_OF_TIME:
        return [f"The {result.budget.seconds:g} s for this report were up before the bug had shown."]
    if lack := result.draft.report.explained_by_lack_of:
        return [f"The report's symptom shows here, but that proves nothing, since the run has no {quote.span(lack)}."]
    if run.cause == Obstacle.NO_DEVICE:
        return ["The report's code needs a GPU, and had none here."]
    if run.judgement.failure:
        how = "but not as the report says" if run.signatures else "but that may not be the bug"
        failure = quote.message(Probe.of("", run).failure)
        return [f"The report's code fails {setting_of(result, quote)}, {how}:", failure]
    if run.has_passed:
        return [f"The report's code ran {setting_of(result, quote)}, and the bug was not seen."]
    return [f"The report's code could not be judged here: {quote.span(run.reason)}"]


def _question(need: Need, result: Triage, quote: Quoting) -> str:
    match need:
        case Need.CODE:
            return "**A short script that shows the bug**, as text, with its imports and the call that goes wrong."
        case Need.NAMES:
            names = result.draft.report.program.undefined[:_MOST_NAMES]
            return f"**The lines that define {', '.join(map(quote.span, names))}.**"
        case Need.MODULE:
            return "**The missing module:** its package and version, or its code if it is your own."
        case Need.DATA:
            return "**A small made-up input, written into the script.** The code gets no files and no network here."
        case Need.PACKAGE:
            return "**The packages that the code uses.**"
        case Need.VERSION:
            package = quote.span(result.package) if result.package else "each package"
            return f"**The version of {package}**, and of Python. The output of `python -m pip freeze` will do."
        case Need.SIGNATURE:
            return (
                "**What goes wrong:** the whole traceback as text, or the output that you got and the one you expect."
            )
        case Need.STEP:
            return (
                "**What differs for you.** Does this code alone fail in a new Python? If so, add the output of"
                " `python -m pip freeze`, and your system and device. If not, add the step that it lacks."
            )
