"""Finding Pythons and devices."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.user import HERE

SHOW = "import sys\nraise ValueError(sys.base_prefix)"
DRIVER = """
#include <string.h>
static int started, active;
int cuInit(unsigned flags) { started = 1; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return started ? 0 : 3; }
int cuDeviceGetName(char *name, int length, int device) { strcpy(name, "Test Card"); return 0; }
int cuDevicePrimaryCtxRetain(void) { started = active = 1; return 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *state) { *state = active; return 0; }
"""


def hide_pythons(user):
    user.variables |= {"PYENV_ROOT": str(user.folder / "pyenv"), "PATH": "", "UV_PYTHON_INSTALL_DIR": str(user.folder)}


@pytest.mark.index
def test_a_missing_python_comes_from_conda_forge_and_pyenvs_inactive_ones_are_found(online_user):
    user = online_user
    hide_pythons(user)
    user.variables["REPROOF_CACHE_DIR"] = str(user.folder / "first cache")
    answer = user.run(user.write("bug.py", SHOW), "--python", "3.8")
    assert answer["environment"]["python"].startswith("3.8.")
    prefix = Path(answer["failure"]["message"])
    assert prefix.is_relative_to(user.folder / "first cache")

    (user.folder / "pyenv/versions").mkdir(parents=True)
    (user.folder / "pyenv/versions/3.8.0").symlink_to(prefix)
    user.variables["REPROOF_CACHE_DIR"] = str(user.folder / "second cache")
    assert user.run("bug.py", "--python", "3.8")["failure"]["message"] == str(prefix)
    assert user.run("bug.py", "--python", "3.98")["verdict"] == "untestable"


@pytest.mark.index
def test_a_python_with_wheels_is_chosen(online_user):
    answer = online_user.run(online_user.write("bug.py", "import markupsafe"), "--with", "markupsafe==1.1.1")
    assert answer["verdict"] == "absent"
    assert answer["environment"]["python"].rpartition(".")[0] in ("3.6", "3.7", "3.8", "3.9")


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
    assert (answer["verdict"], answer["environment"]["packages"], index.requests) == ("reproduced", {}, [])
    module = user.write("tests.py", "import pytest\n@pytest.mark.bug\ndef test_it(): pass")
    assert "pytest cannot be imported" in user.run(module, "--interpreter", "my env")["reason"]
    assert user.run(script, *HERE)["environment"]["packages"]["pytest"] == pytest.__version__


def test_cuda_is_never_a_silent_cpu_run(user):
    user.variables["CUDA_VISIBLE_DEVICES"] = ""
    assert "no CUDA device" in user.judge("assert 1", "--device", "cuda")["reason"]


@pytest.mark.compiler
def test_a_card_counts_only_once_the_repro_has_used_it(user, index):
    user.variables["CUDA_VISIBLE_DEVICES"] = ""
    source = user.write("driver.c", DRIVER)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", user.folder / "libcuda.so.1", source], check=True)
    user.variables["LD_LIBRARY_PATH"] = os.pathsep.join([str(user.folder), os.environ.get("LD_LIBRARY_PATH", "")])
    assert user("doctor", "--json")["cuda"] == ["Test Card"]
    assert "never used it" in user.judge("assert 1", "--device", "cuda")["reason"]
    assert user.judge("assert 1")["environment"]["device"] == "cpu"
    answer = user.judge("import ctypes\nctypes.CDLL('libcuda.so.1').cuDevicePrimaryCtxRetain()", "--device", "cuda")
    assert (answer["verdict"], answer["environment"]["device"]) == ("absent", "cuda")
    assert answer["environment"]["card"] == "Test Card"

    for build in ("1.0", "1.0+cpu"):
        index.add("lib", build)
    script = user.write("bug.py", "import lib", 'dependencies = ["lib==1.0"]')
    builds = [user.run(script, "--device", device)["environment"]["packages"]["lib"] for device in ("cpu", "cuda")]
    assert builds == ["1.0+cpu", "1.0"]
