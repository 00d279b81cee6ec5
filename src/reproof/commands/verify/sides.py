"""Turns the flags of `verify` into two experiments that differ in the fix alone."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reproof.commands import own_files
from reproof.environments.cache.copies import scratch_folder
from reproof.environments.checkout import git
from reproof.environments.context import Context
from reproof.errors import UsageError
from reproof.repro.experiment import Experiment
from reproof.repro.projects.states import top_of
from reproof.repro.projects.values import ProjectTest
from reproof.repro.requirements import name_of
from reproof.repro.typed_requirements import read_requirements


class Comparison(NamedTuple):
    baseline: Experiment
    candidate: Experiment
    revision: str | None = None  # of the checkout, where that is the baseline


@contextlib.contextmanager
def comparison_for(experiment: Experiment, base: str | None, context: Context) -> Iterator[Comparison]:
    """The experiment has the candidate. `base` is a requirement, or a revision of the checkout."""
    overrides = experiment.overrides
    checkout = experiment.own_code.checkout
    test = experiment.repro.test
    if test and (revision := _revision_of_the_project(experiment, test, base)):
        with _at_revision(experiment, top_of(test.root), revision, context) as baseline:
            yield Comparison(baseline, experiment, revision)
        return
    if comparison := _of_the_projects_files(experiment, base):
        yield comparison
        return
    if not (overrides.requirements or overrides.checkout or overrides.patch):
        raise UsageError("verify: there is no candidate; give the fix with --with, --checkout or --patch")
    if experiment.own_code.application and checkout and not base and not overrides.patch:
        base = _last_commit(checkout)

    if base is None:
        yield Comparison(_without_the_fix(experiment), experiment)
    elif checkout is None or _is_requirement(base):
        yield _against_a_release(experiment, base)
    else:
        with _at_revision(experiment, checkout.resolve(), base, context) as baseline:
            yield Comparison(baseline, experiment, base)


def _revision_of_the_project(experiment: Experiment, test: ProjectTest, base: str | None) -> str | None:
    """For a project's test, the candidate is the working tree unless a flag gives another."""
    overrides = experiment.overrides
    if overrides.checkout:
        return None
    if base:
        is_a_version = experiment.package and experiment.package not in test.own_names and base[:1].isdigit()
        return None if _is_requirement(base) or is_a_version else base
    if overrides.requirements or overrides.patch:
        return None
    top = top_of(test.root)
    if (top / ".git").exists() and git.git(top, "status", "--porcelain"):
        return "HEAD"
    raise UsageError("verify: there is no uncommitted fix; name the code without the fix, as in --base main")


def _of_the_projects_files(experiment: Experiment, base: str | None) -> Comparison | None:
    """None unless the bug was seen in the project's own modules, and the fix is there too."""
    overrides = experiment.overrides
    if not experiment.repro.seen_in or overrides.checkout:
        return None
    if experiment.own_code.patch:
        candidate = None if base else own_files.with_the_patch(experiment, experiment.own_code.patch)
        return Comparison(experiment.with_overrides(patch=None), candidate) if candidate else None
    if overrides.requirements or (base and _is_requirement(base)):
        return None
    return Comparison(own_files.at_revision(experiment, base or "HEAD"), experiment)


def _without_the_fix(experiment: Experiment) -> Experiment:
    own_code = experiment.own_code
    if own_code.patch:
        return experiment.with_overrides(patch=None)
    if own_code.checkout:
        return _without_own_code(experiment)
    return experiment.with_overrides(requirements=())


def _without_own_code(experiment: Experiment) -> Experiment:
    if experiment.own_code.application:  # without its tree a stand-in would run, and that is no baseline
        return experiment.with_overrides(patch=None)
    return experiment.with_overrides(checkout=None, patch=None, build_command=None)


def _against_a_release(experiment: Experiment, base: str) -> Comparison:
    release = _read_release(base, experiment.package)
    added = experiment.overrides.requirements
    has_own_code = bool(experiment.own_code.checkout or experiment.own_code.patch)
    # Where the fix is the user's code or another release of the base's package, --with is what both sides need.
    is_for_both_sides = has_own_code or name_of(release) in map(name_of, experiment.added)
    shared = added if is_for_both_sides else ()
    baseline = _without_own_code(experiment).with_overrides(requirements=(*shared, release))
    # Of two requirements for one package the later counts. The user's code goes over the base's release.
    candidate = experiment.with_overrides(requirements=(*added, release) if has_own_code else (release, *added))
    return Comparison(baseline, candidate)


def _read_release(base: str, package: str | None) -> str:
    is_a_bare_version = package and base[:1].isdigit()
    (release,) = read_requirements((f"{package}=={base}" if is_a_bare_version else base,), "--base")
    if not _is_requirement(release):
        raise UsageError(f"--base: {base!r} names no version; write name==1.2.3, or add --checkout for a revision")
    return release


@contextlib.contextmanager
def _at_revision(experiment: Experiment, checkout: Path, revision: str, context: Context) -> Iterator[Experiment]:
    commit = git.commit_of(checkout, revision, "--base")
    with scratch_folder(context.cache) as folder:
        clone = folder / checkout.name
        baseline = experiment.with_overrides(checkout=git.clone(checkout, clone), patch=None)
        git.check_out(clone, commit.sha, checkout)
        yield replace(baseline, own_code=replace(baseline.own_code, work_tree=checkout))


def _last_commit(checkout: Path) -> str:
    """The baseline for a fix that is not committed yet."""
    if (checkout / ".git").exists() and git.git(checkout, "status", "--porcelain", "--untracked-files=no"):
        return "HEAD"
    raise UsageError("--checkout: the repro's stand-in is no baseline for a real tree; add --base REV, or --patch")


def _is_requirement(base: str) -> bool:
    return re.search(r"[=<>]|\.whl$", base) is not None
