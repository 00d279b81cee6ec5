"""The user's pip and uv settings, and their credentials."""

import shutil
from pathlib import Path

import pytest

from reproof.repro.credentials import redact
from tests.packages import Index


@pytest.fixture
def second(tmp_path):
    served = Index(tmp_path / "second")
    yield served
    served.close()


def installed(user, *requirements):
    words = [word for requirement in requirements for word in ("--with", requirement)]
    return user.run(user.write("bug.py", "import os"), *words)["environment"]["packages"]


def test_pips_file_is_read_and_its_indexes_are_merged(user, index, second):
    index.add("lib", "2.0")
    second.add("lib", "1.0")
    second.add("private", "1.0")
    settings = (
        f"[global]\nindex-url = {index.url}\nfind_links = /missing\n[install]\nextra-index-url =\n  {second.url}\n"
    )
    user.variables["PIP_CONFIG_FILE"] = str(user.folder / "pip.conf")
    (user.folder / "pip.conf").write_text(settings, "utf-8-sig", newline="\r\n")
    del user.variables["PIP_INDEX_URL"], user.variables["PIP_FIND_LINKS"]
    assert installed(user, "lib", "private") == {"lib": "2.0", "private": "1.0"}


@pytest.mark.parametrize("where", ["variable", "file"])
def test_uvs_own_index_outranks_pips_and_gets_its_own_environment(user, index, second, where):
    index.add("lib", "1.0")
    second.add("lib", "2.0")
    assert installed(user, "lib") == {"lib": "1.0"}
    if where == "variable":
        user.variables["UV_DEFAULT_INDEX"] = second.url
    else:
        del user.variables["UV_NO_CONFIG"]
        user.write("uv.toml", f'[[index]]\nurl = "{second.url}"\ndefault = true')
    assert installed(user, "lib") == {"lib": "2.0"}


def test_no_index_is_honoured(user, index, second):
    index.add("lib", "2.0")
    shutil.copy(second.add("lib", "1.0"), user.folder)
    user.variables |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "."}
    assert (installed(user, "lib"), index.requests) == ({"lib": "1.0"}, [])


def test_an_override_in_uvs_settings_cannot_swap_the_release(user, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0")
    user.variables["UV_OVERRIDE"] = str(user.write("overrides.txt", "lib==2.0"))
    assert user.run(user.write("bug.py", "import lib"), "--with", "lib==1.0").is_refusal("override", "lib")


@pytest.mark.parametrize("password", ["right-s3cret", "wrong-s3cret"])
def test_credentials_reach_the_index_and_nothing_else(user, index, password):
    index.add("lib", "1.0")
    index.password = "right-s3cret"
    user.variables["PIP_INDEX_URL"] = index.url.replace("//", f"//user:{password}@").replace(
        "/simple", "/s3cret/simple"
    )
    bug = user.write("bug.py", "import lib, os\nprint(os.environ)", 'dependencies = ["lib"]')
    wheel = "lib @ " + index.url.replace("//", f"//user:{password}@").replace(
        "simple", "files/lib-1.0-py3-none-any.whl"
    )
    answers = [user("lock", bug), user("run", bug), user.run(bug), user("run", bug, "--with", wheel), user("doctor")]
    assert [answer.code for answer in answers] == ([0, 1, 1, 1, 0] if password == index.password else [2] * 5)
    cache = Path(user.variables["REPROOF_CACHE_DIR"])
    kept = [path.read_text() for path in (*user.folder.iterdir(), *cache.glob("*/*/*.*"), *cache.glob("*/*/*/*.json"))]
    assert "s3cret" not in repr(answers) + repr(kept)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at https://me:p@ss@host.example/simple/, then", "at https://host.example/simple, then"),
        ("(https://token@host.example:8443/t0ken/simple/lib/?key=1)", "(https://host.example:8443/.../lib)"),
        ("https://me:a/b@host.example", "https://host.example"),
        ("file:///wheels/a.whl", "file:///wheels/a.whl"),
    ],
)
def test_redact(text, shown):
    assert redact(text) == shown
