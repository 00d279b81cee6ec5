"""The one redaction: `Secrets.of(experiment).hide(text)` gives text that other people may read."""

import enum
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from reproof.protocol.ways import way_in
from reproof.repro.before import texts_run_before
from reproof.repro.overrides import Overrides
from reproof.repro.redaction.names import is_ordinary_setting, names_a_secret, variable_for
from reproof.repro.redaction.nearby import settings_near
from reproof.repro.redaction.randomness import is_plain
from reproof.repro.redaction.shapes import UNNAMED, URL, Spot, merged, replace_spots, spots_in
from reproof.repro.redaction.spellings import Spellings
from reproof.repro.values import Repro

if TYPE_CHECKING:
    from reproof.repro.experiment import Experiment

_SHORTEST_ARGUMENT = 12  # characters from which an argument that looks random counts as a token


class Piece(NamedTuple):
    text: str
    is_name: bool = False  # the text is the name of a variable that stands for a secret


class Secrets:
    """The values that must not be shown, each with the name of an environment variable that stands for it.

    They are collected from all that goes into a run, since a message may quote any of it without a telling name.
    """

    def __init__(self, overrides: Overrides | None = None, repro: Repro | None = None) -> None:
        self._names: dict[str, str] = {}  # by value
        self._spellings = Spellings()
        self._hidden: dict[str, str] = {}  # a matrix repeats the same texts in many cells
        overrides = overrides or Overrides()
        self._collect_from_environment(overrides.pass_env)
        self._collect_from_arguments(overrides.arguments)
        self.collect_from(*overrides.requirements, *overrides.before_with, overrides.build_command or "")
        if repro:
            self._collect_from_repro(repro, overrides)
        for signature in filter(None, [overrides.signature, *(repro.signatures if repro else ())]):
            self._collect_from_ways(signature.references)

    @classmethod
    def of(cls, experiment: "Experiment") -> Self:
        return cls(experiment.overrides, experiment.repro)

    @property
    def values(self) -> dict[str, str]:
        """Each secret, by its name."""
        return {name: value for value, name in self._names.items()}

    def hide(self, text: str) -> str:
        """The text with `$NAME` in the place of each secret."""
        if text not in self._hidden:
            self._hidden[text] = replace_spots(text, self.spots_in(text))
        return self._hidden[text]

    def hide_in(self, document: Any, keep: Collection[str] = ()) -> Any:
        """The same for each string in data for JSON. Keys, paths, enums and the values of the keys in `keep` stay."""
        if isinstance(document, Mapping):
            return {key: value if key in keep else self.hide_in(value, keep) for key, value in document.items()}
        if isinstance(document, list | tuple):
            return [self.hide_in(item, keep) for item in document]
        if isinstance(document, str) and not isinstance(document, enum.Enum):
            return self.hide(document)
        return document

    def spots_in(self, text: str) -> list[Spot]:
        return merged([*self._spellings.spots_in(text), *spots_in(text)])

    def split(self, value: str) -> list[Piece]:
        """An argument or a literal as text and variables. With `values` put in, the pieces give it back exactly."""
        spots = [Spot(0, len(value))] if value in self._names else self.spots_in(value)
        pieces = []
        position = 0
        for spot in spots:
            if spot.start > position:
                pieces.append(Piece(value[position : spot.start]))
            pieces.append(Piece(self._add(value[spot.start : spot.end], spot.name), is_name=True))
            position = spot.end
        if value[position:] or not pieces:
            pieces.append(Piece(value[position:]))
        return pieces

    def collect_from(self, *texts: str) -> None:
        """Remember the secrets that these texts give away, to know them elsewhere too."""
        for text in texts:
            self._add_spots(text, spots_in(text))

    def collect_from_index(self, addresses: str) -> None:
        """Some indexes have a token as a segment of their path, and it need not look like one."""
        self.collect_from(addresses)
        for url in re.finditer(URL, addresses):
            if url[1] == "file://":
                continue
            for segment in re.findall(r"(?<=/)[\w-]{8,}(?=/|$)", url[2]):
                if not is_plain(segment):
                    self._add(segment, "INDEX_TOKEN")

    def _add(self, value: str, name: str) -> str:
        if value not in self._names:
            taken = set(self._names.values())
            candidates = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
            self._names[value] = next(candidate for candidate in candidates if candidate not in taken)
            self._spellings.add(value, self._names[value])
            self._hidden.clear()
        return self._names[value]

    def _add_spots(self, text: str, spots: list[Spot]) -> None:
        for spot in merged(spots):
            value = text[spot.start : spot.end]
            self._add(value, spot.name)
            if spot.name == "URL_LOGIN" and (password := value.partition(":")[2]):
                self._add(password, "URL_PASSWORD")

    def _collect_from_environment(self, passed: Iterable[str]) -> None:
        for name in passed:
            value = os.environ.get(name, "")
            if not is_ordinary_setting(name, value):
                self._add(value, name)
            self.collect_from(value)
        # The shell may have put one of the others into an argument, and an index's address comes back in errors.
        for name, value in os.environ.items():
            if "://" in value:
                self.collect_from(value)
                if re.search("INDEX|FIND_LINKS", name.upper()):
                    self.collect_from_index(value)
            elif len(value) >= 8 and names_a_secret(name, value) and not is_plain(value):
                self._add(value, name)

    def _collect_from_arguments(self, arguments: Sequence[str]) -> None:
        for name, value in _named_arguments(arguments):
            is_login = re.fullmatch("-u|--user|--login", name) and ":" in value
            if is_login or names_a_secret(name, value):
                self._add(value, "LOGIN" if is_login else variable_for(name))
        for argument in arguments:
            self._add_spots(argument, spots_in(argument, _SHORTEST_ARGUMENT))

    def _collect_from_ways(self, references: Iterable[str]) -> None:
        for way in filter(None, map(way_in, references)):
            self._collect_from_arguments([*way.arguments, f"{way.variable}={way.value}"])

    def _collect_from_repro(self, repro: Repro, overrides: Overrides) -> None:
        arguments = list(overrides.arguments)
        for setup in repro.setups.values():
            for name, value in setup.variables:
                if names_a_secret(name, value):
                    self._add(value, name)
                spots = spots_in(value, _SHORTEST_ARGUMENT)
                is_whole = Spot(0, len(value), UNNAMED) in spots
                self._add_spots(value, [Spot(0, len(value), name)] if is_whole else spots)
            self._collect_from_arguments(setup.args)
            arguments += setup.args
        self.collect_from(repro.source, *settings_near(repro, arguments), *texts_run_before(repro, overrides))


def _named_arguments(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The names and values of `--name value`, `--name=value` and `name=value`."""
    for argument, following in itertools.pairwise([*arguments, ""]):
        name, equals, value = argument.partition("=")
        if not re.fullmatch(r"[\w.+-]+", name):
            continue
        if equals:
            yield name, value
        elif name.startswith("-") or "." in name:
            yield name, following
