"""Finds the secrets that a text gives away by itself: by their place in a URL, their name, or their look.

The patterns are compiled on first use, since every command imports this module.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from reproof.repro.redaction.names import hints_at_a_secret, is_placeholder, names_a_secret, variable_for
from reproof.repro.redaction.randomness import is_plain, looks_random

UNNAMED = "SECRET"
URL = r"""(?i)(?<![\w+])([a-z][\w+]{1,30}://)([^\s`"<>]+)"""

_ISSUED = (
    r"(?<![A-Za-z0-9])(?:"
    r"(?:hf|gh[pousr]|npm|gsk|r8|[sr]k_live|api_org)_(?=[a-z]*[A-Z\d]|[a-z]{24})[A-Za-z0-9]{12,}"
    r"|(?:github_pat_|glpat-|xox[abprs]-|pypi-Ag|AIza|nvapi-|sk-(?=[\w-]{0,60}[A-Z\d]))[\w-]{16,}"
    r"|A[KS]IA[A-Z0-9]{16}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r")"
)
_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n)*((?:[A-Za-z0-9+/=]+(?:\s|\\n)*)+)"
_NAME = r"(?<![\w.-])(?P<name>-{0,2}[A-Za-z_][\w.-]{0,60})"
_QUOTED = r"""[bfru]{0,2}(?P<quote>"{3}|'{3}|["'])(?P<value>(?:\\.|(?!(?P=quote))[^\\\n]){1,2000})(?:(?P=quote)|$)"""
_BARE = r"""(?P<value>[^\s"'`&,;()\[\]<>]{1,2000})"""
# Each is a lookahead, so that the value of one match can hold the name of the next.
_ASSIGNED = rf"""(?m)(?={_NAME}["']?\]?(?:: ?\w+)? ?(?:==?|:) *(?:\(\s*)?{_QUOTED})"""
_LISTED = rf"""(?=["'](?P<name>--[\w-]{{1,60}}|[A-Z_]{{1,60}})["'],(?:[^()\n]{{0,80}}default=| *){_QUOTED})"""
_FOLLOWING = rf"(?={_NAME} +{_QUOTED})"
_UNQUOTED = rf"(?={_NAME}(?P<separator>=| = |: | +){_BARE})"
_LOGIN_PAIR = rf"""(?i)(?:auth\w* ?= ?|auth|login)\(["'][^"'\n]*["'], *{_QUOTED}"""
_UUID_OR_KEY = r"[0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_BEFORE_A_HASH = r"(?i)md5|sha|hash|digest|sum\b|commit|rev|etag|uu?id|[\W_]id\b|[/\\.-]$"
_LONGEST_TOKEN = 200  # characters. A longer run is data, such as an image


class Spot(NamedTuple):
    """Where a secret is in a text, and the name of a variable that could stand for it."""

    start: int
    end: int
    name: str = UNNAMED


def spots_in(text: str, shortest: int = 16) -> list[Spot]:
    """They may overlap. `shortest` is the length from which a word that looks random counts as a token."""
    return [*_logins(text), *_url_parts(text), *_named_values(text), *_tokens(text, shortest), *_encoded(text)]


def replace_spots(text: str, spots: list[Spot]) -> str:
    """The text with `$NAME` in the place of each secret."""
    for spot in reversed(merged(spots)):
        text = f"{text[: spot.start]}${spot.name}{text[spot.end :]}"
    return text


def merged(spots: list[Spot]) -> list[Spot]:
    """In order, with those that overlap joined. Of two that are equally wide, the earlier in the list names both."""
    joined: list[Spot] = []
    for spot in sorted(spots, key=lambda spot: (spot.start, -spot.end)):
        if joined and spot.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(spot.end, joined[-1].end))
        else:
            joined.append(spot)
    return joined


def login_of(address: str) -> str:
    """The user and password of a URL without its scheme, with the "@". An unescaped password may hold a "/"."""
    if "@" not in address:
        return ""
    login = re.match(r"[^/?#]*@|[^/@\[]*:(?!\d+(?:[/?#]|$))[^@]*@", address)
    return login[0] if login else ""


def _logins(text: str) -> Iterator[Spot]:
    for url in re.finditer(URL, text):
        login = login_of(url[2]).removesuffix("@")
        if not login and re.fullmatch(r"[\w.%-]+:\d*[A-Za-z][^/]*", url[2]):  # the message was cut before the "@"
            login = url[2]
        _, colon, password = login.partition(":")
        is_a_bare_token = not colon and "http" in url[1].lower()
        if (colon or is_a_bare_token) and not is_placeholder(password or login):
            yield Spot(url.start(2), url.start(2) + len(login), "URL_LOGIN")
    # A proxy or a git remote may have no scheme.
    for remote in re.finditer(r"""(?<![^\s"'=(])([\w.-]{1,60}:([^\s/"']{1,200}))@[\w-]+(?:\.[\w-]+|:\d)""", text):
        if not is_placeholder(remote[2]):
            yield Spot(*remote.span(1), "URL_LOGIN")


def _url_parts(text: str) -> Iterator[Spot]:
    for url in re.finditer(URL, text):
        if url[1] == "file://":
            continue
        for segment in re.finditer(r"(?<=/)[\w-]{8,}(?![\w.-]*\.\w)", url[2]):
            if _is_token_in_a_path(segment[0], url[2][: segment.start()]):
                yield Spot(url.start(2) + segment.start(), url.start(2) + segment.end())
    for parameter in re.finditer(r"""[?&]([\w.-]{1,60})=([^\s&#"'`<>()]+)""", text):
        name = parameter[1]
        value = parameter[2].rstrip(".,:;")
        is_a_key = name.lower() in ("key", "sig", "code") and len(value) > 5 and not is_placeholder(value)
        is_generated = re.fullmatch(r"[\w%+/=~-]{8,}", value) and not is_plain(value) and not _is_commit(value)
        if is_a_key or (is_generated and not value.isdigit()):
            yield Spot(parameter.start(2), parameter.start(2) + len(value), variable_for(name) or UNNAMED)


def _is_token_in_a_path(segment: str, before: str) -> bool:
    if _is_commit(segment) and re.search(r"/(commits?|blob|tree|resolve|archive|raw|snapshots)/$", before):
        return False
    return bool(re.fullmatch(rf"[0-9a-f]{{20,}}|{_UUID_OR_KEY}", segment)) or _has_random_run(segment, 10)


def _is_commit(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{7,12}|[0-9a-f]{40}", text) is not None


def _named_values(text: str) -> Iterator[Spot]:
    if not re.search("(?i)tok|key|pass|pw|pat|pin|secret|auth|login|cred|cookie|sig|session|bearer", text):
        return
    for pattern in (_ASSIGNED, _LISTED):
        for pair in re.finditer(pattern, text):
            if names_a_secret(pair["name"], pair["value"]):
                yield _value_of(pair)
    for pair in re.finditer(_FOLLOWING, text):
        is_secret = names_a_secret if pair["name"].startswith("-") else hints_at_a_secret
        if is_secret(pair["name"], pair["value"]):
            yield _value_of(pair)
    for pair in re.finditer(_UNQUOTED, text):
        if _is_unquoted_secret(pair):
            yield _value_of(pair)
    for pair in re.finditer(_LOGIN_PAIR, text):
        if not is_placeholder(pair["value"]):
            yield Spot(*pair.span("value"), "PASSWORD")
    for header in re.finditer(r"\b(?:Bearer|Basic) +([\w+/=.~-]{8,})", text):
        if re.search(r"\d", header[1]) or not is_plain(header[1]):
            yield Spot(*header.span(1), "AUTHORIZATION")


def _is_unquoted_secret(pair: re.Match[str]) -> bool:
    """`password=abc` in a message is one. In code, `login(password=abc)` only names a variable."""
    name = pair["name"]
    value = pair["value"].rstrip(".:")
    before = pair.string[max(0, pair.start() - 2) : pair.start()]
    after = pair.string[pair.end("value") : pair.end("value") + 1]
    if after in ("(", "[", "'", '"') and re.fullmatch(r"[\w.]+", value) and is_plain(value):
        is_closing_quote = after in "'\"" and len(value) > 2
        if not is_closing_quote:
            return False
    if name.startswith("--"):
        return names_a_secret(name, value) and not re.fullmatch("[A-Z]+", value)  # usage texts say `--token TOKEN`
    is_code = before in (", ", "  ") or before.endswith("(") or after == ")"
    if pair["separator"] == "=" and not is_code:
        return names_a_secret(name, value)
    if pair["separator"].isspace() or not re.search(r"\d", value) or re.fullmatch(r"[\d.]+", value):
        return hints_at_a_secret(name, value)
    return names_a_secret(name, value) and not (is_code and is_plain(value))


def _value_of(pair: re.Match[str]) -> Spot:
    start, end = pair.span("value")
    if "quote" not in pair.groupdict():
        end = start + len(pair["value"].rstrip(".:"))
    return Spot(start, end, variable_for(pair["name"]))


def _tokens(text: str, shortest: int) -> Iterator[Spot]:
    for token in re.finditer(_ISSUED, text):
        yield Spot(*token.span())
    for key in re.finditer(_PRIVATE_KEY, text):
        yield Spot(*key.span(1), "PRIVATE_KEY")
    data = [blob.span() for blob in re.finditer(rf"(?<![\w+/])[\w+/]{{{_LONGEST_TOKEN},}}", text, re.ASCII)]
    # A base64 key may hold a "/", which elsewhere ends a word.
    for key in re.finditer(r"(?<![\w+/.-])[A-Za-z0-9+][A-Za-z0-9+/]{31,87}={0,2}(?![\w+/.-])", text):
        if "/" in key[0] and not key[0].islower() and _has_random_run(key[0].replace("/", ""), 32):
            yield Spot(*key.span())
    for word in re.finditer(rf"(?<![\w-])\w[\w+-]{{{shortest - 1},}}", text, re.ASCII):
        is_data = any(start <= word.start() < end for start, end in data)
        if not is_data and _is_token(word, shortest):
            yield Spot(*word.span())


def _is_token(word: re.Match[str], shortest: int) -> bool:
    line_before = word.string[max(0, word.start() - 40) : word.start()].rpartition("\n")[2]
    if re.fullmatch(_UUID_OR_KEY, word[0]):
        return not re.search(_BEFORE_A_HASH, line_before)
    is_cpp_symbol = word[0].startswith(("_Z", "__Z"))
    is_cache_folder = re.search(r"-v\d+/$", line_before) is not None  # as uv names them
    if is_cpp_symbol or is_cache_folder:
        return False
    is_long_and_mixed = len(word[0]) >= 20 and not word[0].islower()  # dashes may split it into shorter runs
    return _has_random_run(word[0], 11 if is_long_and_mixed else shortest)


def _has_random_run(word: str, shortest: int) -> bool:
    """Hexadecimal runs are left alone: they are nearly always commits, checksums and addresses."""
    runs = re.findall(rf"[A-Za-z0-9]{{{shortest},}}", word)
    return any(looks_random(run) and not re.fullmatch(r"(?i)(0x|g)?[0-9a-f]+", run) for run in runs)


def _encoded(text: str) -> Iterator[Spot]:
    """A URL inside another URL has its login and its query percent-encoded."""
    if not re.search("%3[ADad]", text):
        return
    for word in re.finditer(r"""[^\s"'`&=<>()]+""", text):
        decoded = unquote(word[0])
        if decoded != word[0] and any([*_logins(decoded), *_url_parts(decoded), *_named_values(decoded)]):
            yield Spot(*word.span())
