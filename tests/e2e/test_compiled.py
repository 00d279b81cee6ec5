"""Libraries that are built with the machine's C compiler."""

import os
import subprocess

import pytest

DRIVER = """
#include <string.h>
static int started, active;
int cuInit(unsigned flags) { started = 1; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return started ? 0 : 3; }
int cuDeviceGetName(char *name, int length, int device) { strcpy(name, "Test Card"); return 0; }
int cuDevicePrimaryCtxRetain(void) { started = active = 1; return 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *state) { *state = active; return 0; }
"""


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
    assert answer["verdict"] == "absent"
    assert answer["environment"]["device"] == "cuda"
    assert answer["environment"]["card"] == "Test Card"

    for build in ("1.0", "1.0+cpu"):
        index.add("lib", build)
    script = user.write("bug.py", "import lib", 'dependencies = ["lib==1.0"]')
    builds = [user.run(script, "--device", device)["environment"]["packages"]["lib"] for device in ("cpu", "cuda")]
    assert builds == ["1.0+cpu", "1.0"]


@pytest.mark.compiler
def test_a_preloaded_library_and_a_missing_compiler(user):
    user.variables["REPROOF_CACHE_DIR"] += " with spaces"
    user.write("shim.c", "int reproof_answer(void) { return 42; }")
    header = '[tool.reproof]\npreload = ["shim.c"]\n[tool.reproof.envs.recent]\npreload = []'
    bug = user.write("bug.py", "import ctypes\nassert ctypes.CDLL(None).reproof_answer() == 42", header)
    user.variables |= {"PATH": "", "CC": ""}
    assert "needs a C compiler; install gcc, or use --env recent" in user.run(bug)["reason"]
    user.variables["PATH"] = os.environ["PATH"]
    assert user.run(bug)["verdict"] == "absent"
