import ast
import random

import pytest

from reproof.commands.capture import privacy
from reproof.commands.capture.literals import Literals, Vocabulary
from reproof.commands.capture.plan import Plan, Unusable, Usage
from reproof.commands.capture.privacy import CodeWords, LibraryWords
from reproof.protocol.recording import StringTerm


@pytest.fixture
def literals(tmp_path):
    library = tmp_path / "library.py"
    library.write_text("def score(image, average='macro'): pass")
    project = CodeWords.of([ast.parse("COLUMNS = ['clinic', 'data/patients.csv']")])
    return Literals(Plan(call=None), Usage(), Vocabulary(LibraryWords([str(library)]), project, frozenset(), False))


@pytest.mark.parametrize("text", ["clinic", "macro", "cuda:1", "", ", "])
def test_a_word_that_the_code_has_is_shown(literals, text):
    assert literals.string(StringTerm(text, len(text))) == repr(text)


@pytest.mark.parametrize("text", ["data/patients.csv", "Zorvath", "mac", "张伟", "7391", "'); import os #"])
def test_any_other_is_made_up(literals, text):
    assert literals.string(StringTerm(text, len(text))) == "'text0'"


@pytest.mark.parametrize(
    ("code", "secret"),
    [
        ("TOKEN = {!r}", "hf_" + "q7vz2kx9wj4bn8rt5ym3pd6lc1gh0sfa"),
        ("connect(password={!r})", "zorvath_7391"),
        ("SETTINGS = {{'api_key': {!r}}}", "k9x2m7q4z8w1"),
    ],
)
def test_a_secret_in_the_projects_code_is_not_one_of_its_words(code, secret):
    assert not CodeWords.of([ast.parse(code.format(secret))]).has(secret)


@pytest.mark.parametrize("name", ["age", "zorvath", "two words"])
def test_a_keyword_that_no_code_has_cannot_be_written(literals, name):
    with pytest.raises(Unusable):
        literals.name(name)


def test_no_number_keeps_more_than_two_digits(literals):
    generator = random.Random(0)
    for _ in range(500):
        whole = generator.choice([-1, 1]) * generator.randrange(1001, 10**12)
        for number in (whole, whole / 977):
            shown = ast.literal_eval(literals.number(number, is_a_setting=False))
            assert float(f"{shown:.2g}") == shown
            assert abs(shown - number) <= abs(number) / 10


@pytest.mark.parametrize("setting", [0.999, 1e-5, 0.125, 2.5, 4096, 30000, -100])
def test_a_usual_setting_stays(literals, setting):
    assert ast.literal_eval(literals.number(setting, is_a_setting=False)) == setting


def test_a_mask_has_only_the_form():
    assert ast.literal_eval(privacy.mask_of("Zoë 张-73", 8)) == "Xxé 文-11"
