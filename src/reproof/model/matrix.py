"""What `reproof.matrix` takes and gives."""

from reproof.commands.matrix.results import Cell, Interrupted, Matrix, Row, Workload
from reproof.search.probe import Gap
from reproof.verdict.judge import JUDGED

__all__ = ["JUDGED", "Cell", "Gap", "Interrupted", "Matrix", "Row", "Workload"]
