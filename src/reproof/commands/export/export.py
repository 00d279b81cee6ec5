"""One pinned file that shows the bug under `uv run`, with no Reproof."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reproof.commands.export.as_test.exporting import export_test
from reproof.commands.export.draft import ExportDraft
from reproof.commands.export.local_modules import LocalModules
from reproof.commands.export.results import Export, lacking
from reproof.commands.export.user_files import UserFiles, files_read_by, files_read_in
from reproof.commands.output_file import check_destination
from reproof.environments.cache.store import write_atomically
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.execution.confinement.folders import run_folder
from reproof.execution.launch import Mode, saving_before
from reproof.execution.result import RunResult
from reproof.execution.running import environment_for, run_in, untestable
from reproof.progress import Progress, quiet
from reproof.protocol.job import Extras
from reproof.protocol.obstacles import Obstacle
from reproof.repro.bug import KnownBug
from reproof.repro.experiment import Experiment, resolve
from reproof.repro.overrides import Overrides
from reproof.repro.requirements import name_of, url_of
from reproof.repro.targets import Target
from reproof.verdict.judge import Verdict
from reproof.verdict.learning import establish

_TRACKING = Mode(extras=Extras(track_files=True))


def export(
    target: Target,
    output: Path | str,
    overrides: Overrides | None = None,
    *,
    embed: Sequence[Path | str] = (),
    force: bool = False,
    test: bool = False,
    good: tuple[str, ...] = (),
    progress: Progress = quiet,
) -> Export:
    """Write the file only after it has been seen to fail with the bug, under Reproof and without.

    `embed` names small files and folders to put into it: data, and modules that git ignores.
    With `test`, the file is a plain pytest test. It must then pass with the `good` requirements.
    """
    experiment = resolve(target, overrides)
    context = Context.default(progress)
    path = check_destination(experiment.repro, output, force)
    if experiment.repro.test:
        raise UsageError(f"export: {experiment.repro.name} is a test of the project already; give a script or a repro")
    if test:
        return export_test(experiment, path, good, embed, context)
    if good:
        raise UsageError("--good: is the release on which a test must pass; add --test")
    _refuse_what_cannot_travel(experiment)
    user_files = UserFiles(experiment, embed)
    modules = LocalModules(experiment, user_files.embedded)
    try:
        with environment_for(experiment, context) as environment, run_folder() as folder:

            def run_original(bug: KnownBug) -> RunResult:
                return run_in(environment, replace(experiment, bug=bug), context, _TRACKING)

            bug, original = establish(run_original, experiment.bug)
            if original.verdict != Verdict.REPRODUCED:
                return Export(original)
            learned = replace(experiment, bug=replace(bug, evidence=None))
            draft = ExportDraft(learned, environment, modules, user_files, folder, context)
            written = draft.write()
            if needs := _files_needed_for_saving(written, context):
                return lacking(experiment, needs, modules.ignored)
            check = replace(run_in(environment, written, context, _TRACKING), repro=experiment.repro)
            if needs := _files_still_needed(original, check, draft):
                return lacking(experiment, needs, modules.ignored)
            if check.verdict != Verdict.REPRODUCED:
                return Export(check)
            write_atomically(path, draft.text_that_works_without_reproof(check))
    except Untestable as reason:
        return Export(untestable(experiment, reason))
    notes = check.notes
    if saving := saving_before(written, context):  # its note is about the draft's temporary folder
        notes = tuple(note for note in notes if note != saving.note)
    return Export(replace(check, notes=(*notes, *draft.notes)), path, draft.file_names)


def _refuse_what_cannot_travel(experiment: Experiment) -> None:
    overrides = experiment.overrides
    if overrides.interpreter or overrides.checkout or overrides.patch:
        raise UsageError("export: the file must run on other machines; leave out --interpreter, --checkout and --patch")
    from_urls = [name_of(requirement) for requirement in experiment.spec.requirements if url_of(requirement)]
    if from_urls:
        raise UsageError(f"export: {from_urls[0]} is a file or a URL, which others cannot get; pin a release")
    if experiment.setup.preload:
        repro = experiment.repro
        without_preload = [env for env, setup in repro.setups.items() if not setup.preload]
        advice = f"; use --env {without_preload[0]}" if without_preload else ""
        raise UsageError(f"{repro.path}: preload: `uv run` cannot preload a library{advice}")


def _files_needed_for_saving(written: Experiment, context: Context) -> tuple[Path, ...]:
    """Those that the draft's first step read on this machine."""
    try:
        saving = saving_before(written, context)
    except Untestable as reason:
        raise Untestable(f"{reason}; if it reads a file of yours, add --embed FILE", Obstacle.NOT_STANDALONE) from None
    read = files_read_in(saving.saver, [saving.observation]) if saving else set()
    return tuple(sorted(path for path in read if not path.is_relative_to(written.folder)))


def _files_still_needed(original: RunResult, check: RunResult, draft: ExportDraft) -> tuple[Path, ...]:
    """Those that the draft read on this machine, or else those without which it fails in another way."""
    if outside := {path for path in files_read_by(check) if not path.is_relative_to(draft.path.parent)}:
        return tuple(sorted(outside))
    if check.verdict == Verdict.REPRODUCED and _class_of_failure(check) == _class_of_failure(original):
        return ()
    return tuple(sorted(draft.lacking(files_read_by(original))))


def _class_of_failure(result: RunResult) -> str | None:
    """A loose signature could accept the error of a missing file too."""
    return result.judgement.raised.name if result.judgement.raised else None
