"""The package that a list installs is the one that it meant."""

import hashlib
import shutil

import pytest

from reproof.environments.cache.copies import Installed
from reproof.errors import Untestable
from tests.user import OWN

UV_LOCK = """
version = 1
requires-python = "=={python}.*"
[[package]]
name = "app"
version = "0.1"
source = {{ virtual = "." }}
dependencies = [{{ name = "lib" }}]
[[package]]
name = "lib"
version = "1.2"
source = {{ registry = "{index}" }}
wheels = [{{ url = "{url}", hash = "sha256:{sha256}" }}]
"""
PYLOCK = """
lock-version = "1.0"
created-by = "test"
requires-python = "=={python}.*"
[[packages]]
name = "lib"
version = "1.2"
wheels = [{{ url = "{url}", hashes = {{ sha256 = "{sha256}" }} }}]
"""
POETRY_LOCK = """
[[package]]
name = "Lib"
version = "1.2"
files = [{{ file = "lib-1.2-py3-none-any.whl", hash = "sha256:{sha256}" }}]
source = {{ type = "legacy", url = "{index}", reference = "private" }}
[metadata]
python-versions = "~{python}"
content-hash = "0"
"""
LOCKS = {
    "uv.lock": UV_LOCK,
    "uv.lock with no hashes": UV_LOCK.replace(', hash = "sha256:{sha256}"', ""),
    "pylock.toml": PYLOCK,
    "poetry.lock": POETRY_LOCK,
    "hashed requirements": "lib==1.2 --hash=sha256:{sha256}",
    "--index-url": "--index-url {index}\nlib==1.2",
}


@pytest.fixture
def private_wheel(second):
    return second.add("lib", "1.2", "# the private one")


@pytest.fixture
def lock(second, private_wheel):
    """Fills in a lock that takes lib from the private index."""
    sha256 = hashlib.sha256(private_wheel.read_bytes()).hexdigest()
    facts = {"index": second.url, "url": second.url_of(private_wheel), "sha256": sha256, "python": OWN}
    return lambda template: template.format(**facts)


def is_private(environment):
    return "the private one" in (Installed(environment).site / "lib/__init__.py").read_text()


@pytest.mark.parametrize("kind", LOCKS)
def test_a_namesake_is_refused_and_the_lists_index_is_not_asked(install_list, lock, index, second, kind):
    index.add("lib", "1.2")
    with pytest.raises(Untestable, match=r"lib==1\.2"):
        install_list(lock(LOCKS[kind]))
    assert second.requests == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", LOCKS)
def test_the_meant_file_is_taken_where_the_user_has_both(install_list, lock, index, second, kind):
    index.add("lib", "1.2")
    second.password = "s3cret"
    with_login = second.url.replace("//", "//user:s3cret@")
    assert is_private(install_list(lock(LOCKS[kind]), UV_INDEX=index.url, UV_DEFAULT_INDEX=with_login))


@pytest.mark.parametrize("gives_hashes", [True, False])
def test_a_mirror_has_the_same_package(install_list, lock, index, private_wheel, gives_hashes):
    index.gives_hashes = gives_hashes
    index.publish("lib", private_wheel.name, private_wheel.read_bytes())
    assert is_private(install_list(lock(UV_LOCK)))


def test_a_folder_of_wheels_is_checked_too(install_list, lock, user, index, private_wheel):
    shutil.copy(index.add("lib", "1.2"), user.folder)
    with pytest.raises(Untestable, match="none of your indexes has those files"):
        install_list(lock(UV_LOCK), PIP_FIND_LINKS=".")
    shutil.copy(private_wheel, user.folder)
    assert is_private(install_list(lock(UV_LOCK), PIP_FIND_LINKS="."))


def test_a_package_for_another_platform_is_not_checked(install_list, index):
    index.add("lib", "1.2")
    index.add("other", "1.0")
    environment = install_list(f"lib==1.2\nother==1.0 ; os_name == 'none' --hash=sha256:{'0' * 64}")
    assert environment.packages == {"lib": "1.2"}


def test_a_flag_takes_the_users_own_package(user, lock, index):
    index.add("lib", "1.2")
    user.write("uv.lock", lock(UV_LOCK))
    user.write("bug.py", "import lib")
    assert user.run("bug.py", "-r", "uv.lock")["verdict"] == "untestable"
    assert user.run("bug.py", "-r", "uv.lock", "--with", "lib==1.2")["environment"]["packages"] == {"lib": "1.2"}


@pytest.mark.parametrize(
    "line",
    [
        "dep @ git+https://example.invalid/dep@0a1b2c",
        "dep @ file:///home/me/dep",
        "dep @ https://${TOKEN}@example.invalid/dep-1.0-py3-none-any.whl",
    ],
)
def test_what_was_left_out_does_not_come_back_as_a_dependency(install_list, index, line):
    index.add("lib", "1.2", requires=["dep"])
    index.add("dep", "9.0")
    with pytest.raises(Untestable, match="--with dep==VERSION"):
        install_list(f"lib==1.2\n{line}")


def test_a_private_dependencys_namesake_is_not_even_fetched(install_list, lock, index):
    index.add("top", "1.0", requires=["dep"])
    source = index.add_source("dep", "9.0")
    private_dep = lock(POETRY_LOCK).replace('"Lib"', '"dep"')
    with pytest.raises(Untestable, match=r"takes dep==1\.2 from"):
        install_list(private_dep, header=("top",))
    assert f"/files/{source.name}" not in index.requests


def test_a_conda_build_of_unknown_release_will_do_only_as_a_dependency(install_list, index):
    index.add("lib", "1.2", requires=["dep"])
    index.add("dep", "9.0")
    index.add("top", "1.0", requires=["lib"])
    assert install_list("lib==1.2\ndep @ file:///croot/dep_1708/work").packages["dep"] == "9.0"
    with pytest.raises(Untestable, match="--with lib==VERSION"):
        install_list("top==1.0\nlib @ file:///croot/lib_1708/work")


def test_an_exact_pin_in_the_header_chooses_the_stand_in(install_list, index):
    index.add("lib", "1.2")
    assert install_list("lib @ file:///home/me/lib", header=("lib==1.2",)).packages == {"lib": "1.2"}


def test_a_private_build_label_is_not_dropped(install_list, index):
    index.add("lib", "1.2")
    assert install_list("lib==1.2+cu121").packages == {"lib": "1.2"}
    with pytest.raises(Untestable, match=r"1\.2\+ours"):
        install_list("lib==1.2+ours")
