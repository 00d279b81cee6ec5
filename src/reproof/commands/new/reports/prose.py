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
_CONTRAST = re.compile(r"(?i)\b(?:but|instead|actual)\b")
_ACTUAL = re.compile(
    r"\b(?:actual\w*|observed|current\w*|out(?:puts?|come)|results?|g[eo]ts?|prints?|returns?|gives?|yields?|produces?"
    r"|shows?|happened)\b|实际|输出|结果"
)
_BLANK_OR_MARKUP = re.compile(r"\s*(?>(?:</?(?:details|summary|p|br)>\s*)*)$|[-=]{3}")
_SENTENCE_START = re.compile(r"(?<=\w\w[.!?]) (?=\S)|。(?=.)|, (?=(?:but|however) )")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |。|,? but ")
_CLOSING_QUOTES = {"`": "`", '"': '"', "“": "”", "「": "」", "**": "**"}
_HEADING = re.compile(r"(?m)^(?:#{2,6} .{1,100}|\*\*.{1,100}\*\*:?) *$")


def says_it_works(words: str) -> bool:
    return bool(_GOOD.search(_simplified(words))) and not says_it_fails(words)


def says_it_fails(words: str) -> bool:
    return bool(_BAD.search(_simplified(words)))


def _simplified(words: str) -> str:
    """In lower case, and with "fine" for phrases such as "no error"."""
    return _NO_TROUBLE.sub(" fine ", words.lower())


def is_expected(label: str) -> bool:
    """Whether it introduces what the reporter wants to see, as "Expected output:" does."""
    return bool(_EXPECTED.search(label.lower())) and not _CONTRAST.search(label)


def is_actual(label: str) -> bool:
    """Whether it introduces what the reporter saw, as "This prints:" does."""
    return bool(_ACTUAL.search(label.lower())) and not is_expected(label)


def introduces_an_example(words: str) -> bool:
    """Whether they end inside a template's example, such as "(e.g., Ubuntu 16.04)"."""
    return re.search(r"\(e\.g\.[^()\n]*+\Z", words) is not None


def inside_its_quotes(quotation: str, words_before: str) -> str:
    """Up to the closing quote, if the words before it end in an opening one."""
    for opening, closing in _CLOSING_QUOTES.items():
        if words_before.endswith(opening):
            return quotation.partition(closing)[0]
    return quotation


def title(text: str) -> str:
    """The first line that is neither a link nor a fence."""
    for line in text.lstrip()[:600].split("\n"):
        if line and not line.startswith(("http", "```")):
            return line.lstrip("# ")
    return ""


def sentence_before(text: str, position: int) -> str:
    """The sentence or heading that introduces what is at this position. It is empty right after a fence."""
    above = text[max(0, position - 600) : position].split("\n")
    lines = [line for line in above if not _BLANK_OR_MARKUP.match(line)]
    if not lines or lines[-1].lstrip().startswith(("```", "~~~")):
        return ""
    return _SENTENCE_START.split(lines[-1].strip())[-1]


def sentence_after(text: str, position: int) -> str:
    """The sentence after this position. It is empty if it introduces something else."""
    line = text[position : position + 400].lstrip().partition("\n")[0].strip()
    sentence = _SENTENCE_END.split(line)[0]
    if sentence.startswith(("#", "`", "*")) or sentence.endswith((":", "：")):
        return ""
    return sentence


def is_under_expected(text: str, position: int) -> bool:
    """Whether the position is in a section such as "Expected behavior"."""
    return is_expected(heading_above(text, position))


def heading_above(text: str, position: int) -> str:
    headings = _HEADING.findall(text[max(0, position - 1500) : position])
    return headings[-1] if headings else ""
