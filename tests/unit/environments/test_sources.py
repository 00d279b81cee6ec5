"""The user's pip and uv settings, and their credentials."""

import os
import shutil
from pathlib import Path

import pytest

from reproof.errors import ReproofError, UsageError
from reproof.repro.credentials import redact


def test_pips_file_is_read_and_its_indexes_are_merged(install, user, index, second):
    index.add("lib", "2.0")
    second.add("lib", "1.0")
    second.add("private", "1.0")
    settings = (
        f"[global]\nindex-url = {index.url}\nfind_links = /missing\n[install]\nextra-index-url =\n  {second.url}\n"
    )
    (user.folder / "pip.conf").write_text(settings, "utf-8-sig", newline="\r\n")
    del os.environ["PIP_INDEX_URL"], os.environ["PIP_FIND_LINKS"]
    assert install("lib", "private", PIP_CONFIG_FILE="pip.conf").packages == {"lib": "2.0", "private": "1.0"}


UV_FILES = {
    "the project's": ("uv.toml", '[[index]]\nurl = "{url}"\ndefault = true'),
    "the user's": ("config/uv/uv.toml", 'index-url = "{url}"'),
    "its table for pip": ("config/uv/uv.toml", '[pip]\nindex-url = "{url}"'),
    "a relative path in it": ("config/uv/uv.toml", 'no-index = true\nfind-links = ["../../../second"]'),
}


@pytest.mark.slow
@pytest.mark.parametrize("where", ["variable", *UV_FILES])
def test_uvs_own_index_outranks_pips_and_gets_its_own_environment(install, user, index, second, where):
    index.add("lib", "2.0")
    second.add("lib", "1.0")
    assert install("lib").packages == {"lib": "2.0"}
    if where == "variable":
        os.environ["UV_DEFAULT_INDEX"] = second.url
    else:
        del os.environ["UV_NO_CONFIG"]
        name, settings = UV_FILES[where]
        user.write(name, settings.format(url=second.url))
    assert install("lib", XDG_CONFIG_HOME=str(user.folder / "config")).packages == {"lib": "1.0"}


def test_a_variable_outranks_uvs_file(install, user, index, second):
    index.add("lib", "1.0")
    second.add("lib", "2.0")
    settings = user.write("my.toml", f'[[index]]\nname = "ours"\nurl = "{second.url}"\ndefault = true')
    assert install("lib", UV_CONFIG_FILE=str(settings)).packages == {"lib": "2.0"}
    assert install("lib", UV_DEFAULT_INDEX=f"ours={index.url}").packages == {"lib": "1.0"}


def test_a_damaged_file_of_uvs_is_not_passed_over(context, user):
    with pytest.raises(UsageError, match=r"my\.toml"):
        context(UV_CONFIG_FILE=str(user.write("my.toml", "index-url = ")))


def test_no_index_is_honoured(install, user, index, second):
    index.add("lib", "2.0")
    shutil.copy(second.add("lib", "1.0"), user.folder)
    assert install("lib", PIP_NO_INDEX="1", PIP_FIND_LINKS=".").packages == {"lib": "1.0"}
    assert index.requests == []


def test_an_override_in_uvs_settings_cannot_swap_the_release(install, user, index):
    index.add("lib", "1.0")
    index.add("lib", "2.0")
    with pytest.raises(ReproofError, match="override or exclude lib"):
        install("lib==1.0", UV_OVERRIDE=str(user.write("overrides.txt", "lib==2.0")))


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
    records = [*cache.glob("*/*/*.*"), *cache.glob("*/environments/*/*.json")]
    assert "s3cret" not in repr(answers)
    assert [path for path in (*user.folder.iterdir(), *records) if "s3cret" in path.read_text()] == []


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
