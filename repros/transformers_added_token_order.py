# /// script
# requires-python = "==3.7.*"
# dependencies = ["transformers==3.0.2", "setuptools"]
#
# [tool.reproof]
# issue = "https://github.com/huggingface/transformers/issues/3401"
# package = "transformers"
# repeat = 10  # each with another hash seed; about half of them fail
#
# [[tool.reproof.signature]]
# raises = "AssertionError"
# match = 'the later token won the overlap'
# ///
"""A tokenizer splits one word differently from one process to the next.

Symptom: no error. Where two added tokens overlap in a word, either may be cut out of it.
Cause: the text is split on each added token in turn, and they come out of a set. So the order depends on the process's
hash seed.
Fix: transformers 3.1.0 sorts them. Here the first token by the alphabet is also the first added and the first in the
word, so any of those rules passes.
"""

import pytest
from transformers import BertTokenizer


@pytest.fixture
def tokenizer(tmp_path):
    vocabulary = tmp_path / "vocab.txt"
    vocabulary.write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "no", "ok"]))
    return BertTokenizer(str(vocabulary))


def test_one_added_token(tokenizer):
    tokenizer.add_tokens(["notebo"])
    assert tokenizer.tokenize("notebook") == ["notebo", "ok"]


def test_added_tokens_apart(tokenizer):
    tokenizer.add_tokens(["notebo", "tebook"])
    assert tokenizer.tokenize("notebo tebook") == ["notebo", "tebook"]


@pytest.mark.bug
def test_added_tokens_that_overlap(tokenizer):
    tokenizer.add_tokens(["notebo", "tebook"])
    pieces = tokenizer.tokenize("notebook")
    assert pieces != ["no", "tebook"], "the later token won the overlap"
    assert pieces == ["notebo", "ok"]
