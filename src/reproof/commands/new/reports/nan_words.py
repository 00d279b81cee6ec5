"""Tells a report of a NaN that came out from one that only has a NaN among its inputs."""

import re

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.code.program import Program

_REACH = 20_000  # characters of the report that are looked at
_NAN = r"[`'\"*]*(?<![a-z0-9_])(?:nans?|infs?|infinity|non-finite)(?![a-z0-9_])[`'\"*]*"
_OF_TRAINING = r"(?:loss(?:es)?|grad(?:ient)?s?|weights?|损失|梯度|权重)"
_LINKS = r"is|are|was|be|becomes?|became|becoming|gets?|goes|go|went|turns?|turned|going|to|into|all|always|suddenly"
_CHINESE_LINKS = r"(?:值|突然|全|都|一直|会|就)*(?:为|是|变为|变成了?|出现了?)"
_SPOILS_TRAINING = re.compile(
    rf"(?i){_OF_TRAINING}`?(?:\s+(?:{_LINKS}))*[\s=:]*(?:{_CHINESE_LINKS})?\s*{_NAN}"
    rf"|{_NAN}(?: values?)?(?: in| for| as)?(?: the| my)?(?: training| validation)? ?{_OF_TRAINING}"
)
_COMES_OUT = re.compile(
    r"(?i)(?:\b(?:return|give|giving|produc|yield|output|generat|predict|becom|caus|get)\w*"
    r"|\b(?:results?|leads?) (?:in|to)"
    rf"|\b(?:results?|outputs?) (?:is|are)|返回|输出|得到|出现)\s*(?:(?:an?|all|only|unexpected|spurious) )?{_NAN}"
    rf"|{_NAN} (?:outputs?|results?|predictions?|during|while training|after)\b"
)
_DENIAL = re.compile(r"(?i)\b(?:should|would|expect\w*|instead of|rather than|not|no|never|if|without)\b|n't|应该|没有")
_CHECKS = re.compile(r"(?m)^[ \t]*(?:(?:\w+\.)*assert|raise )")


def is_about_a_nan(text: str, program: Program) -> bool:
    """Whether `nan` suits the report better than its output or its `assert` does."""
    title = prose.title(text)
    words = re.sub(r"(?s)```.*?```", "", text[:_REACH])
    is_of_training = _says(_SPOILS_TRAINING, title) or _says(_SPOILS_TRAINING, words)
    if not is_of_training and not _says(_COMES_OUT, title):
        return False
    if is_of_training and ".backward(" in program.source and ".step(" in program.source:
        return True
    shown = program.shown
    if shown is None:
        return not _CHECKS.search(program.source)
    # A stated right value is the stricter signature.
    return bool(re.search(_NAN, shown.wrong, re.IGNORECASE)) and not shown.right


def _says(pattern: re.Pattern[str], words: str) -> bool:
    for clause in re.split(r"[.,;!?]\s|[\n，。]| but ", words):
        found = pattern.search(clause[:500])
        if found and not _DENIAL.search(clause[: found.end()]):
            return True
    return False
