"""The commits of a repository, along first parents, each checked out in a private clone."""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from reproof.environments.checkout import git, trees
from reproof.environments.checkout.git import Commit
from reproof.environments.context import Context
from reproof.environments.recipes import Recipe, recipe_for
from reproof.errors import Untestable, UsageError
from reproof.repro.experiment import Experiment
from reproof.repro.requirements import is_exact, name_of
from reproof.search.axis import Axis, Conditions
from reproof.search.probe import Probe
from reproof.search.scope import Scope
from reproof.verdict.judge import JUDGED

_BUILD_FILES = re.compile(r"setup\.(py|cfg)|pyproject\.toml|MANIFEST\.in|require\w*\.txt")


class Commits(Axis):
    unit = "commit"
    needs_loads = True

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
        self._notes: list[str] = []
        if bad and not scope.last and not self._leads_to(bad, last) and not self._leads_to(last, bad):
            last = bad  # on a release branch
        if scope.first:
            first = self._fork(first, last, scope.first)
        if good and scope.good:
            good = self._fork(good, last, scope.good)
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
        self._changed: dict[str, list[str]] = {}  # the files, from the repository's top
        self._loaded: set[str] = set()
        self._suspects: set[str] | None = None
        self._add(line)

    def name(self, point: str) -> str:
        return point[:10]

    def reference(self, point: str) -> str:
        return f"@{point[:12]}"

    def point_of(self, reference: str) -> None:
        """The clone holds one commit at a time, so a reference gets a clone of its own."""

    def notes(self, deps: str, probes: Mapping[str, Probe]) -> list[str]:
        merges = [sha[:10] for sha, opened in self._merges.items() if opened]
        notes = [f"the change came in with the merge {sha}, whose branch was searched too" for sha in merges]
        count, others = len(self.likely(probes) & set(self.points[1:])), len(self.points) - 1
        first = f"the search began among the commits that change what the repro loaded or built: {count} of {others}"
        return self._notes + [first] * (0 < count < others) + notes

    def note_probe(self, probe: Probe) -> None:
        self._loaded.update(probe.loaded)
        if self._loaded:
            self._suspects = self._touching(self._loaded)

    def likely(self, probes: Mapping[str, Probe]) -> set[str]:
        return self._suspects or set()

    def shortlist(self, probes: Mapping[str, Probe]) -> set[str] | None:
        return self._suspects

    @contextlib.contextmanager
    def recipe(self, point: str, conditions: Conditions) -> Iterator[Recipe]:
        spec, own = self._experiment.spec, replace(self._experiment.own_code, work_tree=self._repository)
        git.check_out(self._clone, point, self._repository)
        if conditions.deps != "pinned":
            day = self._commits[point].date if conditions.deps == "dated" else None
            exact = tuple(name_of(each) for each in spec.requirements if is_exact(each))
            spec = replace(spec, pins=(), dated_by=(), exclude_newer=day, undated=exact if day else ())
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

    def _leads_to(self, one: Commit, other: Commit) -> bool:
        return not git.git(self._repository, "rev-list", "-1", f"{other.sha}..{one.sha}").strip()

    def _fork(self, commit: Commit, last: Commit, typed: str) -> Commit:
        """The commit itself, or where its branch left the history of `last`, as that of a release's tag does."""
        if self._leads_to(commit, last) or self._leads_to(last, commit):
            return commit
        try:
            base = git.git(self._repository, "merge-base", commit.sha, last.sha).strip()
        except UsageError:
            raise UsageError(f"{typed}: shares no history with {last.sha[:10]}; is the clone shallow?") from None
        self._notes.append(f"{typed} is on another branch, so the merge base {base[:10]} stands for it")
        return git.commit_of(self._repository, base, "")

    def _touching(self, loaded: set[str]) -> set[str]:
        """A loaded file is known by its path in the wheel, which is the end of its path in the repository."""
        own = self._experiment.own_code
        project = PurePosixPath((own.checkout or self._clone).relative_to(self._clone))
        compiles = bool(own.build_command) or self.package in self._experiment.spec.build
        folders = {path.rpartition("/")[0] for path in loaded}  # a submodule changes as one entry

        @functools.cache
        def matters(changed: str) -> bool:
            path, parts = PurePosixPath(changed), changed.split("/")
            ends = {"/".join(parts[start:]) for start in range(len(parts))}
            builds = not own.application and path.parent == project and _BUILD_FILES.fullmatch(path.name)
            return bool(ends & loaded or ends & folders or builds or (compiles and trees.is_native(changed)))

        return {sha for sha in self._commits if sha not in self._changed or any(map(matters, self._changed[sha]))}

    def _add(self, line: list[Commit]) -> list[str]:
        listing = ["--first-parent", "-m", "--no-renames", "--no-relative", "--name-only", "-z", "--format=%x01%H"]
        log = git.git(self._clone, "log", "--no-show-signature", *listing, f"{line[0].sha}..{line[-1].sha}", "--")
        entries = (entry.partition("\0") for entry in log.split("\x01"))
        self._changed |= {sha: [name for name in names.lstrip("\n").split("\0") if name] for sha, _, names in entries}
        self._commits |= {commit.sha: commit for commit in line}
        self.labels |= {commit.sha: commit.subject for commit in line}
        self._suspects = self._touching(self._loaded) if self._loaded else None
        return [commit.sha for commit in line]
