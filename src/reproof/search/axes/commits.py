"""The commits of a repository, along first parents, each checked out in a private clone."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from reproof.environments.checkout import git
from reproof.environments.checkout.git import Commit
from reproof.environments.checkout.kept_builds import KeptBuilds
from reproof.environments.context import Context
from reproof.environments.recipes import Recipe
from reproof.errors import Untestable
from reproof.protocol.obstacles import Obstacle
from reproof.repro.environment import Dating, EnvironmentSpec
from reproof.repro.experiment import Experiment
from reproof.search.axes.commit_hints import CommitHints
from reproof.search.axes.commit_range import CommitRange
from reproof.search.axis import Axis, Conditions
from reproof.search.probe import Probe
from reproof.search.scope import Scope
from reproof.verdict.judge import JUDGED


class Commits(Axis):
    unit = "commit"
    labels: dict[str, str]
    hints: CommitHints

    def __init__(self, experiment: Experiment, repository: Path, clone: Path, scope: Scope, context: Context) -> None:
        """The experiment's checkout is the project's folder in `clone`."""
        self._experiment = experiment
        self._repository = repository
        self._clone = clone
        self._context = context
        self._kept = KeptBuilds(context)
        self._commits: dict[str, Commit] = {}
        self._tried_merges: set[str] = set()
        self._opened_merges: list[str] = []  # those whose branch is now a part of the axis
        self.package = experiment.package
        self.deps = (scope.deps or "pinned",)
        self.labels = {}
        self.hints = CommitHints(experiment, clone)
        self.refinement = self._open_a_merge

        self.range = CommitRange(repository, scope)
        self.points = self._add(self.range.commits)

    @contextlib.contextmanager
    def recipe(self, point: str, conditions: Conditions) -> Iterator[Recipe]:
        git.check_out(self._clone, point, self._repository)
        own_code = replace(self._experiment.own_code, work_tree=self._repository)
        if own_code.checkout and not own_code.checkout.is_dir():
            raise Untestable("the project's folder is not in this commit", Obstacle.BAD_CHECKOUT)
        spec = self._spec(point, conditions.deps)
        with self._kept.recipe(point, spec, own_code, self._refreshes(conditions)) as recipe:
            self.package = self.hints.package = recipe.package or self.package
            yield recipe

    def close(self) -> None:
        """Let go of what was compiled."""
        self._kept.close()

    def name(self, point: str) -> str:
        return point[:10]

    def reference(self, point: str) -> str:
        return f"@{point[:12]}"

    def point_of(self, reference: str) -> str | None:
        """The clone holds one commit at a time, so a reference gets a clone of its own."""
        return None

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        notes = list(self.range.notes)
        after_the_first = self.points[1:]
        suspects = self.hints.likely().intersection(after_the_first)
        if 0 < len(suspects) < len(after_the_first):
            share = f"{len(suspects)} of {len(after_the_first)}"
            notes.append(f"the search began among the commits that change what the repro loaded or built: {share}")
        for merge in self._opened_merges:
            notes.append(f"the change came in with the merge {self.name(merge)}, whose branch was searched too")
        return notes

    def _refreshes(self, conditions: Conditions) -> bool:
        return self._experiment.overrides.refresh or conditions.deps == "latest"

    def _spec(self, point: str, deps: str) -> EnvironmentSpec:
        spec = self._experiment.spec
        if deps == "pinned":
            return spec
        unlocked = replace(spec, pins=replace(spec.pins, versions=()))
        if deps == "latest":
            return replace(unlocked, dating=Dating())
        return replace(unlocked, dating=Dating(until=self._commits[point].date, exempt=spec.exact_names))

    def _open_a_merge(self, probes: Mapping[str, Probe], judge: Callable[[str], Probe]) -> bool:
        """Where an edge is a merge that only brought the change in, the search goes on along the merged branch."""
        for before, merge in itertools.pairwise(self.points):
            verdicts = [probes[sha].verdict for sha in (before, merge) if sha in probes]
            is_an_edge = set(verdicts) == set(JUDGED)
            if not is_an_edge or len(self._commits[merge].parents) != 2 or merge in self._tried_merges:
                continue
            self._tried_merges.add(merge)
            branch = self._merged_branch(before, merge)
            if branch and [judge(branch[0]).verdict, judge(branch[-1]).verdict] == verdicts:
                self._insert(branch, merge)
                return True
        return False

    def _merged_branch(self, before: str, merge: str) -> list[str]:
        """From the commit where it forked to its tip. Empty where the two histories are unrelated."""
        tip = next(sha for sha in self._commits[merge].parents if sha != before)
        listed = git.git(self._clone, "rev-list", "--boundary", "--first-parent", f"{before}..{tip}").split()
        if not listed or not listed[-1].startswith("-"):  # git marks the fork with a "-"
            return []
        fork = git.commit_of(self._clone, listed[-1].removeprefix("-"), "")
        return self._add(git.line_between(self._clone, fork, git.commit_of(self._clone, tip, "")))

    def _insert(self, branch: list[str], merge: str) -> None:
        """The branch's first own commit follows its fork, so the fork moves up next to it."""
        place = self.points.index(merge)
        earlier = [sha for sha in self.points[:place] if sha != branch[0]]
        self.points = [*earlier, *branch, *self.points[place:]]
        self._opened_merges.append(merge)

    def _add(self, line: list[Commit]) -> list[str]:
        self._commits |= {commit.sha: commit for commit in line}
        self.labels |= {commit.sha: commit.subject for commit in line}
        self.hints.add(line)
        return [commit.sha for commit in line]
