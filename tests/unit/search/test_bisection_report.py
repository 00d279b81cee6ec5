"""How a bisection is worded."""

from dataclasses import replace

import pytest

from reproof import Overrides, Verdict, load
from reproof.cli.bisection_report import bisection_report
from reproof.repro.redaction.secrets import Secrets
from reproof.search.bisection import Bisection
from tests.unit.search.histories import History


@pytest.fixture
def result_of(tmp_path):
    (tmp_path / "bug.py").write_text("import lib")
    repro = load(tmp_path / "bug.py")

    def result(search):
        points = tuple(search.axis.points)
        return Bisection(repro=repro, overrides=Overrides(), package="lib", versions=points, probes=search.probes)

    return result


def report(result):
    return bisection_report(result, ["reproof"], Secrets())


def test_an_edge_names_every_release_where_it_may_lie(result_of):
    text = report(result_of(History("o?X-?o").bisect("2")))
    assert "**First bad: `1` or `2`.** Last known to be good: `0`." in text
    assert "**Fixed in `3`, `4` or `5`.** Last known to be bad: `2`." in text


def test_an_edge_across_pythons_is_open_and_says_why(result_of):
    text = report(result_of(History("oXo", [["3.8"], ["3.11"], ["3.13"]]).bisect("1")))
    assert "**Bad in `1`, and perhaps earlier.** `0` passes, but it ran on Python 3.8 and not on 3.11" in text
    assert "**Bad in `1`, and perhaps later.** `2` passes, but it ran on Python 3.13 and not on 3.11" in text


def test_no_bad_release_says_what_was_not_covered(result_of):
    result = result_of(History("ooooooo").bisect(None, budget=3))
    assert result.found is False
    assert "Not run: `1` to `2`, `4` to `5`" in report(result)


def test_releases_that_all_fail_otherwise_give_no_answer(result_of):
    result = result_of(History("??").bisect(None))
    assert result.found is None
    assert "no release could be judged" in report(result)


def test_a_search_that_stopped_before_any_failure_calls_no_pass_absent(result_of):
    stopped = result_of(History("oo").bisect(None)).stopped_by("the index is down")
    assert {probe.verdict for probe in stopped.probes.values()} == {Verdict.UNTESTABLE}


def test_a_long_failure_is_quoted_in_short(result_of):
    result = result_of(History("X").bisect("0"))
    lines = ["ValueError: wrong", " +  where 3 = size()", " +    where 3 = <method of Tensor at 0x7f00>()", "x" * 5000]
    result.probes["0"] = replace(result.probes["0"], failure="\n".join(lines))
    quoted = report(result).split("```")[1]
    assert quoted.splitlines() == ["text", "ValueError: wrong", " +  where 3 = size()", "x" * 300 + "..."]
