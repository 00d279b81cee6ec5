"""For a NaN: asserts that what it has reached is finite."""

import ast

from reproof.commands.export.as_test.code import after_the_imports, checks_named, seeded
from reproof.commands.export.as_test.demands import Demand
from reproof.commands.export.as_test.watched_value import WatchedValue, scope_of, statement_at
from reproof.commands.output_file import body_of
from reproof.commands.source_text import SourceText, TextEdit, names_read_in
from reproof.errors import Untestable
from reproof.execution.result import RunResult
from reproof.protocol.obstacles import Obstacle
from reproof.protocol.sightings import NanSighting, NanSink

_IS_FINITE = 'assert _is_finite(_plain({})), "a value is not finite"'
_EVIDENCE = "AssertionError: a value is not finite"
_ALL_WEIGHTS = "_weights_among(locals())"


def with_finite_values(original: RunResult, sighting: NanSighting) -> tuple[str, Demand]:
    """The repro's code, and what its test asserts."""
    source = SourceText(body_of(original.repro))
    if sighting.sink is NanSink.OUTPUT:
        word = "nan" if sighting.is_nan else "inf(inity)?"
        assertion = f'assert not re.search(r"(?i)\\b{word}\\b", output), "a value is not finite"'
        return seeded(source.text), Demand(evidence=(_EVIDENCE,), on_output=(assertion,))
    statement = statement_at(sighting.line, original.repro, source)
    if sighting.sink is NanSink.LOSS:
        script = _checking_the_loss(statement, source)
    else:
        scope = scope_of(statement, source) if statement else source.tree
        expression = _ALL_WEIGHTS if sighting.sink is NanSink.WEIGHT else sighting.name
        script = WatchedValue(expression, source, scope, expression).script_ending_in(_IS_FINITE)
    script = after_the_imports(
        seeded(script), checks_named(names_read_in(ast.parse(script)) - names_read_in(source.tree))
    )
    return script, Demand(evidence=(_EVIDENCE,))


def _checking_the_loss(statement: ast.stmt | None, source: SourceText) -> str:
    """The assertion goes before each backward pass. A loss that is computed in that statement gets a name first."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(loss, "backward"), []) as call):
            pass
        case ast.Expr(ast.Call(ast.Attribute(_, "backward"), [loss, *_]) as call) if "loss" in ast.unparse(loss):
            pass
        case _:
            reason = (
                "a plain test can check only a loss whose `backward()` is a statement of the script; print the loss"
            )
            raise Untestable(reason, Obstacle.INCONCLUSIVE)
    start = source.start(call)
    separator = "; " if source.text[:start].rpartition("\n")[2].strip() else f"\n{source.indent_of(call)}"
    if isinstance(loss, ast.Name):
        return source.edited([TextEdit(start, start, _IS_FINITE.format(loss.id) + separator)])
    naming = f"checked_loss = ({source.of(loss)}){separator}{_IS_FINITE.format('checked_loss')}{separator}"
    rest = source.text[start : source.start(loss)] + "checked_loss"
    return source.edited([TextEdit(start, source.end(loss), naming + rest)])
