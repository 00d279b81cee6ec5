"""What the harness asks of one guest process. The Pythons that the repro starts read the same job."""

import os
from typing import Any, Callable, Dict, NamedTuple, Optional, Tuple

from reproof.protocol.codec import portable
from reproof.protocol.confinement import Guard, Serving
from reproof.protocol.sightings import NanTracing
from reproof.protocol.suite import Suite

Translate = Callable[[str], str]

# The files in a job's folder.
JOB_FILE = "job.json"
REPORT_FILE = "report.jsonl"  # one event a line
STACK_FILE = "stack.txt"  # what faulthandler writes


@portable
class Target(NamedTuple):
    """What to run."""

    path: str
    root: str  # where conftest.py and fixtures/ are
    is_script: bool
    arguments: Tuple[str, ...] = ()
    requirements: Tuple[str, ...] = ()  # that were asked for by name. Their pytest plugins are loaded
    import_path: Optional[Tuple[str, ...]] = None  # in place of Python's own, for plain pytest
    suite: Optional[Suite] = None  # for a project's own test

    @property
    def folders(self) -> Tuple[str, ...]:
        """Those from which it may import."""
        return tuple(dict.fromkeys([os.path.dirname(self.path), self.root]))

    def with_paths(self, translate: Translate) -> "Target":
        suite = self.suite and self.suite.with_paths(translate)
        return self._replace(path=translate(self.path), root=translate(self.root), suite=suite)


@portable
class Selection(NamedTuple):
    """Which of a module's tests this process runs."""

    only: Optional[Tuple[str, ...]] = None  # None for all
    done: Tuple[str, ...] = ()  # by earlier processes
    one_bug_test: bool = False  # the controls share a process, and each bug test has its own


@portable
class CodeUnderTest(NamedTuple):
    package: Optional[str] = None  # the one that is said to have the bug
    installed: Optional[Tuple[str, ...]] = None  # None for the user's own environment, whose imports are left alone
    application: Optional[str] = None  # the tree of a project that has no package
    checkout: Optional[str] = None  # the tree that stands in for the package
    work_tree: Optional[str] = None  # the user's own, where `checkout` is a commit or a patched copy of it

    def with_paths(self, translate: Translate) -> "CodeUnderTest":
        return self._replace(
            application=self.application and translate(self.application),
            checkout=self.checkout and translate(self.checkout),
            work_tree=self.work_tree and translate(self.work_tree),
        )


@portable
class CampaignOrder(NamedTuple):
    """Fuzz, in place of the tests."""

    seconds: float
    examples: int
    seed: int
    keep_going: bool  # after the first finding
    finish_orders: bool  # go past the examples until every short order of calls has been tried
    replay: Tuple[Dict[str, Any], ...] = ()  # earlier findings, as they are stored


@portable
class Extras(NamedTuple):
    """What a command wants done besides the run itself."""

    track_files: bool = False  # report which of the user's files the run uses
    track_loads: bool = False  # report which files of the code under test it loads
    trace: Tuple[str, ...] = ()  # report the lines that run in these files
    checked_values: bool = False  # report a digest of the values that a script's failed check compared
    measure_all: bool = False  # every kind of signature measures, for a comparison with no signature
    step_by_step: bool = False  # take down the values after each statement and each layer
    skewed_clocks: bool = False
    way: str = ""  # such as "eager", where this run is the reference in that way
    layer_calls: bool = False  # take down what goes into each layer and what comes out, also under torch.compile
    backend: str = ""  # that every torch.compile is to use
    only_time: bool = False  # the run is timed, so nothing else may watch it
    debugger: bool = False
    campaign: Optional[CampaignOrder] = None
    trace_nan: Optional[NanTracing] = None


@portable
class Job(NamedTuple):
    target: Target
    signatures: Tuple[Dict[str, Any], ...] = ()  # as a header has them
    code: CodeUnderTest = CodeUnderTest()
    selection: Selection = Selection()
    extras: Extras = Extras()
    untracked: Tuple[str, ...] = ()  # folders whose files are not the user's
    folder: str = ""  # this process's own, for its job, its report and its other files
    guard: Optional[Guard] = None
    serving: Optional[Serving] = None

    def with_paths(self, translate: Translate) -> "Job":
        """`translate` gives a path of the harness's as the guest sees it."""
        return self._replace(
            target=self.target.with_paths(translate),
            code=self.code.with_paths(translate),
            extras=self.extras._replace(trace=tuple(map(translate, self.extras.trace))),
            untracked=tuple(map(translate, self.untracked)),
            folder=translate(self.folder),
            guard=self.guard and self.guard.with_paths(translate),
        )
