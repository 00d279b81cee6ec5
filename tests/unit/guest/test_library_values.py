"""The walker and the comparison on the values of the real libraries. The pairs are in libraries/."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from reproof import Overrides
from reproof.environments.context import Context
from reproof.execution.running import environment_for
from reproof.guest.report import PATH_ENTRY
from reproof.repro.experiment import resolve


@pytest.mark.parametrize(
    ("name", "python", "requirements"),
    [
        pytest.param("numpy_and_pandas", "3.11", ("pandas", "scipy"), marks=pytest.mark.index, id="new pandas"),
        pytest.param("numpy_and_pandas", "3.7", ("pandas==1.0.5", "scipy"), marks=pytest.mark.index, id="old pandas"),
        pytest.param("torch_values", "3.11", ("torch==2.13.0",), marks=pytest.mark.frameworks, id="torch"),
    ],
)
def test_each_pair_is_judged_rightly(name, python, requirements):
    script = Path(__file__).parent / "libraries" / f"{name}.py"
    experiment = resolve(script, Overrides(python=python, requirements=requirements))
    variables = os.environ | {"PYTHONPATH": PATH_ENTRY}
    with environment_for(experiment, Context.default()) as environment:
        ran = subprocess.run([environment.executable, "-B", script], env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["wrong"] == {}
