"""`prints`, with `instead`: the output has the wrong text."""

import re
from typing import TYPE_CHECKING, Any, Optional

from reproof.guest.kinds.keys import HeaderError, read_text
from reproof.guest.kinds.kind import Conclusion, Key, Kind, Runs
from reproof.protocol.job import Job

if TYPE_CHECKING:
    from reproof.guest.kinds.signature import Signature

# Python shows a warning with its line of source, which may well have the wrong value in it.
_WARNING = re.compile(r"^.*:\d+: (\w*Warning: .*)(?:\n  \S.*)?", re.MULTILINE)


def _read_text(value: Any, key: str) -> str:
    from reproof.guest.values.printed import tokens_of

    if not tokens_of(read_text(value, key)):
        raise HeaderError(f"{key}: has only commas and quotes, which do not count; give a word or a number")
    return str(value)


class WrongText(Kind):
    keys = (
        Key("prints", "TEXT", "the output has this wrong text, read as values", _read_text),
        Key("instead", "TEXT", "the right text; a third one is `different`", _read_text),
    )
    own_process = True
    concludes = True
    reads_output = True
    has_wrong_value = True
    matches_mistakes = True

    def watch(self, signature: "Optional[Signature]", job: Job) -> None:
        from reproof.guest.values import value_watch

        if signature and not job.target.is_script:  # a module's process also prints what pytest says
            value_watch.watch_values(job.target.path, False)

    def conclude(self, signature: "Signature", runs: Runs) -> Conclusion:
        from reproof.guest.values.printed import places_of, tokens_of

        text = "".join([_WARNING.sub(r"\1", runs.own.output), *runs.own.from_children])
        output = tokens_of(text)
        right = list(places_of(signature.instead, output)) if signature.instead else []
        now = " ".join(text.split())[-200:]
        for start, stop, error in places_of(str(signature.prints), output):
            # The right text may hold the wrong one, or be the same number with more digits.
            if not any(a <= start and stop <= b and (b - a > stop - start or off < error) for a, b, off in right):
                return Conclusion(bug=f"printed {signature.prints}")
        if runs.own.cut:
            return Conclusion(doubt="the output is too long to be read whole; print less")
        if right:
            return Conclusion()
        if not output:
            return Conclusion(doubt="it printed nothing")
        if signature.instead:
            return Conclusion(other=f"printed neither the wrong text nor the right one, but: {now}")
        if runs.is_pinned:
            return Conclusion(other=f"printed something else on the release that is to have the bug: {now}")
        return Conclusion(notes=(f"no right value was declared with `instead`; it now prints: {now}",))
