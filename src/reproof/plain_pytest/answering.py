"""The harness's end of the line: it runs a repro as `reproof run --interpreter` does, in pytest's environment."""

import importlib.util
import math
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

from reproof.environments.cache.store import Cache
from reproof.environments.context import Context
from reproof.environments.index.sources import Sources, read_sources
from reproof.errors import ReproofError
from reproof.execution.jobs import PytestSession
from reproof.execution.launch import Mode
from reproof.execution.result import RunResult
from reproof.guest.kinds.signature import first_match
from reproof.guest.report import requested_device
from reproof.protocol import codec
from reproof.protocol.failure import Failure
from reproof.protocol.questions import DescribeRepro, Refusal, ReproAnswer, ReproDescription, RunRepro, TestFate
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from reproof.repro.targets import load
from reproof.search.failing_side import run_and_compare

_SHOWN = 20_000  # characters from the end of a run's output


def serve() -> None:
    """Answer each line of standard input, until pytest closes it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is pytest's, which then ends us
    for line in sys.stdin:
        question = codec.read(line, object)
        try:
            answer: object = _run(question) if isinstance(question, RunRepro) else _describe(question)
        except ReproofError as error:
            answer = Refusal(str(error))
        print(codec.write(answer), flush=True)


def _describe(question: object) -> ReproDescription:
    assert isinstance(question, DescribeRepro)
    repro = load(Path(question.path))
    return ReproDescription(
        is_script=repro.outline.is_script,
        has_signature=bool(repro.signatures),
        is_fixed=repro.expect == "absent",
        is_isolated=repro.isolated,
    )


def _run(question: RunRepro) -> ReproAnswer:
    repro = load(Path(question.path))
    passed = tuple(os.environ.get("REPROOF_PASS_ENV", "").replace(",", " ").split())
    overrides = Overrides(interpreter=question.python, device=requested_device(), pass_env=passed)
    pytests_root = Path(question.root).resolve()
    root = pytests_root if pytests_root in repro.path.parents else repro.root
    tree = os.environ.get("REPROOF_CHECKOUT")
    session = PytestSession(root, question.import_path, question.only, Path(tree).resolve() if tree else None)
    experiment = resolve(repro, overrides)
    if importlib.util.find_spec("psutil") and importlib.util.find_spec("platformdirs"):
        cache = Cache.default()
    else:  # Reproof is on the path without its libraries, as in a clone
        cache = Cache(pytests_root / ".pytest_cache" / "reproof")
        experiment = replace(experiment, repro=replace(repro, memory=math.inf))
    sources = read_sources() if experiment.before else Sources()  # only that script needs an environment built
    return _answer(run_and_compare(experiment, Context(cache, sources), Mode(pytest=session)))


def _answer(result: RunResult) -> ReproAnswer:
    def fate(failures: tuple[Failure, ...]) -> TestFate:
        for failure in failures:
            if first_match(result.signatures, failure):
                return TestFate(str(failure), matches=True)
        return TestFate(str(failures[0]) if failures else None)

    outcomes, failure = result.observation.outcomes, result.judgement.failure
    tests = {
        outcome.test: fate(outcome.failures)._replace(skipped=outcome.skipped, ran=outcome.ran) for outcome in outcomes
    }
    output = result.log.read_text("utf-8", "replace")[-_SHOWN:] if result.log else ""
    whole = fate((failure,) if failure else ())
    return ReproAnswer(result.verdict.value, result.reason, whole, tests, result.observation.collected or None, output)
