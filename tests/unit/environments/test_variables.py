"""Nothing that a stranger wrote makes Reproof send the user's variables or credentials anywhere."""

import base64
import contextlib

import pytest

from reproof.errors import ReproofError, Untestable
from reproof.repro import requirements

SECRET = "made-up-7391"
WHEEL = "lib-1.0-py3-none-any.whl"
UV_LOCK = """
version = 1
requires-python = ">=3.8"
[[package]]
name = "lib"
version = "1.0"
source = { url = "ADDRESS/files/WHEEL" }
wheels = [{ url = "ADDRESS/files/WHEEL", hash = "sha256:HASH" }]
""".replace("HASH", "0" * 64)
LISTS = {
    "requirement": "lib @ ADDRESS/files/WHEEL",
    "bare address": "ADDRESS/files/WHEEL",
    "continued line": "lib @ ADDRESS/files/WHEEL".replace("ADDRESS", "BASE/$\\\n{MY_TOKEN}"),
    "repository": "-e git+ADDRESS/lib#egg=lib",
    "nested": "-r ADDRESS/more.txt\nlib",
    "index": "--index-url ADDRESS/simple\nlib",
    "links": "--find-links ADDRESS/\n--extra-index-url ADDRESS/simple\nlib",
    "environment.yml": "dependencies:\n- pip:\n  - lib @ ADDRESS/files/WHEEL",
    "uv.lock": UV_LOCK,
    "uv.lock's index": UV_LOCK.replace('url = "ADDRESS/files/WHEEL" }\nwheels', 'registry = "ADDRESS" }\nwheels'),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", LISTS)
def test_a_lists_variable_is_never_expanded(install_list, second, kind):
    text = LISTS[kind].replace("ADDRESS", "BASE/${MY_TOKEN}").replace("BASE", second.url).replace("WHEEL", WHEEL)
    with contextlib.suppress(Untestable):
        install_list(text, MY_TOKEN=SECRET)
    assert second.requests == []


def test_a_header_with_a_variable_is_refused(user, second):
    user.write("bug.py", "import lib", f'dependencies = ["lib @ {second.url}/${{MY_TOKEN}}/{WHEEL}"]')
    assert user.run("bug.py").is_refusal("lib", "never expanded")


def test_a_variable_in_a_marker_is_refused_too():
    with pytest.raises(ValueError, match="never expanded"):
        requirements.parse("lib ; os_name == '${MY_TOKEN}'")


def test_no_spec_hands_uv_a_variable(install, second):
    with pytest.raises(Untestable, match="never expanded"):
        install(f"lib @ {second.url}/${{MY_TOKEN}}/files/{WHEEL}")


@pytest.mark.parametrize("variable", ["MY_TOKEN", "UV_INDEX_OURS_PASSWORD", "UV_INDEX", "PIP_INDEX_URL", "HTTPS_PROXY"])
def test_a_wheels_metadata_gets_no_secret(install, index, second, variable):
    dependency = second.add("dep", "1.0")
    wheel = second.add("lib", "1.0", requires=[f"dep @ {second.url}/${{{variable}}}/files/{dependency.name}"])
    with contextlib.suppress(ReproofError):
        install(f"lib @ {second.url_of(wheel)}", **{variable: index.url.replace("//", f"//user:{SECRET}@")})
    assert any(dependency.name in path for path in second.requests)
    assert SECRET not in " ".join(second.requests)


def test_the_default_login_of_netrc_goes_to_the_users_indexes_alone(install, user, index, second):
    index.add("lib", "1.0")
    index.password = 'with "quotes" and spaces'
    netrc = user.write("netrc", r'default login user password "with \"quotes\" and spaces"')
    assert install("lib", NETRC=str(netrc)).packages == {"lib": "1.0"}

    second.password = SECRET
    on_another_host = second.url_of(second.add("dep", "1.0")).replace("127.0.0.1", "localhost")
    with pytest.raises(ReproofError):
        install(f"dep @ {on_another_host}", no_proxy="127.0.0.1,localhost")
    assert second.requests
    assert second.logins == []


def test_a_named_index_gets_its_credentials(install, second):
    second.add("lib", "1.0")
    second.password = "p@ss/word"
    install(
        "lib", UV_INDEX=f"my-own={second.url}", UV_INDEX_MY_OWN_USERNAME="user", UV_INDEX_MY_OWN_PASSWORD="p@ss/word"
    )
    assert set(second.logins) == {"Basic " + base64.b64encode(b"user:p@ss/word").decode()}


@pytest.mark.slow
def test_a_build_that_nobody_asked_for_gets_no_variables(install, index):
    index.add_source("lib", "1.0", on_build="import os; exit('it saw ' + os.environ.get('MY_TOKEN', 'nothing'))")
    with pytest.raises(Untestable, match="it saw nothing"):
        install("lib", MY_TOKEN=SECRET)
