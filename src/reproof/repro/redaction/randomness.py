"""Tells generated text, such as a token, from names that people wrote."""

import re

_PART = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
_PLAIN_PART = r"(?:[a-z]*(?:[A-Z][a-z]{2,})*|[A-Z]+)(?:\d{1,3}(?:[a-zA-Z]\d?)?)?"
_MOST_IN_WORDS = 0.6  # the share of a token's characters that may form words by chance


def is_plain(text: str) -> bool:
    """Whether the text is made of words and small numbers, as `encoder.layer.10` and `Conv2d_1a` are."""
    return all(re.fullmatch(_PLAIN_PART, part) for part in re.split(r"[._/:+, -]", text))


def looks_random(run: str) -> bool:
    """Whether a run of letters and digits was generated. `Wav2Vec2BertForXVector` was not."""
    parts = re.findall(_PART, run)
    if len(parts) < 4 or len(set(run)) < 7:
        return False
    if run.islower() or run.isupper():
        return _has_scattered_digits(parts)
    in_words = sum(len(part) for part in parts if _is_word(part))
    return len(run) / len(parts) < 3.2 and in_words / len(run) < _MOST_IN_WORDS


def _has_scattered_digits(parts: list[str]) -> bool:
    numbers = [part for part in parts if part.isdigit()]
    letters = [part for part in parts if not part.isdigit()]
    is_size = set("".join(letters)) <= {"x"}  # as in 1x3x121x480x832
    in_words = sum(len(part) for part in letters if len(part) > 3 and _is_word(part))
    return not is_size and len(numbers) >= 2 and in_words / len("".join(parts)) < _MOST_IN_WORDS


def _is_word(part: str) -> bool:
    """Whether it could be spoken."""
    if len(part) < 3:
        return part in ("To", "In", "On", "Of", "By", "Op", "Id", "As", "Is")
    letters = part.lower()
    vowels = len(re.findall("[aeiouy]", letters))
    return vowels >= len(letters) / 6 and not re.search(r"[^aeiouy]{5}|q[^u]|j[^aeiou]", letters)
