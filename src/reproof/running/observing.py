"""One repeat of a repro: as many guest processes as its tests need, turned into one `Observation`."""

import itertools
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from reproof.environments.platforms import Platform
from reproof.environments.workshop import Workshop
from reproof.model.observation import Failure, Observation, Outcome
from reproof.model.repro import Repro
from reproof.running.forks import Forks
from reproof.running.log import Log
from reproof.running.process import Launch, Limits, run_guest
from reproof.running.transcript import Transcript
from reproof.running.variables import for_one_repeat

IDLE = "the script does nothing: it has no statement that could fail"
IMPORT = "the import"


@dataclass(frozen=True)
class Watch:
    """What to record besides the outcome."""

    files: bool = False  # which of the user's files are read
    lines: tuple[str, ...] = ()  # which lines of these files run
    values: bool = False  # what a script's failed check compared


@dataclass(frozen=True)
class Experiment:
    repro: Repro
    python: Path
    variables: Mapping[str, str]
    limits: Limits
    isolate: bool  # give each bug test a process of its own, so that a crash or a hang is surely that test's
    platform: Platform
    workshop: Workshop
    watch: Watch = Watch()
    campaign: Mapping[str, object] | None = None  # options for running the repro's campaign, not its tests
    forks: Forks | None = None  # to run in, in place of new processes


def observe(experiment: Experiment, repeat: int, log: Log) -> Observation:
    repro, tally = experiment.repro, _Tally(experiment)
    job = {
        "repro": repro.path,
        "root": repro.root,
        "folders": list(dict.fromkeys([repro.path.parent, repro.root])),
        "script": repro.outline.is_script,
        "isolate": experiment.isolate,
        "only": None,
        "fuzz": experiment.campaign,
        "track": experiment.watch.files,
        "trace": list(map(Path, experiment.watch.lines)),
        "values": experiment.watch.values,
        "hang": experiment.limits.hang,
    }
    with tempfile.TemporaryDirectory(prefix="reproof-", ignore_cleanup_errors=True) as folder:
        scratch, home, temporary = (Path(folder, name) for name in ("work", "home", "tmp"))
        for each in (scratch, home, temporary):
            each.mkdir()
        variables = for_one_repeat(experiment.variables, home, temporary, repeat)
        deadline = time.monotonic() + experiment.limits.timeout
        for number in itertools.count():  # after a crash, a new process takes the tests that are left
            done, own = list(tally.outcomes), Path(folder, str(number))
            conditions = variables, experiment.limits, deadline, experiment.platform, experiment.workshop
            launch = Launch(experiment.python, job | {"done": done}, own, scratch, *conditions, experiment.forks)
            tally.add(*run_guest(launch, log), log)
            if len(tally.outcomes) == len(done) or not tally.pending() or time.monotonic() > deadline:
                break
    return tally.observation()


@dataclass
class _Tally:
    experiment: Experiment
    tests: dict[str, bool] | None = None  # as collected: whether each is a bug test
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    stray: list[Failure] = field(default_factory=list)
    untestable: str | None = None
    transcripts: list[Transcript] = field(default_factory=list)

    def pending(self) -> dict[str, bool]:
        return {test: bug for test, bug in (self.tests or {}).items() if test not in self.outcomes}

    def add(self, transcript: Transcript, ending: Failure | None, log: Log) -> None:
        self.transcripts.append(transcript)
        self.untestable = self.untestable or transcript.untestable
        first, self.tests = len(self.transcripts) == 1, self.tests or transcript.collected
        outcomes = transcript.outcomes + ([transcript.current] if transcript.current else [])
        self.outcomes |= {outcome.test: outcome for outcome in outcomes}
        late = transcript.loose + ([ending] if ending else [])

        if transcript.current and ending:
            self._blame(transcript.current.test, [ending])
            self.stray += transcript.loose
        elif outcomes and (self.experiment.isolate or self.experiment.repro.outline.is_script):
            self._blame(outcomes[-1].test, late)  # a crash at exit: the process ran nothing else of its kind
        elif outcomes or not first:
            self.stray += late
        elif transcript.importing and late and not transcript.collected:
            self.outcomes[IMPORT] = Outcome(IMPORT, bug=True, failures=tuple(late))
            controls = self.experiment.repro.outline.controls
            self.outcomes |= {name: Outcome(name, bug=False, ran=False) for name in controls}
        elif not transcript.importing and not self.untestable:
            self.untestable = f"the repro never started: {ending or 'pytest stopped'}: {log.last_line}"
        else:
            self.stray += late

    def _blame(self, test: str, failures: list[Failure]) -> None:
        self.outcomes[test] = replace(self.outcomes[test], failures=(*self.outcomes[test].failures, *failures))

    def observation(self) -> Observation:
        unrun = [Outcome(test, bug, ran=False) for test, bug in self.pending().items()]
        cuda = [transcript.used_cuda for transcript in self.transcripts]
        return Observation(
            outcomes=(*self.outcomes.values(), *unrun),
            stray=tuple(self.stray),
            untestable=self.untestable or (IDLE if self.experiment.repro.outline.is_idle else None),
            simulated=tuple(dict.fromkeys(what for transcript in self.transcripts for what in transcript.simulated)),
            used_cuda=True if any(cuda) else None if None in cuda else False,
            card=next(filter(None, (transcript.card for transcript in self.transcripts)), None),
            asked_for_checkout=any(transcript.asked_for_checkout for transcript in self.transcripts),
            python=self.transcripts[0].python,
            fuzzed=tuple(self.transcripts[0].fuzzed),
            witness=self.transcripts[0].witness,
            read=frozenset(path for transcript in self.transcripts for path in transcript.read),
            written=frozenset(path for transcript in self.transcripts for path in transcript.written),
            coverage=tuple(each for transcript in self.transcripts for each in transcript.coverage),
        )
