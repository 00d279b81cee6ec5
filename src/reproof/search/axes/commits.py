"""The commits of a repository, along first parents, each checked out in a private clone."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from reproof.environments.checkout import git
from reproof.environments.checkout.git import Commit
from reproof.environments.context import Context
from reproof.environments.recipes import Recipe, recipe_for
from reproof.errors import Untestable
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import is_exact, name_of
from reproof.search.axis import Axis, Conditions
from reproof.search.probe import Probe
from reproof.search.scope import Scope
from reproof.verdict.judge import JUDGED


class Commits(Axis):
    unit = "commit"

    def __init__(self, experiment: Experiment, repository: Path, clone: Path, scope: Scope, context: Context) -> None:
        """The experiment's checkout is the project's folder in `clone`."""
        self._experiment, self._repository, self._clone, self._context = experiment, repository, clone, context
        self.package, self.deps = experiment.package, (scope.deps or "pinned",)
        first, last = (
            git.commit_of(repository, scope.first or "HEAD", "--from"),
            git.commit_of(repository, scope.last or "HEAD", "--to"),
        )
        bad = git.commit_of(repository, scope.bad, "--bad") if scope.bad else None
        good = git.commit_of(repository, scope.good, "--good") if scope.good else None
        inner = sorted(
            filter(None, [good, bad]), key=lambda each: int(git.git(repository, "rev-list", "--count", each.sha))
        )
        if not scope.first:
            first = inner[0]
        self.good = good.sha if good else None
        stops = list({commit.sha: commit for commit in (first, *inner, last)}.values())
        line = [first, *(c for pair in itertools.pairwise(stops) for c in git.line_between(repository, *pair)[1:])]
        self.bad, self.points, self.labels = bad.sha if bad else None, [commit.sha for commit in line], {}
        self._commits: dict[str, Commit] = {}
        self._merges: dict[str, bool] = {}  # whether each one that was looked into brought the change
        self._add(line)

    def name(self, point: str) -> str:
        return point[:10]

    def reference(self, point: str) -> str:
        return f"@{point[:12]}"

    def point_of(self, reference: str) -> None:
        """The clone holds one commit at a time, so a reference gets a clone of its own."""

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        merges = [sha[:10] for sha, opened in self._merges.items() if opened]
        return [f"the change came in with the merge {sha}, whose branch was searched too" for sha in merges]

    @contextlib.contextmanager
    def recipe(self, point: str, conditions: Conditions) -> Iterator[Recipe]:
        spec, own = self._experiment.spec, replace(self._experiment.own_code, work_tree=self._repository)
        git.check_out(self._clone, point, self._repository)
        if conditions.deps != "pinned":
            day = self._commits[point].date if conditions.deps == "dated" else None
            exact = tuple(name_of(each) for each in spec.requirements if is_exact(each))
            spec = replace(spec, pins=(), exclude_newer=day, undated=exact if day else ())
        if own.checkout and not own.checkout.is_dir():
            raise Untestable("the project's folder is not in this commit")
        refresh = self._experiment.overrides.refresh or conditions.deps == "latest"
        with recipe_for(spec, own, self._context, refresh) as recipe:
            self.package = recipe.package or self.package
            yield recipe

    def refine(self, probes: Mapping[str, Probe], judge: Callable[[str], Probe]) -> bool:
        """Where an edge is a merge that only brought the change in, go on along the merged branch."""
        for place, (before, merge) in enumerate(itertools.pairwise(self.points)):
            verdicts = [probes[sha].verdict for sha in (before, merge) if sha in probes]
            parents = self._commits[merge].parents
            if set(verdicts) != set(JUDGED) or len(parents) != 2 or merge in self._merges:
                continue
            tip = git.commit_of(self._clone, next(sha for sha in parents if sha != before), "")
            fork = git.git(self._clone, "rev-list", "--boundary", "--first-parent", f"{before}..{tip.sha}").split()
            if not fork or not fork[-1].startswith("-"):  # unrelated histories
                continue
            branch = self._add(git.line_between(self._clone, git.commit_of(self._clone, fork[-1][1:], ""), tip))
            self._merges[merge] = [judge(sha).verdict for sha in (branch[0], tip.sha)] == verdicts
            if self._merges[merge]:
                # The branch's first commit follows its fork, not `before`, so the fork moves next to it.
                earlier = [sha for sha in self.points[: place + 1] if sha != branch[0]]
                self.points = [*earlier, *branch, *self.points[place + 1 :]]
                return True
        return False

    def _add(self, line: list[Commit]) -> list[str]:
        self._commits |= {commit.sha: commit for commit in line}
        self.labels |= {commit.sha: commit.subject for commit in line}
        return [commit.sha for commit in line]
