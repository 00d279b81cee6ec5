"""The reducer under `shrink`."""

import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from reproof.commands.shrink.reducer import Reducer

WRAPPERS = ["{}", "if True:\n    {}", "for _ in range(2):\n    {}", "try:\n    {}\nfinally:\n    pass", "x = 1; {}"]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(WRAPPERS), st.booleans()), min_size=1, max_size=8))
def test_exactly_the_needed_calls_are_left(lines):
    needed = {f"mark{place}" for place, (_, is_needed) in enumerate(lines) if is_needed} | {"last"}
    text = "".join(form.format(f"seen.add('mark{place}')") + "\n" for place, (form, _) in enumerate(lines))

    def holds(candidate):
        seen = set()
        try:
            exec(candidate, {"seen": seen})
        except Exception:
            return False
        return needed <= seen

    reducer = Reducer(f"{text}seen.add('last')\n", holds)
    reducer.reduce_body()
    assert holds(reducer.source.text)
    assert [type(each) for each in ast.parse(reducer.source.text).body] == [ast.Expr] * len(needed)
