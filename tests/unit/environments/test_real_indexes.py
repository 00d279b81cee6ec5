"""Indexes, projects and clones with the habits of real ones."""

import hashlib
import os
import time
from dataclasses import replace
from unittest import mock

import pytest

from reproof.commands.cache import prune_cache
from reproof.environments.cache import claims
from reproof.environments.cache.store import Cache
from reproof.environments.checkout import git as repositories
from reproof.environments.context import Context
from reproof.environments.index import listing
from reproof.environments.install.installing import provide, resolution_of
from reproof.errors import IndexUnreachable, Untestable
from reproof.repro.environment import EnvironmentSpec
from tests.packages import PROJECT, Index, commit, contents, git
from tests.user import OWN


@pytest.fixture
def second(tmp_path):
    served = Index(tmp_path / "second")
    yield served
    served.close()


@pytest.fixture
def context(user, monkeypatch):
    """Makes the context of a command that `user` starts, with more variables."""
    monkeypatch.chdir(user.folder)

    def make(**variables):
        os.environ.update(variables)
        return Context.default()

    with mock.patch.dict(os.environ, user.variables, clear=True):
        yield make


def versions(context):
    return [str(file.version) for file in listing.files_of("lib", context.sources)]


def test_a_403_means_missing_unless_every_index_says_it(context, index, second):
    index.add("lib", "1.0")
    second.status = 403
    assert versions(context(PIP_EXTRA_INDEX_URL=second.url)) == ["1.0"]
    index.status = 403
    with pytest.raises(IndexUnreachable):
        versions(context())


@pytest.mark.parametrize("status", [429, 503])
def test_a_passing_fault_is_waited_out(context, index, monkeypatch, status):
    index.add("lib", "1.0")
    index.status = status
    monkeypatch.setattr(listing.time, "sleep", lambda _: setattr(index, "status", None))
    assert versions(context(UV_HTTP_RETRIES="1")) == ["1.0"]


def test_a_named_index_gets_its_credentials(context, second):
    second.add("lib", "1.0")
    second.password = "p@ss/word"
    login = {"UV_INDEX_MY_OWN_USERNAME": "user", "UV_INDEX_MY_OWN_PASSWORD": second.password}
    assert versions(context(UV_INDEX=f"my-own={second.url}", **login)) == ["1.0"]


def test_html_gives_dates_and_yanks(context, tmp_path):
    (tmp_path / "simple/lib").mkdir(parents=True)
    (tmp_path / "simple/lib/index.html").write_text(
        '<a href="lib-1.0%2Bcpu-py3-none-any.whl#sha256=00" data-upload-time="2024-05-06T07:08:09Z"></a>'
        '<a href="lib-2.0.tar.gz" data-yanked></a>'
    )
    files = listing.files_of("lib", context(PIP_INDEX_URL=str(tmp_path / "simple")).sources)
    assert [(f.spelling, f.uploaded and f.uploaded.day, f.yanked) for f in files] == [
        ("1.0+cpu", 6, False),
        ("2.0", None, True),
    ]


@pytest.mark.parametrize("variable", ["UV_INDEX", "PIP_EXTRA_INDEX_URL"])
def test_dates_come_from_an_index_that_has_them_or_are_said_to_be_missing(user, index, second, variable):
    second.omitted, user.variables[variable] = ("upload-time",), second.url
    for version, day in (("1.0", "2024-01-01"), ("2.0", "2025-01-01")):
        index.add("dep", version, day=day)
        second.add("dep", f"{version}+cpu")
        second.add("private", version)
    index.add("lib", "1.0", requires=["dep", "private"], day="2024-06-01")
    answer = user.run(user.write("bug.py", "import lib"), "--with", "lib==1.0", "--deps", "dated")
    assert answer["environment"]["packages"] == {"dep": "1.0+cpu", "lib": "1.0", "private": "2.0"}
    assert answer["notes"][-1].endswith("gives none: private")


def test_cuda_looks_past_a_cpu_index(context, index, second):
    index.add("lib", "1.0")
    second.add("lib", "1.0+cpu")
    spec = EnvironmentSpec(requirements=("lib",))
    for cuda, version in ((False, "1.0+cpu"), (True, "1.0")):
        with provide(replace(spec, cuda=cuda), context(UV_INDEX=second.url)) as environment:
            assert environment.packages == {"lib": version}


def test_only_the_projects_index_settings_reach_a_repro(user, second):
    del user.variables["UV_NO_CONFIG"], user.variables["PIP_FIND_LINKS"]
    wheel = second.add("lib", "1.0")
    rules = 'required-version = "<0.1"\noverride-dependencies = ["lib==9"]\n[tool.uv.pip]\nrequire-hashes = true'
    user.write("pyproject.toml", f'[tool.uv]\nfind-links = ["../{wheel.parent.name}"]\n{rules}')
    bug = user.write("deep/bug.py", "import lib")
    assert user("run", "--json", bug, "--with", "lib==1.0", cwd=bug.parent)["verdict"] == "absent"


def test_a_failed_build_is_untestable_in_its_own_words(user, index):
    noise = "[print('compiling', n) for n in range(200)]"
    index.add_source(
        "lib", "1.0", on_build=f"{noise}; print('a.c:1: fatal error: no zlib.h'); {noise}; exit('gave up')"
    )
    answer = user.run(user.write("bug.py", "import lib"), "--with", "lib")
    assert answer["verdict"] == "untestable"
    assert "no zlib.h" in answer["reason"] and "gave up" in answer["reason"]


def test_one_command_asks_the_index_once_about_what_cannot_be_installed(index, context):
    index.add("lib", "1.0", requires=["missing"])
    spec, command = EnvironmentSpec(requirements=("lib==1.0",), python=f"=={OWN}.*"), context()
    with pytest.raises(Untestable, match="missing"):
        resolution_of(spec, command)
    index.add("missing", "1.0")
    with pytest.raises(Untestable, match="missing"):
        resolution_of(spec, command)
    assert set(resolution_of(spec, context()).pins) == {"lib", "missing"}


def test_a_repository_is_built_when_asked(user):
    commit(user.folder / "tree", "first", PROJECT | {"lib/__init__.py": ""})
    words = user.write("bug.py", "import lib"), "--with", f"lib @ git+{(user.folder / 'tree').as_uri()}"
    assert "--build lib" in user.run(*words)["reason"]
    assert user.run(*words, "--build", "lib")["verdict"] == "absent"


def test_a_blobless_clone_is_checked_out_and_left_alone(tmp_path):
    first = commit(tmp_path / "remote", "first", {"a.py": "old"})
    commit(tmp_path / "remote", "second", {"a.py": "new"})
    git(tmp_path / "remote", "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", (tmp_path / "remote").as_uri(), "own")
    before = contents(tmp_path / "own")
    repositories.check_out(repositories.clone(tmp_path / "own", tmp_path / "private"), first, tmp_path / "own")
    assert ((tmp_path / "private/a.py").read_text(), contents(tmp_path / "own")) == ("old", before)


def test_large_files_come_from_the_users_store(tmp_path):
    own, name = tmp_path / "own", hashlib.sha256(b"weights").hexdigest()
    pointer = f"version lfs/spec/v1\noid sha256:{name}\nsize 7\n"
    files = {".gitattributes": "*.bin filter=lfs", "lib/__init__.py": "", "lib/w.bin": pointer}
    sha = commit(own, "first", files | {"unused.bin": pointer.replace(name, name[::-1])})
    private = repositories.clone(own, tmp_path / "private")
    with pytest.raises(Untestable, match="git lfs fetch"):
        repositories.check_out(private, sha, own)
    (store := own / ".git/lfs/objects" / name[:2] / name[2:4]).mkdir(parents=True)
    (store / name).write_text("weights")
    repositories.check_out(private, sha, own)
    assert (private / "lib/w.bin").read_text() == "weights"


def test_another_machines_claim_counts_until_it_is_old(tmp_path):
    unused = 2**22 + 1  # above any process id
    here, there = tmp_path / f"{unused}-{claims.new_name().partition('-')[2]}", tmp_path / f"{unused}-00-elsewhere"
    here.touch()
    there.touch()
    assert (claims.is_live(here), claims.is_live(there)) == (False, True)
    os.utime(there, (0, time.time() - 30 * 24 * 3600))
    assert not claims.is_live(there)


def test_pruning_keeps_the_python_of_a_windows_environment(context):
    cache: Cache = context().cache
    python, environment = cache.entry("pythons", "3.9"), cache.entry("environments", "kept")
    for entry in (python, environment):
        entry.ensure(dict, print)
    (environment.path / "pyvenv.cfg").write_text(f"home = {python.path}\n", newline="\r\n")
    with environment.in_use():
        prune_cache()
    assert python.manifest() is not None
