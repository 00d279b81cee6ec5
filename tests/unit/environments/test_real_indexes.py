"""Indexes and projects with the habits of real ones."""

from dataclasses import replace

import pytest
from packaging.tags import parse_tag

from reproof.environments.index import listing
from reproof.environments.index.wheel_tags import fits
from reproof.environments.install.installing import provide
from reproof.environments.install.remembered import resolution_of
from reproof.errors import IndexUnreachable, Untestable
from reproof.repro.environment import EnvironmentSpec
from tests.packages import PROJECT, commit
from tests.user import OWN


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


def test_a_listing_gets_a_named_indexs_credentials(context, second):
    second.add("lib", "1.0")
    second.password = "p@ss/word"
    login = {"UV_INDEX_MY_OWN_USERNAME": "user", "UV_INDEX_MY_OWN_PASSWORD": second.password}
    assert versions(context(UV_INDEX=f"my-own={second.url}", **login)) == ["1.0"]


def test_html_gives_dates_hashes_and_yanks(context, tmp_path):
    (tmp_path / "simple/lib").mkdir(parents=True)
    (tmp_path / "simple/lib/index.html").write_text(
        '<a href="lib-1.0%2Bcpu-py3-none-any.whl#sha256=00" data-upload-time="2024-05-06T07:08:09Z"></a>'
        '<a href="lib-2.0.tar.gz" data-yanked></a>'
    )
    wheel, source = listing.files_of("lib", context(PIP_INDEX_URL=str(tmp_path / "simple")).sources)
    assert wheel.spelling == "1.0+cpu"
    assert wheel.uploaded.day == 6
    assert wheel.sha256 == "00"
    assert not wheel.yanked
    assert source.uploaded is None
    assert source.yanked


@pytest.mark.parametrize("variable", ["UV_INDEX", "PIP_EXTRA_INDEX_URL"])
def test_dates_come_from_an_index_that_has_them_or_are_said_to_be_missing(user, index, second, variable):
    second.omitted = ("upload-time",)
    user.variables[variable] = second.url
    for version, day in (("1.0", "2024-01-01"), ("2.0", "2025-01-01")):
        index.add("dep", version, day=day)
        second.add("dep", f"{version}+cpu")
        second.add("private", version)
    index.add("lib", "1.0", requires=["dep", "private"], day="2024-06-01")
    answer = user.run(user.write("bug.py", "import lib"), "--with", "lib==1.0", "--deps", "dated")
    assert answer["environment"]["packages"] == {"dep": "1.0+cpu", "lib": "1.0", "private": "2.0"}
    assert any(note.endswith("gives none: private") for note in answer["notes"])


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


@pytest.mark.slow
def test_a_failed_build_is_untestable_in_its_own_words(user, index):
    noise = "[print('compiling', n) for n in range(200)]"
    index.add_source(
        "lib", "1.0", on_build=f"{noise}; print('a.c:1: fatal error: no zlib.h'); {noise}; exit('gave up')"
    )
    answer = user.run(user.write("bug.py", "import lib"), "--with", "lib")
    assert answer["verdict"] == "untestable"
    assert "no zlib.h" in answer["reason"]
    assert "gave up" in answer["reason"]


def test_one_command_asks_the_index_once_about_what_cannot_be_installed(index, context):
    index.add("lib", "1.0", requires=["missing"])
    spec = EnvironmentSpec(requirements=("lib==1.0",), python=f"=={OWN}.*")
    command = context()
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


@pytest.mark.parametrize(
    ("tag", "minors"),
    [
        ("py2.py3-none-any", [7, 8, 9]),
        ("py38-none-any", [8, 9]),
        ("cp37-cp37m-win_amd64", [7]),
        ("cp38-abi3-win_amd64", [8, 9]),
        ("cp38-none-win_amd64", [8]),
        ("cp39-cp39t-win_amd64", []),
        ("pp39-pypy39_pp73-win_amd64", []),
        ("cp39-cp39-linux_x86_64", []),
    ],
)
def test_the_pythons_that_a_wheel_fits(tag, minors):
    assert [minor for minor in (7, 8, 9) if fits(parse_tag(tag), minor, frozenset(["win_amd64"]))] == minors
