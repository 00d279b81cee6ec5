"""Keeps index credentials out of everything that we print or store."""

import re

_URL = re.compile(r"((?:\w+\+)?(?:https?|ssh)://)([^\s`\"<>]+)", re.IGNORECASE)


def redact(text: str, keep_path: bool = False) -> str:
    """Cut each URL down to its host and last segment. Indexes put tokens in the user, the path and the query.

    For a command that others are to run, `keep_path` keeps the segments that are plain words, as in /whl/nightly/cu126.
    """

    def cut(found: re.Match[str]) -> str:
        address = found[2].rstrip(").,:'")
        # An unescaped password may hold a "/", so the user part runs to the first "@" that follows a ":".
        bare = re.sub(r"^(?:[^/]*@|[^/@]*:(?!\d+/)[^@]*@)", "", address)
        host, *path = re.split(r"[?#]", bare)[0].rstrip("/").split("/")
        shown = [*["..."] * (len(path) > 1), *path[-1:]]
        if keep_path:
            shown = [part if re.fullmatch(r"[a-z_+-]{1,16}[\d.]{0,5}", part) else "..." for part in path]
        return found[1] + "/".join([host, *shown]) + found[2][len(address) :]

    return _URL.sub(cut, text)
