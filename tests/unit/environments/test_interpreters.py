"""Finding Pythons and devices."""

import subprocess
import sys

import pytest

from tests.user import HERE

SHOW = "import sys\nraise ValueError(sys.base_prefix)"


def hide_pythons(user):
    user.variables |= {"PYENV_ROOT": str(user.folder / "pyenv"), "PATH": "", "UV_PYTHON_INSTALL_DIR": str(user.folder)}


def test_an_unreachable_conda_forge_is_an_error(user, index):
    hide_pythons(user)
    index.status = 403
    assert user.run(user.write("bug.py", SHOW), "--python", "3.8").is_refusal("cannot get Python 3.8")


def test_a_python_that_is_too_old_is_untestable(user):
    assert "3.6 and up" in user.run(user.write("bug.py", SHOW), "--python", "3.5")["reason"]


def test_an_existing_environment_is_used_as_it_is(user, index):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", user.folder / "my env"], check=True)
    script = user.write("bug.py", "import lib", 'dependencies = ["lib"]')
    answer = user.run(script, "--interpreter", "my env/bin/python", "--raises", "ImportError")
    assert answer["verdict"] == "reproduced"
    assert answer["environment"]["packages"] == {}
    assert index.requests == []
    module = user.write("tests.py", "import pytest\n@pytest.mark.bug\ndef test_it(): pass")
    assert "pytest cannot be imported" in user.run(module, "--interpreter", "my env")["reason"]
    assert user.run(script, *HERE)["environment"]["packages"]["pytest"] == pytest.__version__


def test_cuda_is_never_a_silent_cpu_run(user):
    user.variables["CUDA_VISIBLE_DEVICES"] = ""
    assert "no CUDA device" in user.judge("assert 1", "--device", "cuda")["reason"]
