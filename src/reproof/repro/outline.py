"""What can be told about a file without running it. `guest.outline` has the rules, which plain pytest uses too."""

import re

from reproof.guest.outline import parse, read_outline
from reproof.repro.values import Outline

__all__ = ["outline", "parse"]


def outline(source: str, is_script: bool = False) -> Outline:
    """With `is_script`, it is one whatever tests it defines."""
    has_campaign = re.search(r"^def campaign\(\s*\)", source, re.MULTILINE) is not None
    return Outline(**read_outline(source, is_script)._asdict(), has_campaign=has_campaign)
