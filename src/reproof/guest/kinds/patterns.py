"""Turns one failure's words into a pattern that also matches the next."""

import re

# Addresses, paths and long numbers differ from one run or machine to the next.
VARYING = re.compile(
    r"0x[0-9a-fA-F]+|(?<![\w.])(?:[A-Za-z]:)?(?:[/\\][\w.@+~-]+){2,}[/\\]?(?::\d+)?|\d{5,}|\d+\.\d{3,}"
)


def escape(text: str) -> str:
    """Like re.escape, but it leaves spaces and dashes readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)
