"""Writes the script for one plan: the failing call, what it needs, and the earlier calls that may matter."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reproof.commands.capture import earlier_calls
from reproof.commands.capture.inputs import Input, Inputs
from reproof.commands.capture.literals import Literals, Vocabulary
from reproof.commands.capture.material import Material
from reproof.commands.capture.plan import Origin, Part, Plan, Purpose, Script, Trait, Unusable
from reproof.commands.capture.privacy import CodeWords
from reproof.commands.capture.sheet import Line, Sheet
from reproof.protocol import recording as terms
from reproof.protocol.recording import Action, Term

_MOST_STEPS = 20_000  # terms tried for one script, as objects may refer to each other in many ways
_USUAL_NAMES = {
    *("x", "X", "y", "data", "inputs", "batch", "images", "tokens", "mask", "labels", "target", "targets"),
    *("model", "net", "optimizer", "criterion", "logits", "preds", "out", "output", "outputs", "hidden", "loss"),
}
_INPUT_NAMES = {terms.TableTerm: "table", terms.ImageTerm: "image", terms.TextsTerm: "texts"}
_REAL = """\
def real(name):
    return pickle.loads(({}(__file__).with_suffix(".values") / f"{{name}}.pickle").read_bytes())"""


def write(material: Material, plan: Plan) -> Script:
    """Raises `Unusable`. Which words may be shown depends on what the script imports, so it is written again."""
    vocabulary = Vocabulary(material.library_words, None, material.sizes, material.values is not None)
    usage = _Writer(material, plan, vocabulary, ()).script().usage
    imported = set(usage.project_names)
    copied = set(usage.copied)
    while True:
        words = CodeWords.of(material.project.code_behind(imported))
        names = words.names | CodeWords.of(map(material.definition_named, copied)).names
        reserved = material.names_for(copied)
        script = _Writer(material, plan, replace(vocabulary, project=replace(words, names=names)), reserved).script()
        if imported <= set(script.usage.project_names) and copied == set(script.usage.copied):
            return script
        if not copied >= set(script.usage.copied):
            raise Unusable
        imported &= set(script.usage.project_names)
        copied = set(script.usage.copied)


def without_doubts(material: Material, script: Script) -> Script:
    """For a script that never failed, so that nothing shows which of its real words and numbers the bug needs."""
    words = script.plan.hidden_words | set(script.usage.doubtful_words)
    numbers = script.plan.rounded_settings | set(script.usage.exact_settings)
    hidden = script.plan.hidden_numbers | set(script.usage.doubtful_numbers)
    plan = replace(script.plan, hidden_words=words, hidden_numbers=hidden, rounded_settings=numbers)
    earlier = frozenset(index for index, purpose in script.usage.earlier.items() if purpose is Purpose.SET_UP)
    return write(material, replace(plan, earlier=earlier, traits=frozenset(), masks_text=False))


class _Writer:
    def __init__(self, material: Material, plan: Plan, vocabulary: Vocabulary, reserved: Sequence[str]) -> None:
        self._material = material
        self._recording = material.recording
        self._plan = plan
        self._sheet = Sheet(names=dict.fromkeys(reserved, "a global of the script"))
        self._usage = self._sheet.usage
        self._literals = Literals(plan, self._usage, vocabulary)
        self._inputs = Inputs(plan, self._usage, self._sheet.imported)
        self._needs: list[Line] = []  # of the line that is being written
        self._unfinished: set[int] = set()
        self._is_building = False  # the line makes an object
        self._steps = 0

    def script(self) -> Script:
        call = self._plan.call.action
        is_a_class = isinstance(call.term, terms.CallTerm) and self._material.names_a_class(call.term.callee)
        failing = self._line(call, Origin(Part.FAILING_CALL), "{}", is_building=is_a_class)
        self._add_earlier_calls(failing)
        last = failing
        if self._plan.repeats > 1:
            last = replace(failing, code=f"for _ in range({self._plan.repeats}):\n    {failing.code}")
        self._sheet.lines.append(last)
        opening = []
        if self._usage.real:
            self._sheet.imported("pickle")
            opening.append(_REAL.format(self._sheet.imported("pathlib", "Path")))
        folders = self._material.project.search_folders(module for module, _ in self._usage.project_names)
        text, origins = self._sheet.text(folders, opening)
        return Script(self._plan, text, origins, failing.code, self._usage)

    def _add_earlier_calls(self, failing: Line) -> None:
        variables = set(self._sheet.made)
        codes: dict[str, Line] = {}
        for index, action, purpose in earlier_calls.that_may_matter(self._material, self._plan, variables):
            origin = Origin(Part.EARLIER_CALL, index)
            made = [line.action for line in (failing, *self._sheet.lines) if line.action]
            if origin in self._plan.failed or earlier_calls.is_covered(action, made):
                continue
            with contextlib.suppress(Unusable), self._all_or_nothing():
                line = self._line(action, origin, "{}", is_building=purpose is not Purpose.STATE)
                if twin := codes.get(line.code):  # of two equal calls, the later one decides
                    self._sheet.lines.remove(twin)
                    del self._usage.earlier[twin.origin.subject]
                codes[line.code] = line
                self._sheet.lines.append(line)
                self._usage.earlier[index] = purpose

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = self._sheet.copy()
        needs = len(self._needs)
        try:
            yield
        except Unusable:
            self._sheet.go_back_to(before)
            del self._needs[needs:]
            raise

    @contextlib.contextmanager
    def _own_line(self, is_building: bool) -> Iterator[list[Line]]:
        outer = self._needs, self._is_building
        self._needs = []
        self._is_building = is_building
        try:
            yield self._needs
        finally:
            self._needs, self._is_building = outer

    def _line(self, action: Action, origin: Origin, template: str, is_building: bool) -> Line:
        with self._own_line(is_building) as needs:
            code = template.format(self._statement(action.term) if template == "{}" else self._code(action.term))
            contexts = []
            for term in action.contexts:
                context = Origin(Part.CONTEXT, term)
                with contextlib.suppress(Unusable), self._all_or_nothing():
                    if context not in self._plan.failed:
                        contexts.append((self._code(term), context))
                        self._usage.contexts.append(term)
        return Line(code, origin, tuple(needs), action, tuple(contexts))

    def _statement(self, term: Term) -> str:
        if not earlier_calls.is_assignment(term):
            return self._code(term)
        owner, name, value = term.arguments
        return f"{self._code(owner)}.{self._literals.name(name.start)} = {self._code(value)}"

    def _code(self, term: Term, wish: str = "") -> str:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Unusable
        match term:
            case terms.ConstantTerm():
                return self._literals.number(term.value, self._is_building, term in self._material.example_numbers)
            case terms.StringTerm():
                return self._literals.string(term)
            case terms.SourceTerm():
                if term.module:
                    self._sheet.imported(term.module)
                return term.source
            case terms.GlobalTerm():
                self._check_import(term)
                return self._sheet.imported(*term)
            case terms.FormulaTerm():
                return self._formula(term)
            case terms.BatchTerm():
                return self._batch(term)
            case terms.MemberTerm():
                return f"({self._code(term.owner)}).{self._literals.name(term.name)}"
            case terms.CallTerm():
                return self._call(term)
            case terms.VariableTerm() | terms.ArrayTerm() | terms.TextsTerm() | terms.TableTerm() | terms.ImageTerm():
                return self._name_of(term, wish)
        raise Unusable

    def _check_import(self, term: terms.GlobalTerm) -> None:
        if Origin(Part.IMPORT, term.module) in self._plan.failed or not self._material.may_import(term):
            raise Unusable

    def _formula(self, term: terms.FormulaTerm) -> str:
        codes = []
        wish = ""
        for part in term.parts:
            codes.append(self._code(part, wish))
            wish = part.start if isinstance(part, terms.StringTerm) else ""  # a dict's key names its value
        return term.template.format(*codes)

    def _batch(self, term: terms.BatchTerm) -> str:
        places = [place for place in range(len(term.items)) if (term.key, place) not in self._plan.dropped_items]
        if not places:  # an empty batch fails for reasons of its own
            raise Unusable
        self._usage.items += [(term.key, place) for place in places]
        return "[" + ", ".join(self._code(term.items[place]) for place in places) + "]"

    def _call(self, term: terms.CallTerm) -> str:
        callee = self._code(term.callee)
        keywords = term.keywords
        if isinstance(term.callee, terms.GlobalTerm) and term.callee.name in ("Namespace", "SimpleNamespace"):
            keywords = tuple(keyword for keyword in keywords if self._literals.is_in_the_project(keyword[0]))
        codes = [self._code(argument) for argument in term.arguments]
        for name, value in keywords:
            start = name if name == "**" else f"{self._literals.name(name)}="
            codes.append(start + self._code(value, name))
        return f"{callee}({', '.join(codes)})"

    def _name_of(self, term: Any, wish: str) -> str:
        if term.key not in self._sheet.made:
            if isinstance(term, terms.VariableTerm):
                self._make_variable(term.key)
            else:
                self._make_input(term, wish)
        name, line = self._sheet.made[term.key]
        if line:
            self._needs.append(line)
        return name

    def _make_variable(self, key: int) -> None:
        variable = self._recording.variables[key]
        if key in self._unfinished:
            raise Unusable
        self._unfinished.add(key)
        try:
            for index, way in enumerate(variable.ways):
                origin = Origin(Part.VARIABLE, (key, index))
                is_left_out = variable.is_derived and index == 0 and not self._plan.derives
                if origin in self._plan.failed or is_left_out:
                    continue
                with contextlib.suppress(Unusable), self._all_or_nothing():
                    self._sheet.made[key] = self._variable(key, way, origin)
                    return
        finally:
            self._unfinished.remove(key)
        raise Unusable

    def _variable(self, key: int, way: Action, origin: Origin) -> tuple[str, Line | None]:
        variable = self._recording.variables[key]
        if isinstance(way.term, terms.GlobalTerm):
            return self._code(way.term), None
        if isinstance(way.term, (terms.VariableTerm, *terms.DATA_TERMS)):
            self._name_of(way.term, variable.label)
            return self._sheet.made[way.term.key]
        if isinstance(way.term, terms.DefinitionTerm):
            return self._definition(key, way.term, origin)
        line = self._line(way, origin, "({})", is_building=not variable.is_derived)
        if variable.is_derived:
            name = self._new_name(key, variable.label, "result")
        else:
            is_public = variable.label.isidentifier() and self._literals.is_in_code(variable.label)
            name = self._new_name(key, "", _snake_case(variable.label) if is_public else "value")
        line = replace(line, code=f"{name} = {line.code}")
        self._sheet.lines.append(line)
        return name, line

    def _definition(self, key: int, term: terms.DefinitionTerm, origin: Origin) -> tuple[str, Line]:
        if not self._material.shows_project:
            raise Unusable
        node = self._material.definition_named(term.name)
        self._sheet.made[key] = term.name, None  # for those that it needs and that need it
        with self._own_line(is_building=True) as needs:
            codes = [self._global(name, value) for name, value in term.needs]
            codes.append(self._literals.definition(node))
        self._usage.copied.append(term.name)
        line = Line("\n".join(filter(None, codes)), origin, tuple(needs), Action(term, time=1))
        self._sheet.lines.append(line)
        return term.name, line

    def _global(self, name: str, value: Term) -> str:
        """The statement that gives a copied definition one of its global names."""
        if isinstance(value, terms.GlobalTerm) and "." not in value.name:
            self._check_import(value)
            self._sheet.import_as(value, name)
            return ""
        code = self._code(value)
        return "" if code == name else f"{name} = {code}"

    def _make_input(self, term: Any, wish: str) -> None:
        with self._own_line(is_building=False) as needs:
            made = self._input(term)
        name = self._new_name(term.key, wish, _INPUT_NAMES.get(type(term), "x"))
        code = "\n".join([f"{name} = {made.expression}", *(change.format(name) for change in made.changes)])
        self._sheet.made[term.key] = name, Line(code, Origin(Part.INPUT), tuple(needs))

    def _new_name(self, key: int, wish: str, otherwise: str) -> str:
        """The program's own name for it may tell what the data is, so it is held to the rule for words."""
        for name in (self._recording.names.get(key, ""), wish):
            if name.isidentifier() and (name in _USUAL_NAMES or self._literals.is_in_the_project(name)):
                return self._sheet.new_name(name, str(key))
        return self._sheet.new_name(otherwise, str(key))

    def _input(self, term: Any) -> Input:
        values = self._material.values
        if values and (values / f"{term.key}.pickle").exists():
            self._usage.real[str(term.key)] = None
            self._usage.forms.append("a real value")
            source = f'real("{term.key}")'
            return self._inputs.real(term, source) if isinstance(term, terms.ArrayTerm) else Input(source)
        if isinstance(term, terms.ArrayTerm):
            return self._inputs.array(term)
        if isinstance(term, terms.ImageTerm):
            return self._inputs.image(term)
        if isinstance(term, terms.TextsTerm):
            known = [text for text in term.distinct if text and self._literals.is_in_the_project(text)]
            return self._inputs.texts(term, self._material.has_unseen_text(term), known[:8])
        return self._table(term)

    def _table(self, term: terms.TableTerm) -> Input:
        pandas = self._sheet.imported("pandas")
        (rows,) = self._inputs.shape_for((term.rows,))
        self._usage.forms.append("a column" if term.is_series else "a table")
        entries = []
        for name, values, dtype in term.columns:
            if term.is_series or name not in self._plan.dropped_columns:
                entries.append(self._column(name, values, dtype, term.is_series))
        made = Input(entries[0] if term.is_series else f"{pandas}.DataFrame({{{', '.join(entries)}}})")
        if self._inputs.has(term.key, Trait.INDEX, term.odd_index):
            index = f"[0] * {rows}" if term.odd_index == "repeated" else f"range({rows}, {2 * rows})"
            made.changes.append(f"{{0}}.index = {index}")
        return made

    def _column(self, name: Term, values: Term, dtype: str, is_alone: bool) -> str:
        text = name.start if isinstance(name, terms.StringTerm) else ""
        is_named = bool(text) and self._literals.is_in_the_project(text)
        code = self._code(values, text)
        options = f", dtype={dtype!r}" if re.fullmatch(r"\w+(\[\w+(, UTC)?\])?", dtype) else ""
        label = self._literals.string(name, "column") if text and (is_named or not is_alone) else None
        if is_alone:
            return f"pd.Series({code}{options}, name={label})" if label else f"pd.Series({code}{options})"
        self._usage.columns[name] = is_named
        column = f"pd.Series({code}{options})" if options else code
        return f"{label or self._code(name)}: {column}"


def _snake_case(class_name: str) -> str:
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", class_name).lower().strip("_")
    return words if words.isidentifier() else "value"
