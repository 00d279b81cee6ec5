"""What the words around a block, a version or a platform say of it. English and Chinese keywords only."""

import re

_TROUBLE = r"(?:errors?|problems?|issues?|bugs?|exceptions?|warnings?|crash\w*|fail\w*|raises?|occurs?|happens?)"
_NO_TROUBLE = re.compile(
    rf"(?:\bno|\bnot|n't|\bwithout|\bnever) (?:an? |any |such |this )?{_TROUBLE}|没有?问题|不会?报错"
)
_GOOD = re.compile(
    r"\b(?:works?|worked|working|workaround|fine|ok|good|fixe[ds]|passe[ds]|downgrad\w+|solve[ds]|fast(?:er)?|quick"
    r"|unaffected|correct(?:ly)?|sensible|as expected|succeeds)\b|正常|解决"
)
_BAD = re.compile(
    r"\b(?:not|no longer|stopped|fail(?:s|ed|ing)?|broken?|breaks|crash\w*|errors?|exception|raises|throws|wrong(?:ly)?"
    r"|incorrect\w*|unexpected\w*|bad|slow(?:er)?)\b|n't|不|无法|报错"
)
_EXPECTED = re.compile(r"(?<!as )\b(?:expect\w*|should|desired|correct (?:out|res|ans|val))|期[望待]|预期|应该")
_ACTUAL = re.compile(
    r"\b(?:actual\w*|observed|current\w*|out(?:puts?|come)|results?|g[eo]ts?|prints?|returns?|gives?|yields?|produces?"
    r"|shows?|happened)\b|实际|输出|结果"
)
_NOT_PROSE = re.compile(r"\s*(?>(?:</?(?:details|summary|p|br)>\s*)*)$|[-=]{3}")


def works(words: str) -> bool:
    said = _NO_TROUBLE.sub(" fine ", words.lower())
    return bool(_GOOD.search(said)) and not _BAD.search(said)


def fails(words: str) -> bool:
    return bool(_BAD.search(_NO_TROUBLE.sub(" fine ", words.lower())))


def is_expected(label: str) -> bool:
    return bool(_EXPECTED.search(label.lower())) and not re.search(r"(?i)\b(?:but|instead|actual)\b", label)


def is_actual(label: str) -> bool:
    return bool(_ACTUAL.search(label.lower())) and not is_expected(label)


def lead(text: str, position: int) -> str:
    """The sentence or heading that introduces what is at this position. Empty right after a fence."""
    lines = [line for line in text[max(0, position - 600) : position].split("\n") if not _NOT_PROSE.match(line)]
    if not lines or lines[-1].lstrip().startswith(("```", "~~~")):
        return ""
    return re.split(r"(?<=\w\w[.!?]) (?=\S)|。(?=.)|, (?=(?:but|however) )", lines[-1].strip())[-1]


def trail(text: str, position: int) -> str:
    """The sentence after this position, unless it introduces something else."""
    line = text[position : position + 400].lstrip().partition("\n")[0].strip()
    sentence = re.split(r"(?<=[.!?]) |。|,? but ", line)[0]
    return "" if sentence.startswith(("#", "`", "*")) or sentence.endswith((":", "：")) else sentence


def heading(text: str, position: int) -> str:
    """Of the section that has this position."""
    found = re.findall(r"(?m)^(?:#{2,6} .{1,100}|\*\*.{1,100}\*\*:?) *$", text[max(0, position - 1500) : position])
    return found[-1] if found else ""
