"""The cache stays under its limit, and deletes only what it made."""

import os
import time
from pathlib import Path

import pytest

from reproof.commands.cache import cache_info, prune_cache
from reproof.environments.cache import claims, eviction
from reproof.environments.cache.copies import Installed
from reproof.environments.cache.package_store import PackageStore
from reproof.environments.install.installing import provide
from reproof.errors import ReproofError
from reproof.repro.environment import EnvironmentSpec
from tests.packages import contents

MB = 2**20
LARGE = "#" * MB


def limit(megabytes):
    return {"REPROOF_CACHE_LIMIT": str(megabytes / 1024)}


def disk_use(folder):
    statuses = [path.lstat() for path in folder.rglob("*")]
    return sum({status.st_ino: status.st_blocks * 512 for status in statuses}.values())


def exists(environment):
    return environment.executable.exists()


@pytest.fixture
def cache(context):
    return context().cache


@pytest.fixture
def releases(index):
    for minor in range(4):
        index.add("lib", f"1.{minor}", LARGE)


def test_the_limit_holds_at_every_download_and_while_another_uv_is_at_work(install, cache, index, releases):
    sizes = []
    index.before_download = lambda _: sizes.append(disk_use(cache.root))
    with PackageStore(cache).claimed():
        for minor in range(4):
            install(f"lib==1.{minor}", **limit(3))
            sizes.append(disk_use(cache.root))
    assert max(sizes) <= 3 * MB


def test_the_environment_used_longest_ago_goes_first(install, context, releases):
    older = install("lib==1.0")
    newer = install("lib==1.1")
    os.utime(newer.root / "reproof-users", (0, 0))
    eviction.make_room(context(**limit(2)))
    assert exists(older)
    assert not exists(newer)


def test_a_shared_package_is_counted_once_and_stays_for_the_other(install, context, cache, index):
    index.add("lib", "1.0", LARGE)
    index.add("other", "1.0", LARGE)
    first = install("lib", "other")
    second = install("lib")
    assert cache_info().bytes == pytest.approx(disk_use(cache.root), rel=0.1)
    os.utime(first.root / "reproof-users", (0, 0))
    eviction.make_room(context(**limit(2)))
    assert (Installed(second).site / "lib/__init__.py").stat().st_nlink == 2
    assert disk_use(cache.root) < 2 * MB


def test_bytecode_counts(install, context, releases):
    older = install("lib==1.0")
    with provide(EnvironmentSpec(requirements=("lib==1.1",)), context(**limit(3))) as environment:
        assert exists(older)
        (Installed(environment).site / "lib/large.pyc").write_text(LARGE)
    assert not exists(older)


def test_what_is_in_use_stays_and_the_user_is_told(context, releases):
    command = context(**limit(0.5))
    with provide(EnvironmentSpec(requirements=("lib",)), command) as environment:
        eviction.make_room(command)
        assert exists(environment)
    assert ["over its limit" in notice for notice in command.told] == [True]


def test_a_package_that_an_install_needs_stays(install, context, cache, releases):
    install("lib==1.0")
    install("lib==1.1")
    store = PackageStore(cache)
    with store.claimed({"lib": "1.0"}):
        eviction.make_room(context(**limit(0.5)))
    assert [path.name for path in store.path.rglob("lib-*.dist-info")] == ["lib-1.0.dist-info"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wheel", "source"])
def test_a_removed_package_can_be_installed_again(install, cache, index, kind):
    publish = index.add if kind == "wheel" else index.add_source
    publish("lib", "1.0")
    install("lib")
    with PackageStore(cache).claimed():  # so that uv's pointers to the package stay
        prune_cache()
    assert PackageStore(cache).wheels() == []
    assert (Installed(install("lib")).site / "lib/__init__.py").is_file()


@pytest.mark.slow
def test_a_build_goes_on_when_another_command_removes_a_tool_that_it_found_in_the_cache(install, cache, index):
    index.add("old-tool", "1.0")
    index.add("new-tool", "1.0")
    index.add_source("lib", "1.0", on_build="import old_tool, new_tool", tools=["old-tool", "new-tool"])
    install("old-tool")
    store = PackageStore(cache)
    (old_tool,) = store.wheels()

    def prune_once_uv_has_planned(_filename):
        requests = [path for path in index.requests if "new_tool" in path]
        if len(requests) == 3:  # the first two read its metadata
            store.remove_wheel(old_tool)

    cache.entries("environments")[0].remove()
    index.before_download = prune_once_uv_has_planned
    assert exists(install("lib"))
    assert not old_tool.exists()


def test_the_users_uv_cache_is_never_used(install, tmp_path, releases):
    theirs = tmp_path / "their uv cache"
    environment = install("lib", UV_CACHE_DIR=str(theirs), UV_LINK_MODE="symlink")
    assert not (Installed(environment).site / "lib/__init__.py").is_symlink()
    prune_cache()
    assert not theirs.exists()


FOREIGN = [
    "notes.txt",
    "v1/environments/production/settings.json",
    "v1/logs/train.log",
    "v1/models/torch/weights.pt",
    "v1/pythons/3.9/bin/python",
    "v1/releases/1.0.json",
    "v1/scratch/2024-results/table.csv",
    "v1/specs/api.json",
    "v1/wheels/ours/lib.whl",
]


def test_nothing_foreign_in_the_cache_folder_is_deleted(install, cache, releases):
    for name in FOREIGN:
        (cache.root / name).parent.mkdir(parents=True, exist_ok=True)
        (cache.root / name).write_text("precious")
        for path in (cache.root / name, (cache.root / name).parent):
            os.utime(path, (0, 0))
    before = contents(cache.root)
    cache.folder("models")
    install("lib==1.0", **limit(0.5))
    install("lib==1.1")
    with pytest.raises(ReproofError, match="in the way"):
        cache.entry("pythons", "3.9").ensure(dict, print)
    prune_cache()
    assert before.items() <= contents(cache.root).items()


def test_prune_frees_everything_and_says_how_far_it_is(install, cache, releases):
    install("lib==1.0")
    install("lib==1.1")
    model = cache.folder("models") / "torch/weights.pt"
    model.parent.mkdir()
    model.write_text(LARGE)
    steps = []
    pruned = prune_cache(progress=steps.append)
    assert pruned.removed == 2
    assert pruned.bytes > 3 * MB
    assert disk_use(cache.root) < MB / 4
    assert "removing environments (2 of 2)" in steps


def test_pruning_keeps_the_python_of_a_windows_environment(cache):
    python = cache.entry("pythons", "3.9")
    environment = cache.entry("environments", "kept")
    for entry in (python, environment):
        entry.ensure(dict, print)
    (environment.path / "pyvenv.cfg").write_text(f"home = {python.path}\n", newline="\r\n")
    with environment.in_use():
        prune_cache()
    assert python.manifest() is not None


def test_another_machines_claim_counts_until_it_is_old(tmp_path):
    unused = 2**22 + 1  # above any process id
    here = Path(tmp_path, f"{unused}-{claims.new_name().partition('-')[2]}")
    elsewhere = Path(tmp_path, f"{unused}-00000000-00000000")
    here.touch()
    elsewhere.touch()
    assert claims.live_claims_in(tmp_path) == [elsewhere]
    os.utime(elsewhere, (0, time.time() - 30 * 24 * 3600))
    assert claims.live_claims_in(tmp_path) == []


@pytest.mark.parametrize("source", ["index", "folder"])
def test_a_wheel_that_was_removed_can_be_installed_again(install, context, index, source):
    index.add("my-lib", "1.0", LARGE)
    wheel = next(index.folder.glob("**/*.whl"))
    requirement = "my-lib==1.0" if source == "index" else f"my-lib @ {wheel.as_uri()}"
    install(requirement)
    eviction.make_room(context(**limit(0.9)))
    assert not PackageStore(context().cache).wheels()
    assert exists(install(requirement))
