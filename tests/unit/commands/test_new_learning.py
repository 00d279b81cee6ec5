"""The rules of a trial: what is learned, which programs and settings are tried, and which names are found."""

import sys
from pathlib import Path

import pytest

from reproof.commands.new.drafting import source_of
from reproof.commands.new.flags import with_flags
from reproof.commands.new.reports.reading import read
from reproof.commands.new.trial.candidates import looser_settings, programs_to_try
from reproof.commands.new.trial.learning import signature_in_another_class, signature_to_learn
from reproof.commands.new.trial.runner import TriedDraft
from reproof.execution.result import RunResult
from reproof.guest.kinds.signature import Signature
from reproof.guest.public_names import imports_for
from reproof.protocol.failure import Failure
from reproof.repro.experiment import resolve
from reproof.repro.header import parse_repro
from reproof.repro.overrides import Overrides
from reproof.verdict.judge import Criteria, judge
from reproof.verdict.observation import Observation, Outcome
from tests.unit.commands.test_new import CODE
from tests.unit.commands.test_new_failures import MESSAGE, PLAIN, raised

AS_RAISED = Signature("ValueError", MESSAGE)


def learned(text, chain, flags=Overrides()):
    """The signature that a trial takes from a run of the report's code which raised this."""
    return signature_to_learn(tried(text, chain, flags))


def tried(text, chain, flags=Overrides()):
    report = with_flags(read(text, "tiler"), flags)
    experiment = resolve(parse_repro(Path("bug.py").absolute(), source_of(report)), locked=False)
    observation = Observation(outcomes=(Outcome("bug.py", bug=True, failures=(Failure(tuple(chain)),)),))
    result = RunResult(
        repro=experiment.repro,
        overrides=experiment.overrides,
        judgement=judge(observation, Criteria(report.signatures)),
        platform=experiment.platform,
        experiment=experiment,
    )
    return TriedDraft(report, result)


@pytest.mark.parametrize(
    "text",
    [
        f"Cutting crashes\n{CODE}",
        f"Cutting ends in a ValueError\n{CODE}",
        "Cutting crashes\n```python\nassert tiler.cut(30, 7)\n```",
        f"{CODE}ValueError: width 30 is not a multiple of 7",
        CODE + PLAIN.replace(f"ValueError: {MESSAGE}", "ValueError: bad grid"),
    ],
    ids=["only that it fails", "only the class", "an assert", "a like message", "the same function"],
)
def test_the_exception_that_the_report_speaks_of_is_learned(text):
    assert learned(text, raised()) == AS_RAISED


def test_the_same_message_from_another_function_loses_its_place():
    assert learned(CODE + PLAIN, raised(function="join")) == Signature("ValueError", rf"{MESSAGE}\b")


@pytest.mark.parametrize(
    "text",
    [
        f"The tiles are odd\n{CODE}",
        f"Cutting gives a KeyError\n{CODE}",
        f"{CODE}ValueError: the picture is empty",
        f"Cutting crashes, at times. This works:\n{CODE}",
        "```\n>>> tiler.cut(30, 7)\n5\n```",
    ],
    ids=["no word of a failure", "another class", "another message", "a control", "a wrong value"],
)
def test_another_exception_is_not_learned(text):
    assert learned(text, raised()) is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("NameError", "name 'picture' is not defined"),
        ("ImportError", "cannot import name 'cut'"),
        ("SyntaxError", "invalid syntax"),
        ("AttributeError", "module 'tiler' has no attribute 'grid'"),
        ("FileNotFoundError", "No such file or directory: 'cat.png'"),
    ],
)
def test_what_an_incomplete_paste_raises_is_not_learned(name, message):
    assert learned(f"Cutting crashes\n{CODE}", raised(name, message)) is None


def test_a_like_message_about_another_key_is_not_learned():
    assert learned(f"{CODE}KeyError: 'column_a'", raised("KeyError", "'column_b'")) is None


@pytest.mark.parametrize(
    ("message", "signature"),
    [
        ("cannot lay out\nGridError: the picture is empty", Signature("ValueError", "the picture is empty")),
        ("cannot lay out\nGridError: the picture is wide", None),
        ("the picture is empty", None),
    ],
)
def test_a_message_that_quotes_the_reports_error_is_the_same_bug(message, signature):
    run = tried(f"{CODE}GridError: the picture is empty", raised(message=message))
    assert signature_in_another_class(run) == signature


RAISE = f"raise ValueError('{MESSAGE}')"


def test_another_class_from_the_reports_own_raise_is_the_same_bug():
    signature = signature_in_another_class(tried(CODE + PLAIN, raised("SystemError", "error set", source=RAISE)))
    assert signature == Signature("SystemError", where=r"grid\.py:_split: raise ValueError\(")


@pytest.mark.parametrize(
    "frame",
    [
        {"source": "return width // size"},
        {"source": "raise ValueError('the picture is empty')"},
        {"source": RAISE.replace("ValueError", "TypeError")},
        {"source": RAISE, "function": "join"},
    ],
    ids=["no raise", "another message", "a release that raises another class", "another function"],
)
def test_another_class_from_anywhere_else_is_not(frame):
    assert signature_in_another_class(tried(CODE + PLAIN, raised("TypeError", "bad", **frame))) is None


@pytest.mark.parametrize(("words", "is_drawn"), [("ValueError: the ticks overlap", True), ("It crashes", False)])
def test_a_plot_is_drawn_only_to_look_for_a_stated_failure(words, is_drawn):
    report = read(f"{words}\n```python\nplt.plot([1, 2])\n```")
    assert any("canvas.draw()" in program.source for program in programs_to_try(report)) == is_drawn


def test_the_users_signature_is_never_replaced():
    assert learned(f"Cutting crashes\n{CODE}", raised(), Overrides(signature=Signature("ValueError"))) is None


def test_the_users_wrong_text_holds_for_every_program():
    report = with_flags(read("```\n>>> cut(30, 7)\n[4, 3]\n```", "tiler"), Overrides(signature=Signature(prints="3")))
    assert report.with_program(report.program).signatures == (Signature(prints="3"),)


@pytest.mark.parametrize(
    ("title", "tries_the_other_block"),
    [("It crashes", True), ("I get a KeyError", True), ("It hangs", False), ("It leaks", False), ("Odd", False)],
)
def test_only_an_exception_is_looked_for_in_another_block(title, tries_the_other_block):
    report = read(f"{title}\n{CODE}Or:\n{CODE.replace('7', '8')}", "tiler")
    assert any("30, 8" in program.source for program in programs_to_try(report)) == tries_the_other_block


def test_the_python_gives_way_before_the_pins_and_the_users_pins_never_do():
    flags = Overrides(requirements=("torchvision==0.15.0",))
    text = "```python\nimport tiler, torch\n```\ntiler==1.4\ntorch==2.0.0\nPython 3.9"
    without_python, without_pins = looser_settings(with_flags(read(text, "tiler"), flags), flags)
    assert without_python.python is None
    assert len(without_python.pinned) == 3
    assert [pin.name for pin in without_pins.pinned] == ["tiler", "torchvision"]


@pytest.fixture
def package(tmp_path, monkeypatch):
    files = {
        "__init__.py": "def cut(): pass",
        "_private.py": "def hidden(): pass",
        "broken.py": "import no_such_module\ndef rest(): pass",
        "paths.py": "from os.path import join",
        "units/__init__.py": "inch = 7\ndef rest(): pass\ndef scale(): pass",
    }
    for name, text in files.items():
        (tmp_path / "gridder" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "gridder" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield "gridder"
    for name in [name for name in sys.modules if name.startswith("gridder")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("wanted", "lines"),
    [
        ({"cut": []}, ["from gridder import cut"]),
        ({"rest": [], "scale": []}, ["from gridder.units import rest, scale"]),
        ({"u": ["inch"]}, ["import gridder.units as u"]),
        ({"u": ["mile"]}, []),
        ({"hidden": []}, []),
        ({"join": []}, []),
    ],
)
def test_a_missing_name_is_found_among_the_packages_own_public_names(package, wanted, lines):
    assert imports_for([package], wanted) == lines
