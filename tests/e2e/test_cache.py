"""The cache under commands that are killed, fill the disk or run at once."""

import resource
from pathlib import Path

import psutil
import pytest

from reproof.environments.cache.store import Cache
from tests.unit.environments.test_environments import CHECK, SIGNATURE, environments
from tests.user import eventually, finish, is_gone


@pytest.fixture
def bug(user, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0")
    return user.write("bug.py", CHECK, 'dependencies = ["lib==1.0"]' + SIGNATURE)


@pytest.mark.slow
def test_a_kill_in_mid_install_leaves_nothing_that_is_trusted(user, index):
    started = user.outside / "started"
    wait = f"if not pathlib.Path({str(started)!r}).exists(): open({str(started)!r}, 'w'); import time; time.sleep(600)"
    index.add_source("lib", "1.0", "VERSION = '1.0'", on_build=wait)
    bug = user.write("bug.py", CHECK, 'dependencies = ["lib"]' + SIGNATURE)
    process = user.start("run", bug, "--no-isolated")
    assert eventually(started.exists)
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    finish(process)
    assert eventually(lambda: all(is_gone(member.pid) for member in family))
    assert environments(user) == 0
    assert user.run(bug, "--no-isolated")["verdict"] == "reproduced"


@pytest.mark.slow
def test_a_full_disk_is_an_error_and_leaves_nothing_that_is_trusted(user, index):
    index.add("lib", "1.0", "#" * 3_000_000)
    bug = user.write("bug.py", CHECK, 'dependencies = ["lib"]' + SIGNATURE)
    answer = user("run", bug, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)))
    assert answer.code == 2
    assert answer.out == ""
    assert environments(user) == 0
    assert user.run(bug)["verdict"] == "reproduced"


@pytest.mark.slow
def test_runs_at_once_share_one_environment(user, index, bug):
    index.before_download = lambda _: eventually(lambda: index.requests.count("/simple/lib/") >= 3)  # all have begun
    processes = [user.start("run", "--json", bug) for _ in range(3)]
    assert [finish(process)["verdict"] for process in processes] == ["reproduced"] * 3
    assert environments(user) == 1


@pytest.mark.slow
def test_prune_spares_what_is_recent_or_in_use(user, bug):
    user.run(bug)
    user.run(bug, "--with", "lib==2.0")
    assert user("cache", "prune", "--older-than", "1", "--json")["removed"] == 0
    in_use, _ = Cache(Path(user.variables["REPROOF_CACHE_DIR"])).entries("environments")
    with in_use.in_use():
        pruned = finish(user.start("cache", "prune", "--json"))
    assert pruned["removed"] == 1
    assert in_use.manifest() is not None
    assert user("cache", "prune", "--json")["kept"] == 0
    assert user.run(bug)["verdict"] == "reproduced"
