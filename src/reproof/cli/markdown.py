"""The pieces of Markdown for an issue. Whatever comes from a repro, an index or a commit stays text."""

import re
from collections.abc import Iterable, Sequence

from reproof.cli.arguments import ScriptArgument, shell_line, signature_words
from reproof.cli.text import one_line, printable
from reproof.guest.kinds.signature import Signature

# GitHub's parser takes no more than 80 backticks for a span's edge, and counts no more than 255 in a fence.
_TOO_MANY_TICKS = re.compile("`{20}(?=`)")


def code(text: str) -> str:
    line = _with_short_runs_of_ticks(one_line(text))
    ticks = "`" * (_longest_run_of_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def fenced(text: str, language: str = "text") -> str:
    lines = _with_short_runs_of_ticks(printable(text.replace("\r\n", "\n")).rstrip("\n"))
    fence = "`" * max(3, _longest_run_of_ticks(lines) + 1)
    return f"{fence}{language}\n{lines}\n{fence}"


def folded(title: str, block: str) -> str:
    """A block that shows on a click. The title must be our own words."""
    return f"<details><summary>{title}</summary>\n\n{block}\n\n</details>"


def _with_short_runs_of_ticks(text: str) -> str:
    return _TOO_MANY_TICKS.sub("\\g<0>\u200b", text)


def _longest_run_of_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def prose(text: str) -> str:
    """Words of ours that may quote a repro."""
    escaped = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return re.sub(r"[@#](?=\w)", "\\g<0>\u200b", escaped)  # the invisible space keeps it from mentioning anyone


def sentence(text: str) -> str:
    """A name at the start, such as save.py, keeps its spelling."""
    starts_with_a_name = re.match(r"[^\s._/]*[._/]\w", text)
    return prose(text if starts_with_a_name else text[0].upper() + text[1:]) + "."


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = []
    for row in (headings, ["---"] * len(headings), *rows):
        cells = (cell.replace("|", "\\|") for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def learned_block(signature: Signature | None) -> str:
    return f"Learned signature: {code(shell_line(signature_words(signature)))}" if signature else ""


def command_block(command: Sequence[str]) -> str:
    block = fenced(shell_line(command), "sh")
    arguments = [word for word in command if isinstance(word, ScriptArgument)]
    variables = dict.fromkeys(name for argument in arguments for name in argument.variables)
    if not variables:
        return block
    return f"Secrets were taken out of this command. To run it, set {', '.join(map(code, variables))}.\n\n{block}"


def joined(blocks: Iterable[str]) -> str:
    """Empty blocks are left out."""
    return "\n\n".join(filter(None, blocks))
