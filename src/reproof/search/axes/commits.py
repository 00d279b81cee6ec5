"""Which commits have the bug?"""

import itertools
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.environments.checkout import git
from reproof.environments.cache.copies import scratch_folder
from reproof.environments.checkout.git import Commit
from reproof.environments.recipes import recipe_for
from reproof.environments.context import Context
from reproof.errors import Untestable, UsageError
from reproof.repro.overrides import Overrides
from reproof.search.probe import Probe
from reproof.progress import Progress, quiet
from reproof.repro.requirements import is_exact, name_of
from reproof.verdict.judge import Verdict
from reproof.repro.experiment import plan
from reproof.search.prober import Prober
from reproof.search.axes.releases import can_learn_from, not_bad
from reproof.execution.running import check_machine
from reproof.search.bisection import Bisection, Scope, Watcher, search, unwatched
from reproof.repro.targets import Target, load


def bisect_commits(
    target: Target,
    repository: Path | str,
    scope: Scope,
    overrides: Overrides | None = None,
    progress: Progress = quiet,
    watcher: Watcher = unwatched,
) -> Bisection:
    """Like `bisect`, from the commit `scope.first` to `scope.last` (default HEAD), in a private clone."""
    started = time.monotonic()
    repro, overrides, context = load(target), overrides or Overrides(), Context.default(progress)
    repository = Path(repository).expanduser().resolve()
    if overrides.interpreter or overrides.checkout or overrides.patch or scope.index or scope.pre or scope.companions:
        raise UsageError("--git: takes no --interpreter, --checkout, --patch, --index, --pre or --companion")
    if not scope.first:
        raise UsageError("--git: needs the oldest commit to look at; add --from REV")
    first, last = (
        git.commit_of(repository, scope.first, "--from"),
        git.commit_of(repository, scope.last or "HEAD", "--to"),
    )
    seed = git.commit_of(repository, scope.bad, "--bad") if scope.bad else None
    stops = list({commit.sha: commit for commit in (first, seed or first, last)}.values())
    line = [first, *(c for pair in itertools.pairwise(stops) for c in git.line_between(repository, *pair)[1:])]

    with scratch_folder(context.cache) as folder:
        clone = folder / repository.name
        prober = Prober(repro, replace(overrides, checkout=git.clone(repository, clone)), context, scope.fresh)
        hunt = _Hunt(prober, clone, repository, line, scope, overrides, watcher)
        try:
            check_machine(repro, overrides, context)
            problem = hunt.run(seed)
        except Untestable as reason:
            problem = str(reason)
    return replace(hunt.so_far(), problem=problem, seconds=time.monotonic() - started)


@dataclass
class _Hunt:
    prober: Prober
    clone: Path
    repository: Path
    line: list[Commit]
    scope: Scope
    overrides: Overrides
    watcher: Watcher
    probes: dict[str, Probe] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    package: str | None = None

    def run(self, seed: Commit | None) -> str | None:
        """Gives the problem, if there is one."""
        has_signature = bool(self.overrides.signatures_of(self.prober.repro))
        if not has_signature and (problem := self._learn(seed)):
            return problem
        if seed:
            probe = self.probes[seed.sha] = self._probe(seed.sha)
            if probe.verdict != Verdict.REPRODUCED:
                return not_bad(probe, seed.sha[:10], has_signature)
        opened: set[str] = set()
        while True:
            shas = [commit.sha for commit in self.line]
            search(shas, self.probes, seed.sha if seed else None, self.scope.budget, lambda sha, _: self._probe(sha))
            if not self._open_a_merge(opened):
                return None

    def so_far(self, running: str | None = None) -> Bisection:
        signature = self.prober.overrides.signature
        return Bisection(
            repro=self.prober.repro,
            overrides=self.overrides,
            package=self.package or self.overrides.package_of(self.prober.repro),
            versions=tuple(commit.sha for commit in self.line),
            labels={commit.sha: commit.subject for commit in self.line},
            probes={commit.sha: self.probes[commit.sha] for commit in self.line if commit.sha in self.probes},
            running=running,
            deps=self.scope.deps or "pinned",
            learned=signature if signature != self.overrides.signature else None,
            notes=tuple(dict.fromkeys(self.notes + [note for probe in self.probes.values() for note in probe.notes])),
            of_commits=True,
        )

    def _learn(self, seed: Commit | None) -> str | None:
        """From the bad commit, or else from the one end that fails while the other passes."""
        ends = [self._probe(commit.sha) for commit in ([seed] if seed else [self.line[-1], self.line[0]])]
        failing = [probe for probe in ends if probe.verdict != Verdict.ABSENT]
        if not seed and len(failing) != 1:
            return "there is no signature, and the two ends do not show which failure is the bug; add --bad REV"
        if not failing or not can_learn_from(failing[0]):
            return not_bad((failing or ends)[0], (failing or ends)[0].version[:10], has_signature=False)
        self.prober = replace(self.prober, overrides=replace(self.prober.overrides, signature=failing[0].offered))
        return None

    def _probe(self, sha: str) -> Probe:
        self.watcher(self.so_far(running=sha))
        repro, overrides, context = self.prober.repro, self.prober.overrides, self.prober.context
        git.check_out(self.clone, sha, self.repository)
        spec = plan(repro, overrides)[0]
        if self.scope.deps:
            day = next(commit.date for commit in self.line if commit.sha == sha) if self.scope.deps == "dated" else None
            pinned = tuple(name_of(each) for each in spec.requirements if is_exact(each))
            spec = replace(spec, pins=(), exclude_newer=day, undated=pinned if day else ())
        own, refresh = (
            replace(overrides.own_code(repro), work_tree=self.repository),
            overrides.refresh or self.scope.deps == "latest",
        )
        try:
            if own.checkout and not own.checkout.is_dir():
                raise Untestable("the project's folder is not in this commit")
            with recipe_for(spec, own, context, refresh) as recipe:
                self.package = self.package or recipe.package
                return self.prober.probe(sha, recipe)
        except Untestable as reason:
            return Probe(sha, Verdict.UNTESTABLE, str(reason))

    def _open_a_merge(self, opened: set[str]) -> bool:
        """Where an edge is a merge that only brought the change in, go on along the merged branch."""
        judged = (Verdict.REPRODUCED, Verdict.ABSENT)
        for place, (before, merge) in enumerate(itertools.pairwise(self.line)):
            old, new = (self.probes[c.sha].verdict if c.sha in self.probes else None for c in (before, merge))
            if old == new or old not in judged or new not in judged or len(merge.parents) != 2 or merge.sha in opened:
                continue
            opened.add(merge.sha)
            tip = git.commit_of(self.clone, next(sha for sha in merge.parents if sha != before.sha), "")
            fork = git.git(self.clone, "rev-list", "--boundary", "--first-parent", f"{before.sha}..{tip.sha}").split()
            if not fork or not fork[-1].startswith("-"):  # unrelated histories
                continue
            branch, line = git.line_between(self.clone, git.commit_of(self.clone, fork[-1][1:], ""), tip), self.line
            self.line = branch
            ends = {commit.sha: self.probes.get(commit.sha) or self._probe(commit.sha) for commit in (branch[0], tip)}
            self.line = line
            if [probe.verdict for probe in ends.values()] != [old, new]:
                continue
            # The branch's first commit follows its fork, not `before`, so the fork moves next to it.
            earlier = [commit for commit in line[: place + 1] if commit.sha != branch[0].sha]
            self.line, self.probes = [*earlier, *branch, *line[place + 1 :]], self.probes | ends
            self.notes.append(f"the change came in with the merge {merge.sha[:10]}, whose branch was searched too")
            return True
        return False
