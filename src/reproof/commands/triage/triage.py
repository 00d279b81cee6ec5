"""Drafts a repro from a report, runs it, and then finds out about the bug what the budget allows."""

import itertools
import re
import time
from dataclasses import replace
from pathlib import Path

from reproof.commands.new.new import finish, prepare
from reproof.commands.new.report_text import ReportSource
from reproof.commands.triage.narrowing import repository_to_search
from reproof.commands.triage.results import DOWNLOAD_LIMIT, Budget, Triage
from reproof.commands.triage.stages import Investigation
from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.progress import Progress, quiet
from reproof.repro.overrides import Overrides
from reproof.repro.targets import own_paths
from reproof.verdict.judge import Verdict

_LONGEST_STEM = 60


def triage(
    report: ReportSource,
    overrides: Overrides | None = None,
    budget: Budget = Budget(),
    *,
    name: str | None = None,
    repository: Path | str | None = None,
    progress: Progress = quiet,
) -> Triage:
    """`report` is the report's text, its file, or a stream of it. Its code runs isolated, and nobody is asked first.

    The commit is looked for in `repository`, which is by default the current one, if that is the package's.
    """
    started = time.monotonic()
    deadline = started + budget.seconds
    flags = _checked_flags(overrides or Overrides())
    named_repository = repository_to_search(repository) if repository else None
    context = Context.default(progress)

    pending = prepare(name or _free_name(report), report, flags, offline=False, progress=progress)
    draft = finish(pending, run=True, progress=progress, deadline=deadline, context=context)
    assert draft.run is not None
    result = Triage(draft=draft, run=draft.run, budget=budget, package=draft.run.experiment.package)
    if draft.run.verdict == Verdict.REPRODUCED:
        result = Investigation(result, context, deadline, named_repository).run()
    return replace(result, seconds=time.monotonic() - started)


def _checked_flags(flags: Overrides) -> Overrides:
    if flags.interpreter or flags.checkout or flags.patch:
        raise UsageError("triage: tries the package's releases; leave out --interpreter, --checkout and --patch")
    if flags.max_download is None:
        return replace(flags, max_download=DOWNLOAD_LIMIT)
    return flags


def _free_name(report: ReportSource) -> str:
    """After the report's file. It starts with "issue", so that numpy.md does not give a repro that hides numpy."""
    words = re.findall(r"[^\W_]+", report.stem[:_LONGEST_STEM]) if isinstance(report, Path) else []
    stem = "_".join(words).lower()
    if not stem.startswith("issue"):
        stem = f"issue_{stem}".rstrip("_")
    taken = {path.stem.lower() for path in own_paths()}
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem], numbered) if name not in taken)
