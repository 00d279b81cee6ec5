"""`nan` on many shapes of program. Where it can be, a framework is imported once, and each run is a fork."""

import contextlib

import pytest

from reproof.commands.shrink.candidates import TrialEnvironment
from reproof.environments.context import Context
from reproof.execution.log import Log
from reproof.execution.running import environment_for
from reproof.guest.kinds.signature import Signature
from reproof.repro.experiment import resolve
from reproof.repro.overrides import Overrides
from tests.unit.guest.nan_shapes import arrays, paddle_models, plain, torch_models


@contextlib.contextmanager
def runner_for(shapes, folder, *requirements, forks=True):
    script = folder / "bug.py"
    script.write_text(shapes.OPENING)
    overrides = Overrides(python="3.11", requirements=requirements, signature=Signature(nan=True))
    experiment = resolve(script, overrides)
    context = Context.default()
    with environment_for(experiment, context) as environment:
        trials = TrialEnvironment(experiment, environment, context, Log(folder / "logs", "bug"))

        def run(code):
            script.write_text(shapes.OPENING + code, "utf-8")
            return trials.run(shapes.OPENING + code, experiment.bug)

        with trials.forking(shapes.OPENING) if forks else contextlib.nullcontext():
            yield run


@pytest.fixture(scope="module")
def with_python(tmp_path_factory):
    with runner_for(plain, tmp_path_factory.mktemp("plain")) as run:
        yield run


@pytest.fixture(scope="module")
def with_numpy(tmp_path_factory):
    with runner_for(arrays, tmp_path_factory.mktemp("numpy"), "numpy", "pandas") as run:
        yield run


@pytest.fixture(scope="module")
def with_torch(tmp_path_factory):
    with runner_for(torch_models, tmp_path_factory.mktemp("torch"), "torch==2.13.0", "numpy") as run:
        yield run


@pytest.fixture(scope="module")
def with_paddle(tmp_path_factory):
    requirements = ("paddlepaddle==2.6.2", "numpy<2", "setuptools")
    with runner_for(paddle_models, tmp_path_factory.mktemp("paddle"), *requirements, forks=False) as run:
        yield run


def check(run, shape):
    result = run(shape.code)
    assert result.verdict == shape.verdict, (result.reason, result.judgement.failure, result.log)
    if shape.verdict != "reproduced":
        return
    sighting = result.judgement.failure.sighting
    assert result.judgement.frame.source.endswith("# origin"), result.judgement.failure
    assert shape.op in (None, sighting.origin.op)
    assert shape.step in (None, sighting.step)
    assert shape.layer in (None, sighting.origin.layer)
    assert shape.call in (None, sighting.origin.call)


@pytest.mark.parametrize("name", plain.SHAPES)
def test_plain_floats(with_python, name):
    check(with_python, plain.SHAPES[name])


@pytest.mark.frameworks
@pytest.mark.parametrize("name", arrays.SHAPES)
def test_numpy(with_numpy, name):
    check(with_numpy, arrays.SHAPES[name])


@pytest.mark.frameworks
def test_numpys_warning_shows_the_operation_inside_a_library(with_numpy):
    failure = with_numpy("print(np.corrcoef([1, 1], [1, 2]))").judgement.failure
    assert "`corrcoef` made a NaN, where NumPy first warned: invalid value encountered in divide" in str(failure)


@pytest.mark.frameworks
@pytest.mark.parametrize("name", torch_models.SHAPES)
def test_torch(with_torch, name):
    check(with_torch, torch_models.SHAPES[name])


@pytest.mark.frameworks
@pytest.mark.parametrize("name", paddle_models.SHAPES)
def test_paddle(with_paddle, name):
    check(with_paddle, paddle_models.SHAPES[name])
