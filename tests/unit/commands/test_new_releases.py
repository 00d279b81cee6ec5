"""Which release a report is of: by the index, by running the versions in its text, and by a search."""

import platform
import time

import pytest

import reproof
from reproof.commands.new.flags import with_flags
from reproof.commands.new.reports.reading import read
from reproof.commands.new.trial.releases import in_the_text, to_search
from reproof.environments.index.release import Release
from reproof.repro.overrides import Overrides
from tests.unit.commands.test_new import CODE, new, written
from tests.user import OWN

BAD = "def cut(width, size): raise ValueError('the grid is uneven')"
GOOD = "def cut(width, size): pass"
ERROR = "\nValueError: the grid is uneven\n"
RUN = ("--package", "tiler", "--run")


def listed(*versions):
    return lambda package: [Release(version, {"3.11": None}) for version in versions]


def versions_of(others):
    return [other.release.version for other in others]


@pytest.mark.parametrize(
    "words",
    [
        "This began with the 1.4.2 release.",
        "Versions:\n```\n9.26.4 1.4.2 sys.version_info(major=3)\n```",
        "```\nprint(other.__version__)\nprint(tiler.__version__)\n\n9.26.4\n1.4.2\n```",
        "It fails on tiler >= 1.3.0\n\n1.4.2 3.11.1 (main) [GCC 11.3.0]",
        "A file that was written with tiler 1.3.0 does not open with tiler 1.4.2",
        "zipp 1.3.0\n\n升级到1.4.2之后就报错",
        "It was fine in 1.3.0, and is broken in 1.4.2",
        "- Python & Tiler Version: 3.11, 1.4.2",
    ],
)
def test_the_index_tells_which_version_is_the_packages(user, index, words):
    index.add("tiler", "1.3.0")
    index.add("tiler", "1.4.2")
    assert new(user, f"Odd tiles\n{CODE}{words}\n", "--package", "tiler")["packages"] == {"tiler": "1.4.2"}


def test_a_version_with_no_name_goes_to_the_package_that_has_it(user, index):
    index.add("numpy", "1.24.0")
    index.add("scipy", "1.10.1")
    answer = new(user, "Odd\n```python\nimport numpy, scipy\nscipy.f()\n```\n1.10.1 1.24.0 3.11.1")
    assert answer["packages"] == {"numpy": "1.24.0", "scipy": "1.10.1"}


def test_a_guess_that_the_index_lacks_is_not_pinned(user, index):
    index.add("tiler", "1.4.2")
    assert new(user, f"Odd\n{CODE}I run it on Ubuntu 22.04.1 here", "--package", "tiler")["packages"] == {}


def test_a_short_version_and_a_development_build_stand_for_releases():
    releases = listed("1.3.9", "1.4.0", "1.4.1", "1.4.2", "2.0.0")
    assert versions_of(in_the_text(read("tiler 1.4", "tiler"), releases, likely=True)) == ["1.4.0", "1.4.2"]
    assert versions_of(in_the_text(read("tiler 2.0.dev0", "tiler"), releases, likely=True)) == ["1.4.2", "2.0.0"]


@pytest.mark.parametrize(
    "words",
    ["https://tracker.example/tag/v1.4.0", "Seen on 1.4.x", "3.11/1.4.0", "numpy==1.4.0", "/tiler-1.4.0-py3.6.egg/"],
)
def test_any_other_version_in_the_text_is_a_candidate_too(words):
    report = read(f"Tiles\n{CODE}{words}", "tiler")
    assert versions_of(in_the_text(report, listed("1.3.0", "1.4.0"), likely=False)) == ["1.4.0"]


def test_a_search_starts_beside_the_stated_release_and_covers_all_others():
    versions = [f"1.{minor}.{patch}" for minor in range(9) for patch in range(3)]
    order = versions_of(to_search(read("tiler 1.4.1", "tiler"), listed(*versions, "2.0rc1")))
    assert order[:4] == ["1.4.0", "1.4.2", "1.8.2", "1.8.0"]
    assert sorted([*order, "1.4.1"]) == versions


def test_the_users_pin_is_never_moved():
    report = with_flags(read("tiler 1.3.0", "tiler"), Overrides(requirements=("tiler==1.4.0",)))
    assert not in_the_text(report, listed("1.3.0", "1.4.0"), likely=True)
    assert not to_search(report, listed("1.3.0", "1.4.0"))


@pytest.mark.parametrize(
    ("words", "is_specific"),
    [(ERROR, True), ("I get a ValueError.", False), ("Output:\n```\n5\n```", False), ("It crashes.", False)],
)
def test_only_a_specific_signature_is_searched_for(words, is_specific):
    assert read(f"Tiles\n{CODE}{words}", "tiler").has_a_specific_signature == is_specific


@pytest.mark.slow
def test_each_version_in_the_text_is_run(user, index):
    index.add("tiler", "1.3.0", BAD)
    index.add("tiler", "1.4.0", GOOD)
    answer = new(user, f"It crashes\n{CODE}The docs are of tiler 1.4.0, and our server has 1.3.0 installed.", *RUN)
    assert answer["verdict"] == "reproduced"
    assert answer["packages"] == {"tiler": "1.3.0"}


@pytest.mark.slow
def test_with_no_version_the_releases_are_searched_for_that_very_error(user, index):
    index.add("tiler", "1.0", BAD)
    index.add("tiler", "1.1", "def cut(width, size): raise ValueError('the grid is unknown')")
    index.add("tiler", "1.2", GOOD)
    answer = new(user, f"Tiles\n{CODE}{ERROR}", *RUN)
    assert answer["packages"] == {"tiler": "1.0"}
    assert not written(answer).draft


@pytest.mark.slow
def test_the_newest_release_is_pinned_once_it_has_shown_the_bug(user, index):
    index.add("tiler", "1.0", BAD)
    answer = new(user, f"Tiles\n{CODE}{ERROR}", *RUN)
    assert answer["verdict"] == "reproduced"
    assert answer["packages"] == {"tiler": "1.0"}


@pytest.mark.slow
def test_a_patch_release_of_python_that_the_bug_does_not_need_is_not_pinned(user, index):
    index.add("tiler", "1.0", BAD)
    answer = new(user, f"Tiles\n{CODE}{ERROR}tiler 1.0\nPython {platform.python_version()}", *RUN)
    assert answer["verdict"] == "reproduced"
    assert written(answer).setup().requires_python == f"=={OWN}.*"


@pytest.mark.slow
def test_where_no_release_fails_the_draft_keeps_the_reports_pin(user, index):
    index.add("tiler", "1.0", GOOD)
    index.add("tiler", "1.1", GOOD)
    answer = new(user, f"Tiles\n{CODE}{ERROR}tiler 1.1", *RUN)
    assert answer["verdict"] == "untestable"
    assert answer["packages"] == {"tiler": "1.1"}
    assert answer["needs"] == ["step"]
    assert "tiler 1.0" in answer["notes"][0]


@pytest.mark.slow
def test_two_outputs_whose_labels_mislead_are_told_apart_by_running_both(user, index):
    index.add("tiler", "1.3.0", "def size(): return 8")
    index.add("tiler", "1.4.0", "def size(): return 4")
    code = "```python\nimport tiler\ntiler.size()\n# 1.3.0: 4\n# 1.4.0: 8\n```"
    answer = new(user, f"The size changed\n{code}", *RUN)
    assert answer["signature"] == [{"prints": "[ 4 ]", "instead": "[ 8 ]"}]
    assert answer["packages"] == {"tiler": "1.4.0"}


@pytest.mark.slow
def test_the_right_output_on_both_releases_is_no_bug(user, index):
    index.add("tiler", "1.3.0", "def size(): return 8")
    index.add("tiler", "1.4.0", "def size(): return 8")
    code = "```python\nimport tiler\ntiler.size()\n# 1.3.0: 8\n# 1.4.0: 4\n```"
    assert new(user, f"The size changed\n{code}", *RUN)["verdict"] == "untestable"


@pytest.mark.slow
def test_the_reports_version_of_a_package_below_its_own_is_run_and_only_the_needed_one_stays(user, index):
    for name in ("grid", "ruler", "frame"):
        for version in ("1.0", "2.0", "3.0"):
            index.add(name, version, day=f"202{version[0]}-01-01")
    index.add("stranger", "2.0")
    cut = "import grid\ndef cut(width, size):\n    if grid.VERSION == '2.0': raise ValueError('the grid is uneven')"
    index.add("tiler", "1.0", cut, requires=["grid", "ruler", "frame"], day="2021-06-01")
    listed_packages = "```\nframe 7.7\ngrid 2.0\nruler 2.0\nstranger 2.0\ntiler 1.0\n```"
    answer = new(user, f"Tiles\n{CODE}{ERROR}{listed_packages}", *RUN)
    assert answer["verdict"] == "reproduced"
    assert answer["packages"] == {"tiler": "1.0", "grid": "2.0"}
    assert "only with the report's grid==2.0" in answer["notes"][0]


@pytest.mark.parametrize(("function", "package"), [("__getattr__", "tiler"), ("reshape", "numpy")])
def test_a_name_that_a_package_no_longer_has_is_the_fault_of_the_one_that_asks(function, package):
    frames = '  File "/env/site-packages/tiler/grid.py", line 9, in cut\n    np.int\n'
    frames += f'  File "/env/site-packages/numpy/__init__.py", line 3, in {function}\n    raise AttributeError(text)\n'
    assert read(f"Traceback (most recent call last):\n{frames}AttributeError: no int here").package == package


def test_at_the_deadline_the_draft_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = reproof.new("bug", f"Tiles\n{CODE}{ERROR}tiler 1.1", offline=True, run=True, deadline=time.monotonic())
    assert result.ran_out_of_time
    assert result.run.verdict == "untestable"
    assert reproof.load(result.path).draft


@pytest.mark.slow
def test_an_old_release_is_also_run_beside_todays_dependencies(user, index):
    index.add("grid", "1.0", "size = 7", day="2020-01-01")
    index.add("grid", "2.0", "", day="2022-01-01")
    index.add("tiler", "1.0", "from grid import size", requires=["grid"], day="2021-01-01")
    frame = '  File "app.py", line 1, in <module>\n    import tiler\n'
    text = f"Traceback (most recent call last):\n{frame}ImportError: cannot import name 'size' from 'grid'\ntiler 1.0"
    answer = new(user, text, *RUN)
    assert answer["verdict"] == "reproduced"
    assert written(answer).setup().deps == "latest"
