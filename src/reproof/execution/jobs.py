"""From an experiment to the job that its guest gets."""

from dataclasses import dataclass
from pathlib import Path

from reproof.guest.kinds.signature import ends_the_process
from reproof.protocol.job import CodeUnderTest, Extras, Job, Selection, Target
from reproof.repro.environment import Environment
from reproof.repro.experiment import Experiment


@dataclass(frozen=True)
class PytestSession:
    """What plain pytest has chosen for a repro that it asks us to run."""

    root: Path
    import_path: tuple[str, ...]
    only: tuple[str, ...] | None  # the tests to run, where that is not all
    application: Path | None = None  # the tree that REPROOF_CHECKOUT names


def job_for(environment: Environment, experiment: Experiment, extras: Extras, session: PytestSession | None) -> Job:
    repro, bug = experiment.repro, experiment.bug
    requirements = (*experiment.setup.dependencies, *experiment.overrides.requirements)
    target = Target(str(repro.path), str(repro.root), repro.outline.is_script, experiment.arguments, requirements)
    selection = Selection(one_bug_test=ends_the_process(bug.signatures) or extras.campaign is not None)
    code = CodeUnderTest(
        package=environment.replaced or experiment.package,
        installed=None if experiment.overrides.interpreter else tuple(environment.packages),
        application=_text(environment.tree),
        checkout=_text(environment.checkout),
        work_tree=_text(environment.work_tree),
    )
    if session:
        target = target._replace(root=str(session.root), import_path=session.import_path)
        selection = selection._replace(only=session.only)
        code = code._replace(application=_text(session.application))
    signatures = tuple(signature.table for signature in bug.signatures)
    return Job(target, signatures, code, selection, extras)


def _text(path: Path | None) -> str | None:
    return str(path) if path else None
