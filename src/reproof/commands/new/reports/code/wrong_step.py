"""Tells which of a block's outputs is the wrong one.

A reporter often shows right outputs too, for contrast. With one of those in the signature, a release that only
changes the right output would count as fixed. So an output is taken only where the report singles it out.
"""

import ast
import re

from reproof.commands.new.reports import prose
from reproof.commands.new.reports.code.bindings import used_names
from reproof.commands.new.reports.code.blocks import CodeBlock
from reproof.commands.new.reports.code.parsing import parse
from reproof.commands.new.reports.code.steps import CodeStep

_THE_LAST_OUTPUT = re.compile(r"(?i)\b(?:last|final) (?:line|result|output|value|call|one)\b|最后")
_CLAUSE_BREAK = re.compile(r"[,;:]| but | while | whereas ")
_COMPARISON = re.compile(r"\b(?:unlike|than|compared|versus|vs|after|(?:inconsistent|agrees?) with|differs? from)\b.*")
_SHORTEST_NAME = 3  # characters. A shorter name is in a title by chance


def singled_out_step(block: CodeBlock, showing: list[int], text: str, has_an_expected_output: bool) -> int | None:
    """`showing` are the indexes of the steps that have an output. None where the report does not say."""
    for index in showing:
        if block.steps[index].is_called_wrong:
            return index
    if has_an_expected_output or _blames_the_last(prose.sentence_after(text, block.end)):
        return showing[-1]
    # Arithmetic on constants, such as `3 - 2`, shows nothing of a package.
    candidates = [index for index in showing if used_names(_tree_of(block.steps[index]))] or showing
    if len(candidates) == 1:
        return candidates[0]
    return _with_the_most({index: operations_in_the_title(block.steps[index], text) for index in candidates})


def operations_in_the_title(step: CodeStep, text: str) -> set[str]:
    """Those of the step's functions, attributes and keyword arguments that the report's title blames."""
    return _operations_in(_tree_of(step)) & _blaming_words(prose.title(text))


def _tree_of(step: CodeStep) -> ast.Module:
    return parse(step.source) or ast.Module([], [])


def _blames_the_last(sentence: str) -> bool:
    """As "The last line is wrong" and "The last one should be 4" do."""
    if not _THE_LAST_OUTPUT.search(sentence):
        return False
    return prose.says_it_fails(sentence) or bool(re.search(r"\bshould\b|应该|错", sentence))


def _blaming_words(title: str) -> set[str]:
    """Its words in lower case, without those about what works, or about what the bug is compared with."""
    words = set()
    for clause in _CLAUSE_BREAK.split(title.lower()):
        if not prose.says_it_works(clause):
            words.update(re.findall(r"\w+", _COMPARISON.sub("", clause)))
    return words


def _operations_in(module: ast.Module) -> set[str]:
    """In lower case."""
    operations = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Attribute):
            operations.add(node.attr)
        elif isinstance(node, ast.keyword) and node.arg:
            operations.add(node.arg)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            operations.add(node.func.id)
    return {name.lower() for name in operations if len(name) >= _SHORTEST_NAME and name != "print"}


def _with_the_most(title_words_by_step: dict[int, set[str]]) -> int | None:
    """The step that has all the title's words that any other has, and more.

    For the title "factor with extension drops a term", that is `factor(z, extension=[I])` and not `factor(z)`.
    """
    for index, words in title_words_by_step.items():
        others = (other_words for other, other_words in title_words_by_step.items() if other != index)
        if all(other_words < words for other_words in others):
            return index
    return None
