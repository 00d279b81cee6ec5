"""Writes the code that makes a synthetic array, list of texts or image."""

import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from reproof.commands.capture import privacy
from reproof.commands.capture.plan import Plan, Trait, Unusable, Usage
from reproof.protocol.recording import ArrayTerm, ImageTerm, Layout, TextsTerm

MADE_UP_CELL = r"item\d+|unseen|é文|(?:word )+\w*"
Oddity = tuple[tuple[int, ...], str]  # an index, and the value there

_FEW = 4  # values that are written out
_ORDERS = {Trait.CONSTANT, Trait.SORTED}
_MOST_ELEMENTS = 1 << 28
_LARGEST = {"float16": 65504.0, "bfloat16": 1e38, "float32": 1e38}
_SEEDS = {
    "torch": "torch.manual_seed(0)",
    "paddle": "paddle.seed(0)",
    "numpy": "np.random.seed(0)",
    "random": "random.seed(0)",
}


@dataclass
class Input:
    """In `changes`, `{0}` stands for the variable."""

    expression: str
    changes: list[str] = field(default_factory=list)

    def wrap(self, template: str) -> None:
        if self.changes:
            self.changes.append("{0} = " + template)
        else:
            self.expression = template.format(self.expression)


class Inputs:
    def __init__(self, plan: Plan, usage: Usage, need: Callable[[str], object]) -> None:
        """`need` imports a module."""
        self._plan = plan
        self._usage = usage
        self._need = need

    def has(self, key: int, trait: Trait, is_real: object, detail: object = None) -> bool:
        """Whether the script shows this trait, which the real input has if `is_real`."""
        if not is_real or trait not in self._plan.traits or (key, trait) in self._plan.without:
            return False
        self._usage.features.append((key, trait))
        self._usage.facts.append(trait.value if detail is None else f"{trait.value}: {detail}")
        return True

    def shape_for(self, real: tuple[int, ...], has_rows: bool = True) -> tuple[int, ...]:
        self._usage.rows += real[:1] if has_rows else ()
        self._usage.other_sizes += real[1:] if has_rows else real
        shape = tuple(self._plan.sizes.get(size, size) for size in real)
        if math.prod(shape) > _MOST_ELEMENTS:
            raise Unusable
        return shape

    def image(self, term: ImageTerm) -> Input:
        size = self.shape_for(term.shape, has_rows=False)
        self._usage.forms.append(f"an image in mode {term.mode}, of size {size}")
        return Input(f"{self._need('PIL.Image')}.new({term.mode!r}, {size})")

    def texts(self, term: TextsTerm, is_unseen: bool, known: list[str]) -> Input:
        (count,) = self.shape_for((term.length,))
        self._usage.forms.append(f"texts of shape ({count},)")
        numeric = [text for text in term.distinct if re.fullmatch(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", text)]
        are_numbers = 2 * len(numeric) > len(term.distinct)
        are_all_different = len(term.distinct) >= min(term.length, 100)
        kinds = min(2, len(term.distinct) or 1)
        number = "i" if are_all_different else f"i % {kinds}"
        cell = f"str({number})" if are_numbers else f'f"item{{{number}}}"'
        if self.has(term.key, Trait.KNOWN, known, ", ".join(known)):
            cell = f"{known!r}[i % {len(known)}]"
        is_odd = is_unseen or (are_numbers and len(numeric) < len(term.distinct))
        longest = privacy.rounded_up(term.longest)
        odd: list[str] = []
        oddities = [
            (Trait.UNSEEN, is_odd, '"unseen"'),
            (Trait.MISSING, term.has_missing, "None"),
            (Trait.EMPTY, any(not text.strip() for text in term.distinct), '""'),
            (Trait.LONGEST, longest > 20, f'"word " * {longest // 5 + 1}'),
            (Trait.FOREIGN, term.has_foreign, '"é文"'),
        ]
        for trait, is_real, value in oddities:
            if len(odd) < count and self.has(term.key, trait, is_real):
                odd.append(value)
        if count <= _FEW and cell.startswith("f"):
            usual = [f'"item{index if are_all_different else index % kinds}"' for index in range(count - len(odd))]
            return Input(f"[{', '.join([*usual, *reversed(odd)])}]")
        changes = [f"{{0}}[{-1 - index}] = {value}" for index, value in enumerate(odd)]
        return Input(f"[{cell} for i in range({count})]", changes)

    def array(self, term: ArrayTerm) -> Input:
        if term.library == "weights" or not re.fullmatch(r"[\w\[\]<>]+", term.dtype):
            raise Unusable
        shape = self.shape_for(term.shape)
        self._usage.forms.append(f"{term.library} {term.dtype} of shape {shape}")
        library = term.library if term.library in ("torch", "paddle", "list") else "numpy"
        oddities = self._oddities(term, shape) if math.prod(shape) else []
        is_tiny = 0 < math.prod(shape) <= _FEW and term.layout == Layout() and not self._plan.traits & _ORDERS
        if is_tiny and (oddities or "int" in term.dtype):
            made = Input(self._written_out(term, library, shape, oddities))
        else:
            made = self._generated(term, library, shape, oddities)
        self._convert(made, term)
        return made

    def _generated(self, term: ArrayTerm, library: str, shape: tuple[int, ...], oddities: list[Oddity]) -> Input:
        layout = term.layout
        stored = [1 if axis in layout.repeated else size for axis, size in enumerate(shape)]
        if layout.order:
            stored = [stored[axis] for axis in layout.order]
        if layout.cut:
            stored[layout.cut] += 1
        if layout.is_stepped:
            stored[-1] *= 2
        made = Input(self._values(term, library, tuple(stored)))
        if layout.is_stepped:
            made.wrap("{0}[..., ::2]")
        if layout.cut:
            made.wrap("{0}[" + ":, " * layout.cut + ":-1]")
        if layout.order:
            back = ", ".join(str(layout.order.index(axis)) for axis in range(len(shape)))
            made.wrap(f"{{0}}.{'permute' if library == 'torch' else 'transpose'}({back})")
        for index, value in oddities:
            made.changes.append(f"{{0}}[{', '.join(map(str, index)) or '...'}] = {value}")
        if layout.repeated:
            made.wrap(f"{{0}}.expand({shape})" if library == "torch" else f"np.broadcast_to({{0}}, {shape})")
        return made

    def real(self, term: ArrayTerm, source: str) -> Input:
        made = Input(source)
        if term.library == "paddle":
            made.wrap(f"{self._need('paddle')}.to_tensor({{0}})")
        self._track_gradients(made, term)
        return made

    def _convert(self, made: Input, term: ArrayTerm) -> None:
        if term.library == "jax":
            made.wrap(f"{self._need('jax.numpy')}.asarray({{0}}, dtype={term.dtype!r})")
        elif term.library.endswith(("_matrix", "_array")):
            made.wrap(f"{self._need('scipy.sparse')}.{term.library}({{0}})")
        self._track_gradients(made, term)

    def _track_gradients(self, made: Input, term: ArrayTerm) -> None:
        if not term.requires_grad:
            return
        if term.library == "torch":
            made.wrap("{0}.requires_grad_()")
        else:
            made.changes.append("{0}.stop_gradient = False")
        if not term.is_leaf:
            made.wrap("{0}.clone()")

    def _values(self, term: ArrayTerm, library: str, shape: tuple[int, ...]) -> str:
        contents = term.contents
        if library != "list":
            self._need(library)
        is_constant = contents.largest is not None and contents.smallest == contents.largest
        if is_constant and self.has(term.key, Trait.CONSTANT, math.prod(shape) > 1):
            value = self._extreme(term, Trait.LARGEST)
            return _whole_numbers(term, library, shape, value, value)
        if "float" in term.dtype or "complex" in term.dtype:
            is_positive = contents.smallest is not None and contents.smallest >= 0
            self._seed("random" if library == "list" else library)
            values = _real_numbers(term, library, shape, is_positive)
        else:
            low, high = self._range_of(term)
            if library in ("torch", "paddle") and low < high:
                self._seed(library)
            values = _whole_numbers(term, library, shape, low, high)
        if library in ("torch", "numpy") and self.has(term.key, Trait.SORTED, contents.is_sorted and term.shape[0] > 2):
            return f"{values}.sort().values" if library == "torch" else f"np.sort({values})"
        return values

    def _seed(self, library: str) -> None:
        self._need(library)
        self._usage.seeds.append(_SEEDS[library])

    def _range_of(self, term: ArrayTerm) -> tuple[float, float]:
        """Two values that are valid as nearly any label, index or length."""
        smallest = term.contents.smallest
        largest = term.contents.largest
        if smallest is None or largest is None:
            return 0, 1
        low = 1 if smallest >= 1 else 0
        if self.has(term.key, Trait.SPREAD, largest > low + 1):
            return low, self._extreme(term, Trait.LARGEST)
        return low, max(low, min(largest, low + 1))

    def _extreme(self, term: ArrayTerm, trait: Trait) -> float:
        real = term.contents.largest if trait is Trait.LARGEST else term.contents.smallest
        assert real is not None
        if isinstance(real, float):
            limit = _LARGEST.get(term.dtype, math.inf)
            return max(-limit, min(limit, privacy.magnitude_of(real)))
        shown = self._plan.extremes.get((term.key, trait), real)
        if abs(real) > privacy.SMALL:
            self._usage.extremes[term.key, trait] = shown
        return shown

    def _oddities(self, term: ArrayTerm, shape: tuple[int, ...]) -> list[Oddity]:
        contents = term.contents
        middle = tuple(size // 2 for size in shape)
        oddities: list[Oddity] = []
        if self.has(term.key, Trait.ZERO_ROW, contents.has_zero_row):
            oddities.append(((0,), "0.0" if "float" in term.dtype else "0"))
        if self.has(term.key, Trait.ZERO, contents.has_zero and "float" in term.dtype):
            oddities.append(((0,) * len(shape), "0.0"))
        extremes = [(Trait.SMALLEST, (contents.smallest or 0) < 0, middle)]
        extremes.append((Trait.LARGEST, (contents.largest or 0) > 1, (-1,) * len(shape)))
        for trait, is_real, index in extremes:
            if self.has(term.key, trait, is_real):
                value = self._extreme(term, trait)
                self._usage.facts[-1] += f": {value}"
                oddities.append((index, str(value)))
        if self.has(term.key, Trait.INFINITY, contents.has_infinity):
            oddities.append((middle, 'float("inf")'))
        if self.has(term.key, Trait.NAN, contents.has_nan):
            oddities.append(((0,) * len(shape), 'float("nan")'))
        return oddities

    def _written_out(self, term: ArrayTerm, library: str, shape: tuple[int, ...], oddities: list[Oddity]) -> str:
        """A few values, as in `torch.tensor([[0, 301]])`."""
        is_float = "float" in term.dtype
        low, high = self._range_of(term) if not is_float else (0, 0)
        cells = {}
        for count, index in enumerate(itertools.product(*map(range, shape))):
            cells[index] = str((count + 1) / 10 if is_float else low + count % (high - low + 1))
            for place, value in oddities:
                if all(own == wanted % size for own, wanted, size in zip(index, place, shape, strict=False)):
                    cells[index] = value

        def nested(start: tuple[int, ...]) -> str:
            if len(start) == len(shape):
                return cells[start]
            return "[" + ", ".join(nested((*start, position)) for position in range(shape[len(start)])) + "]"

        if library == "list":
            return nested(())
        self._need(library)
        if library == "torch":
            return f"torch.tensor({nested(())}{_torch_options(term, 'float32' if is_float else 'int64')})"
        if library == "paddle":
            return f"paddle.to_tensor({nested(())}){_cast(term, 'float32' if is_float else 'int64')}"
        return f"np.array({nested(())}){_cast(term, 'float64' if is_float else 'int64')}"


def _real_numbers(term: ArrayTerm, library: str, shape: tuple[int, ...], is_positive: bool) -> str:
    function = "rand" if is_positive else "randn"
    sizes = ", ".join(map(str, shape))
    if library == "list":
        return f"[random.random() for _ in range({sizes})]"
    if library == "torch":
        return f"torch.{function}({sizes or '()'}{_torch_options(term, 'float32')})"
    if library == "paddle":
        return f"paddle.{function}({list(shape)}){_cast(term, 'float32')}"
    values = f"np.random.{function}({sizes})" if shape else "np.array(0.5)"
    return values + _cast(term, "float64")


def _whole_numbers(term: ArrayTerm, library: str, shape: tuple[int, ...], low: float, high: float) -> str:
    if library == "list":
        if low == high:
            return f"[{low}] * {shape[0]}"
        return f"[{_cycle('i', low, high)} for i in range({shape[0]})]"
    if library == "torch":
        if low == high:
            return f"torch.full({shape}, {low}{_torch_options(term, '')})"
        return f"torch.randint({low}, {high + 1}, {shape}{_torch_options(term, 'int64')})"
    if library == "paddle":
        if low == high:
            return f"paddle.full({list(shape)}, {low}, {term.dtype!r})"
        return f"paddle.randint({low}, {high + 1}, {list(shape)}){_cast(term, 'int64')}"
    if low == high:
        return f"np.full({shape}, {low}){_cast(term, 'int64')}"
    values = f"({_cycle(f'np.arange({math.prod(shape)})', low, high)})"  # so that each class is there
    if len(shape) != 1:
        values += f".reshape({shape})"
    return values + _cast(term, "int64")


def _cycle(counter: str, low: float, high: float) -> str:
    cycle = f"{counter} % {high - low + 1}"
    return f"{cycle} + {low}" if low else cycle


def _torch_options(term: ArrayTerm, usual_dtype: str) -> str:
    options = "" if term.dtype == usual_dtype else f", dtype=torch.{term.dtype}"
    return options if term.device == "cpu" else f"{options}, device={term.device!r}"


def _cast(term: ArrayTerm, usual_dtype: str) -> str:
    return "" if term.dtype == usual_dtype or term.library == "jax" else f".astype({term.dtype!r})"
