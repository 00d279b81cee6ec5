"""Keeps index credentials out of everything that we print or store."""

import re

_URL = re.compile(r"((?:\w+\+)?(?:https?|ssh)://)([^\s`\"<>]+)", re.IGNORECASE)


def redact(text: str) -> str:
    """Cut each URL down to its host and last segment. Indexes put tokens in the user, the path and the query."""

    def cut(found: re.Match[str]) -> str:
        address = found[2].rstrip(").,:'")
        # An unescaped password may hold a "/", so the user part runs to the first "@" that follows a ":".
        bare = re.sub(r"^(?:[^/]*@|[^/@]*:(?!\d+/)[^@]*@)", "", address)
        host, *path = re.split(r"[?#]", bare)[0].rstrip("/").split("/")
        return found[1] + "/".join([host, *["..."] * (len(path) > 1), *path[-1:]]) + found[2][len(address) :]

    return _URL.sub(cut, text)
