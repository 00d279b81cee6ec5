"""All that a script is written from, and the questions that can be answered once."""

import ast
import functools
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from reproof.commands.capture.packages import Packages
from reproof.commands.capture.plan import Unusable
from reproof.commands.capture.privacy import LibraryWords
from reproof.commands.capture.project import Project, tree_of
from reproof.protocol import recording as terms
from reproof.protocol.recording import Recording, Term, parts_of

_OF_DATA = ("torch", "paddle", "jax", "numpy", "pandas", "scipy", "PIL")  # what inputs are made with


@dataclass(frozen=True)
class Material:
    recording: Recording
    project: Project
    packages: Packages
    shows_project: bool  # a script may import or copy the user's code
    package: str | None  # the only one whose calls the repro is about
    values: Path | None  # the folder of real values, with --keep-values

    @functools.cached_property
    def library_words(self) -> LibraryWords:
        return LibraryWords(self.recording.library_files)

    @functools.cached_property
    def parts(self) -> list[Term]:
        recording = self.recording
        return list(parts_of((recording.calls, recording.earlier, tuple(recording.variables.values()))))

    @functools.cached_property
    def sizes(self) -> frozenset[int]:
        return frozenset(size for part in self.parts if isinstance(part, terms.ArrayTerm) for size in part.shape)

    @functools.cached_property
    def example_numbers(self) -> frozenset[Term]:
        """Those in lists of examples, and those of the failing calls' dicts, which may be one example."""
        holders: list[Term] = [part for part in self.parts if isinstance(part, terms.BatchTerm)]
        formulas = [part for part in parts_of(self.recording.calls) if isinstance(part, terms.FormulaTerm)]
        holders += [formula for formula in formulas if formula.template.startswith("{{{")]
        return frozenset(part for part in parts_of(tuple(holders)) if isinstance(part, terms.ConstantTerm))

    def names_for(self, copied: Collection[str]) -> list[str]:
        """The names that a script must give to these definitions of the user's, and to what they use."""
        definitions = [part for part in self.parts if isinstance(part, terms.DefinitionTerm) and part.name in copied]
        needed = [name for definition in definitions for name, _ in definition.needs]
        return [*(definition.name for definition in definitions), *needed]

    @functools.cached_property
    def _allowed_modules(self) -> set[str]:
        assert self.package
        related = self.packages.with_requirements([self.package])
        return {*_OF_DATA, *sys.stdlib_module_names, *self.packages.modules_of(related)}

    def may_import(self, term: terms.GlobalTerm) -> bool:
        if not all(part.isidentifier() for part in term.module.split(".")):
            return False
        if term.is_users:
            return self.shows_project and self.project.can_import(term.module)
        if self.package is None:
            return True
        is_private = any(part.startswith("_") for part in [*term.module.split("."), *term.name.split(".")])
        return not is_private and term.module.partition(".")[0] in self._allowed_modules

    def definition_named(self, name: str) -> ast.stmt:
        term = next(part for part in self.parts if isinstance(part, terms.DefinitionTerm) and part.name == name)
        nodes = [node for node in tree_of(Path(term.path)).body if getattr(node, "name", None) == name]
        if not nodes:  # the file has changed since
            raise Unusable
        return nodes[-1]

    def is_a_definition(self, term: Term) -> bool:
        if not isinstance(term, terms.VariableTerm):
            return False
        return any(isinstance(way.term, terms.DefinitionTerm) for way in self.recording.variables[term.key].ways)

    def names_a_class(self, term: Term) -> bool:
        if self.is_a_definition(term):
            return self.recording.variables[term.key].label[:1].isupper()
        return isinstance(term, terms.GlobalTerm) and term.name[:1].isupper()

    def owners_of(self, key: int) -> Iterator[int]:
        """The variable itself, the object that it was made as a part of, and so on."""
        for _ in self.recording.variables:
            yield key
            ways = self.recording.variables[key].ways
            first = ways[0].term if ways else None
            if not isinstance(first, terms.MemberTerm) or not isinstance(first.owner, terms.VariableTerm):
                return
            key = first.owner.key

    def has_unseen_text(self, texts: terms.TextsTerm) -> bool:
        """Whether it has a text that one of the earlier inputs lacked."""
        before = [part for part in self.parts if isinstance(part, terms.TextsTerm) and part.key < texts.key]
        alike = [
            part for part in before if part.distinct != texts.distinct and set(part.distinct) & set(texts.distinct)
        ]
        return any(not set(texts.distinct) <= set(part.distinct) for part in alike or before)
