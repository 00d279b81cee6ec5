"""Puts the comment together: the answer, the failure, the repro and its command."""

from dataclasses import replace

from reproof.cli.arguments import override_words
from reproof.cli.markdown import command_block, fenced, folded, joined
from reproof.cli.triage.findings import findings
from reproof.cli.triage.questions import questions
from reproof.cli.triage.quoting import Quoting
from reproof.commands.triage.results import Triage
from reproof.repro.values import REPROS_FOLDER
from reproof.verdict.judge import Verdict

# With the limits on the other parts, this keeps a comment well below the 65,536 characters that GitHub takes.
_LONGEST_REPRO = 20_000


def triage_comment(result: Triage, quote: Quoting) -> str:
    has_reproduced = result.run.verdict == Verdict.REPRODUCED
    answer = findings(result, quote) if has_reproduced else questions(result, quote)
    return joined([*answer, _repro(result, quote)])


def _repro(result: Triage, quote: Quoting) -> str:
    if not result.draft.report.program.parses:
        return ""
    repro = result.run.repro
    source = quote.without_secrets(repro.source)
    listing = fenced(source, "python")
    file = quote.span(f"{REPROS_FOLDER}/{repro.path.name}")
    flags = override_words(replace(result.draft.overrides, max_download=None), quote.secrets)
    command = command_block(["reproof", "run", repro.name, *flags])
    if len(listing) > _LONGEST_REPRO:
        return joined([f"The repro is too long to show. It was written to {file}, and runs with:", command])
    how_to_run = f"Save it as {file}, and run:"
    if source != repro.source:
        how_to_run = f"What looked like a secret was taken out of it. {how_to_run}"
    title = "The repro" if result.run.verdict == Verdict.REPRODUCED else "The draft that was tried"
    return joined([folded(title, listing), how_to_run, command])
