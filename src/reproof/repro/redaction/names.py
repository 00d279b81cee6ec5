"""Tells from the name of a flag, a variable or a key whether its value is a secret."""

import re

from reproof.repro.redaction.randomness import is_plain

_PASSWORD = r"(password|passwd|passphrase|secret|(api|access|secret|private|license)key)$"
_TOKEN = r"(token|credentials?|authorization|cookie)$"
_SHORT_FOR_PASSWORD = ("pass", "pwd", "pw", "pin", "auth")
_HINTS = ("key", "token", "secret", "password", "sig", "signature", "session", "bearer", "pat")
# In machine learning a token is usually a piece of text, and a pass is one through a model.
_OF_A_MODEL = (
    *("pad", "padding", "eos", "bos", "unk", "unknown", "oov", "sep", "cls", "mask", "blank", "start", "end", "stop"),
    *("next", "last", "first", "special", "image", "video", "audio", "placeholder", "initializer", "delimiter", "per"),
    *("prefix", "suffix", "lang", "task", "unexpected", "forward", "backward"),
)
_SETTINGS = (
    *("arch", "backend", "batch", "device", "devices", "dtype", "format", "lang", "level", "mode", "model"),
    *("platform", "platforms", "precision", "strategy", "tokenizer", "type", "tz", "version"),
)
_STANDS_FOR_A_VALUE = r"(?i:true|false|none|null|yes|no)$|\$|%[s(]|\{|<|\[|\*\*|\.\.\.|\\[Sswd]|\.[*+]|-[-a-z]|, "
_VARIABLE_NAME = r"[A-Z]+(_[A-Z]+)+"
_NUMBER = r"-?\d{1,9}(\.\d+)?(e-?\d+)?"
_SHORTEST = 6  # characters, for a value whose name leaves a doubt


def names_a_secret(name: str, value: str) -> bool:
    """For example `--hf-token x1y2z3` and `password=abc`, but not `--max-new-tokens 3` or `pad_token="<pad>"`."""
    words = _words_of(name)
    if not words or is_placeholder(value) or re.fullmatch(_VARIABLE_NAME, value):
        return False
    if re.search(_PASSWORD, "".join(words)):
        return True
    if re.search(_TOKEN, words[-1]) or words[-1] in _SHORT_FOR_PASSWORD:
        is_of_a_model = any(word in _OF_A_MODEL for word in words)
        if not is_of_a_model and not value.startswith(("/", "~")):
            return len(value) >= _SHORTEST and not re.fullmatch(r"\d{1,7}", value)
    return hints_at_a_secret(name, value)


def hints_at_a_secret(name: str, value: str) -> bool:
    """A name such as `key` has many uses, so its value must also look like a key."""
    if not any(word in _HINTS for word in _words_of(name)):
        return False
    if not re.fullmatch(r"\w[\w+/=.~:@!#%-]{7,}", value, re.ASCII):
        return False
    return bool(re.search(r"\d", value) and re.search("[A-Za-z]", value)) and not is_plain(value)


def is_ordinary_setting(name: str, value: str) -> bool:
    """Whether a variable of --pass-env may be shown, as `BATCH=3` and `DTYPE=bfloat16` may. Any other is private."""
    if names_a_secret(name, value):
        return False
    if len(value) < _SHORTEST or re.fullmatch(_NUMBER, value):
        return True
    is_setting = any(word in _SETTINGS for word in _words_of(name))
    return is_setting and is_plain(value) and not value.startswith("/")


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a value, as `None`, `$TOKEN`, `{token}` and `<your token>` do."""
    if re.match(r"\$(?![A-Z_{(])", value):  # a password may begin with a dollar
        return False
    value = re.sub("^(Bearer|Basic|Token) ", "", value)
    return not value.strip() or re.match(_STANDS_FOR_A_VALUE, value) is not None


def variable_for(name: str) -> str:
    """The environment variable that stands for a flag or a key: HF_TOKEN for `--hf-token`."""
    return "_".join(_words_of(name)[-3:]).upper()


def _words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
