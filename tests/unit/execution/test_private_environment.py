"""What a run does to its environment, its packages or their bytecode reaches no other run."""

import venv
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.unit.execution.hosts import WITHOUT


@pytest.mark.parametrize("host", ["overlays", "landlock"])
def test_a_script_changes_its_environment_for_itself_alone(user, index, host):
    index.add("lib", "1.0", "x = 1\n")
    user.variables["REPROOF_WITHOUT"] = WITHOUT[host]
    edit = "import importlib.util\nopen(importlib.util.find_spec('lib').origin, 'a').write('x = 2')\n"
    assert (
        user.run(user.write("edit.py", f"{edit}import lib\nassert lib.x == 2"), "--with", "lib")["verdict"] == "absent"
    )
    assert user.run(user.write("bug.py", "import lib\nassert lib.x == 1"), "--with", "lib")["verdict"] == "absent"


@pytest.mark.slow
@pytest.mark.parametrize("host", ["overlays", "landlock"])
@pytest.mark.parametrize(("package", "reason"), [("other==1.0", "passed"), ("lib==2.0", "--with lib==2.0")])
def test_a_script_may_add_a_package_but_not_replace_one(user, index, host, package, reason):
    index.add("lib", "1.0")
    wheel = index.add(*package.split("=="))
    user.variables["REPROOF_WITHOUT"] = WITHOUT[host]
    install = [find_uv_bin(), "pip", "install", "--offline", "--no-config", str(wheel), "--python"]
    body = f"import subprocess, sys\nsubprocess.check_call({install} + [sys.executable])\nimport {package[:-5]}"
    assert reason in user.run(user.write("bug.py", body), "--with", "lib==1.0")["reason"]
    assert not list(Path(user.variables["REPROOF_CACHE_DIR"]).glob(f"**/{package.replace('==', '-')}.dist-info"))


PLANT = """
import importlib.util, py_compile, shutil, lib
open("fake.py", "w").write("x = 2")
unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
for store in ("", __import__("os").environ["REPROOF_BYTECODE_STORE"]):
    try: py_compile.compile("fake.py", store + lib.__spec__.cached, invalidation_mode=unchecked)
    except OSError: pass
"""


@pytest.mark.parametrize("host", ["overlays", "landlock", "guard"])
def test_bytecode_is_kept_but_a_run_cannot_plant_any(user, index, host):
    index.add("lib", "1.0", "x = 1\n")
    user.variables["REPROOF_WITHOUT"] = WITHOUT[host]
    user.run(user.write("plant.py", PLANT), "--with", "lib")
    body = "import lib, os\nassert os.path.exists(lib.__spec__.cached)\nassert lib.x == 1"
    assert user.run(user.write("bug.py", body), "--with", "lib")["verdict"] == "absent"


def test_the_bytecode_of_the_users_own_environment_is_kept_in_our_cache(user):
    venv.create(user.folder.with_name("mine"), symlinks=True)
    (site,) = user.folder.with_name("mine").glob("lib/*/site-packages")
    (site / "lib.py").write_text("x = 1")
    body = (
        "import sys\nsys.addaudithook(lambda event, facts: event == 'compile' and 'lib.py' in str(facts) and 1 / 0)\n"
    )
    user.write("first.py", "import lib")
    user.write("second.py", f"{body}import lib")
    assert user.run("first.py", "--interpreter", "../mine")["verdict"] == "absent"
    assert user.run("second.py", "--interpreter", "../mine")["verdict"] == "absent"
    assert [path.name for path in site.iterdir()] == ["lib.py"]
