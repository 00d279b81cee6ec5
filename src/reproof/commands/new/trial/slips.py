"""Tells a mistake in the reporter's script from a bug, where the report only says that the code fails."""

import itertools
import re

from reproof.commands.new.trial.runner import TriedDraft
from reproof.protocol.failure import Frame

# What Python itself raises for a misspelt name, a wrong call or a wrong index.
_OF_A_SLIP = {"builtins.AttributeError", "builtins.TypeError", "builtins.LookupError", "builtins.ZeroDivisionError"}
_FORWARDED_ARGUMENTS = re.compile(r"\*args\b|\*\*kw")


def may_be_a_slip(tried: TriedDraft) -> bool:
    """Whether the signature is only our guess, and no package had begun its work when the script's line failed."""
    report = tried.report
    raised = tried.result.judgement.raised
    if raised is None or not report.has_a_guessed_signature or report.blames_the_message:
        return False
    if _OF_A_SLIP.isdisjoint(raised.types):
        return False
    script = f"/{tried.result.repro.path.name}"
    below_the_script = itertools.takewhile(lambda frame: not frame.path.endswith(script), reversed(raised.frames))
    return all(map(_only_passes_on, below_the_script))


def _only_passes_on(frame: Frame) -> bool:
    """A decorator's wrapper does, and so does a hook for unknown names."""
    return frame.is_runner or frame.looks_up_a_name or bool(_FORWARDED_ARGUMENTS.search(frame.source))
