"""Ranks the programs that a report's blocks make, best first. They are parsed, and never run."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reproof.commands.new.reports import names, prose
from reproof.commands.new.reports.blocks import LARGEST, Block, blocks_in
from reproof.commands.new.reports.mentions import Mention
from reproof.commands.new.reports.outputs import Shown, first_difference, shown_for
from reproof.commands.new.reports.steps import Step, parse, showing
from reproof.guest.values.printed import tokens_of

_MOST = 30  # blocks that are compared
_DISTINCT = 5  # tokens of a text that is unlikely to be printed by chance
_IDLE = "the report's code only defines things; put the call that fails in place of this line"
_TURN = re.compile(r"(?i)\b(?:but|however)\b|但")
_RAISES = re.compile(r"with (?:pytest\.raises|(?:self\.)?assert_?[rR]aises\w*)\((\w+).*\):$", re.MULTILINE)


@dataclass(frozen=True)
class Code:
    source: str = ""
    parses: bool = False
    imports: tuple[str, ...] = ()
    skip: str = ""  # why its passing would prove nothing
    undefined: tuple[str, ...] = ()
    opening: tuple[str, ...] = ()  # lines that are put before the reporter's
    shown: Shown | None = None  # its wrong output
    is_control: bool = False  # the report says that it works
    block: int = 0  # where its last block starts

    @property
    def has_star(self) -> bool:
        """Whether an import may define any name."""
        return any("import *" in each for each in (*self.opening, self.source))


def find_code(text: str, failure: Mention | None, package: str | None) -> tuple[list[Code], list[str]]:
    """`package` is the module whose names the code may take for granted."""
    found = blocks_in(text)
    blocks = [each for at, each in enumerate(found) if each.module and _is_code(each, found[:at], package)][:_MOST]
    broken = [each for each in found if each.steps and each.module is None]
    if not blocks and broken:
        why = f"is over {LARGEST // 1000} KB" if len(broken[0].source) >= LARGEST - 99 else "is not valid Python"
        return [Code(broken[0].source)], [f"the report's code {why}, so it is commented out: the repro is untestable"]
    if not blocks:
        return [Code()], ["found no code: the repro is untestable until you write it"]

    failing = {frame.source for each in (failure.family() if failure else ()) for frame in each.frames if frame.source}
    ranked: list[tuple[tuple[int, ...], list[Code]]] = []
    for at, block in enumerate(blocks):
        later = [each for each in blocks[at + 1 :] if not prose.is_expected(each.lead)]
        end = later[0].start if later else len(text)
        shown = shown_for(block, [each for each in found if block.start < each.start < end], text[:end])
        # The code that raised is the last before the exception, if it is not in the traceback itself.
        has_failure = bool(failure and _mentions(failure, text[block.start : end]))
        if failure and not (shown and shown.marked and shown.step is not None and has_failure):
            shown = None
        lead = next((each.lead for each in reversed(blocks[: at + 1]) if each.lead), "")
        if not (codes := list(_programs(block, blocks[:at], failure, shown, _is_control(lead, block, text)))):
            continue
        rank = (
            not _acts(block.module) or "version" in block.steps[-1].source,
            codes[0].is_control,
            bool(failure) and not any(line.strip() in failing for line in block.source.split("\n")),
            not (has_failure or shown),
            not (prose.fails(lead) or _TURN.search(lead) or (shown and shown.marked)),
            any(not names.usual_import(name, package) for name in codes[0].undefined) and not package,
            not codes[0].imports,
            -at if has_failure and block.is_session else at,
        )
        ranked.append((rank, codes))
    ranked.sort(key=lambda each: each[0])
    notes = []
    if left_out := len(blocks) + len(broken) - 1:
        controls = sum(codes[0].is_control for _, codes in ranked[1:])
        notes.append(
            f"the report has other blocks of code: {left_out}" + f", of which {controls} said to work" * bool(controls)
        )
    return list(dict.fromkeys(code for _, codes in ranked for code in codes)) or [Code()], notes


def _is_code(block: Block, earlier: Sequence[Block], package: str | None) -> bool:
    """A printed tensor([1.]) parses too."""
    assert block.module
    if block.is_session or imports_of(block.module):
        return True
    is_value = all(isinstance(node, ast.Expr) for node in block.module.body)
    follows = any(each.module for each in earlier) and (not block.lead or prose.is_actual(block.lead[-25:]))
    known = {name for each in earlier[-_MOST:] if each.module for name in _defined(each.module)}
    used = {node.id for node in ast.walk(block.module) if isinstance(node, ast.Name)}
    if is_value and follows and re.search(r"(?i)\b(?:output|results?)(?: is)?\W*$", block.lead):
        return False
    if is_value and (follows or prose.is_expected(block.lead)) and not (used - {"np", "torch"}) & known:
        return False
    missing = _undefined(block.module) - known
    is_usual = any(names.usual_import(name, package) for name in missing)
    return block.labelled or not missing or is_usual or (bool(package) and (block.is_fenced or not is_value))


def _is_control(lead: str, block: Block, text: str) -> bool:
    if prose.fails(lead):
        return False
    after = prose.trail(text, block.end)
    is_about_it = not re.search(
        r"(?i)\b(?:if|when|with|without|using|after|before|on|in|workaround|fix\w*)\b|\d\.\d", after
    )
    return prose.works(lead) or prose.is_expected(lead) or (is_about_it and prose.works(after))


def _mentions(failure: Mention, text: str) -> bool:
    return bool(failure.name) and failure.short_name in text and "".join(failure.message[:1])[:30] in text


def _programs(
    block: Block, earlier: Sequence[Block], failure: Mention | None, shown: Shown | None, is_control: bool
) -> Iterator[Code]:
    """The block after those that define its names, and then after all that came before it."""
    assert block.module
    needed: list[str] = []
    wanted = _undefined(block.module)
    for other in reversed(earlier):
        assert other.module
        if not wanted & (defined := _defined(other.module)) and not (wanted and "*" in defined):
            continue
        imports = ast.Module([each for each in other.module.body if isinstance(each, ast.Import | ast.ImportFrom)], [])
        if wanted & defined <= _defined(imports):
            needed.insert(0, ast.unparse(imports))
            wanted -= _defined(imports)
        else:
            needed.insert(0, _joined([each for each in other.steps if not each.raised]))
            wanted = (wanted - defined) | _undefined(other.module)
    everything = [_joined([each for each in other.steps if not each.raised]) for other in earlier]
    for before in [needed, everything][: 1 + (len(earlier) < 8)]:
        for body, text in _bodies(block, failure, shown):
            source = "\n\n".join([*before, body])
            if len(source) <= LARGEST and (module := parse(source)):
                defines = any(
                    isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) for each in module.body
                )
                idle, undefined = _IDLE * (defines and not _acts(module)), tuple(sorted(_undefined(module)))
                yield Code(source, True, imports_of(module), idle, undefined, (), text, is_control, block.start)


def _bodies(block: Block, failure: Mention | None, shown: Shown | None) -> Iterator[tuple[str, Shown | None]]:
    """A session ends at the statement that goes wrong, without those that raised something else."""
    steps = list(block.steps)
    raised = (at for at, each in enumerate(steps) if each.raised and failure and _mentions(failure, each.shown))
    stop = shown.step if shown and shown.step is not None else next(raised, len(steps) - 1)
    *steps, last = [each for each in steps[:stop] if not each.raised] + [steps[stop]]
    how = "repr({})" if block.is_session else "{}"
    steps = [
        replace(each, source=showing(each.source) or each.source) if each.shown and block.is_session else each
        for each in steps
    ]
    # A notebook draws its last value, which is where a lazy object does its work.
    frames = [frame.function for frame in failure.frames] if failure else []
    if drawn := next((each for each in frames if re.fullmatch(r"_repr_\w+_", each)), None):
        how = f"({{}}).{drawn}()"

    def ending(source: str | None) -> str:
        return _joined([*steps, Step(source or last.source)])

    if shown is None:
        body = ending(showing(last.source, how) if drawn or (block.is_session and last.shown) else None)
        # A test that holds the bug in place passes while the bug is there.
        yield (
            _RAISES.sub(
                lambda found: f"if True:  # {found[0]}" if failure and found[1] == failure.short_name else found[0],
                body,
            ),
            None,
        )
        return
    if shown.others:  # the report does not say which is wrong, so the bug is there while all are as it shows them
        parts = [_framed(each, how) if at in (*shown.others, stop) else each for at, each in enumerate(block.steps)]
        parts = [each for each in parts[: stop + 1] if not each.raised]
        yield (
            _joined(parts),
            Shown("\n".join(each.shown for each in parts if each.shown), step=stop, others=shown.others),
        )
    printing = shown.step is None and "print(" in _joined(steps)
    is_whole = shown.step is not None or (not printing and "\n" not in shown.wrong)
    if framed := showing(last.source, how, framed=True) if is_whole else None:
        yield ending(framed), replace(shown, wrong=f"[ {shown.wrong} ]", right=shown.right and f"[ {shown.right} ]")
    plain = ending(None if printing else showing(last.source, how))
    if not framed or len(tokens_of(shown.wrong)) >= _DISTINCT:
        yield plain, shown
    if "\n" in shown.wrong and (narrower := first_difference(shown)):
        yield plain, narrower


def _framed(step: Step, how: str) -> Step:
    source = showing(step.source, how, framed=True)
    return Step(source, f"[ {step.shown} ]") if source else step


def _joined(steps: Sequence[Step]) -> str:
    return "\n".join(each.source for each in steps).strip("\n").rstrip()


def _acts(module: ast.Module | None) -> bool:
    passive = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    statements = [node for node in (module.body if module else ()) if not isinstance(node, passive)]
    return not all(isinstance(getattr(node, "value", None), ast.Constant) for node in statements)


def with_opening(code: Code, lines: Sequence[str]) -> Code:
    """With these lines before it, as its imports and undefined names then are."""
    opening = tuple(dict.fromkeys([*code.opening, *lines]))
    module = parse("\n".join(opening)) or ast.Module([], [])
    undefined = tuple(name for name in code.undefined if name not in _defined(module))
    imports = tuple(dict.fromkeys([*code.imports, *imports_of(module)]))
    return replace(code, opening=opening, imports=imports, undefined=undefined)


def imports_of(module: ast.Module) -> tuple[str, ...]:
    dotted: list[str] = []
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            dotted += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            dotted.append(node.module)
    return tuple(dict.fromkeys(".".join(name.split(".")[: 1 + name.startswith("google.")]) for name in dotted))


def _defined(module: ast.Module) -> set[str]:
    """In any scope: enough to tell a program from a fragment."""
    names = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif name := getattr(node, "name", None) or getattr(node, "rest", None):
            names.add(name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
    return names


def _undefined(module: ast.Module) -> set[str]:
    defined = _defined(module) | {*vars(builtins), "__file__"}
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    return used - defined
