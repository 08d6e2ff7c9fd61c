"""One y column's share of a result, at the size that is suggested for it."""

from dataclasses import dataclass

from foldwise.core.arrays import Floats
from foldwise.core.names import response_names
from foldwise.core.result import Fields, Result
from foldwise.spec.text import printable


@dataclass(frozen=True)
class Response:
    result: Result
    column: int
    name: str
    size: int

    def at_size(self, table: Floats) -> float:
        """Its entry in an Ny × A table."""
        return float(table[self.column, self.size - 1])

    @property
    def measured(self) -> Floats:
        measured: Floats = self.result.y[:, self.column]
        return measured

    @property
    def predicted(self) -> Floats:
        predicted: Floats = self.result.cvpred[:, self.column, self.size - 1]
        return predicted

    @property
    def diagnostics(self) -> tuple[Fields, int]:
        """Those of its model, and its place among that model's y columns."""
        separate = self.result.diagnostics_per_response
        return (separate[self.column], 0) if separate else (self.result.diagnostics, self.column)

    @property
    def threshold(self) -> float | None:
        """That of the model on all rows, which the result lacks if the job was given a model."""
        if self.result.provenance.model_given:
            return None
        by_size = [row for fit in self.result.model.fits for row in fit.thresholds][self.column]
        return float(by_size[self.size - 1])

    @property
    def jackknife_row(self) -> int:
        return (self.size - 1) * len(self.result.rmsecv) + self.column


def responses_of(result: Result) -> list[Response]:
    count, selection = len(result.rmsecv), result.selection
    names = response_names(result.responses, result.method, count)
    sizes = [selection.suggested] * count if selection.per_response is None else selection.per_response
    return [Response(result, column, printable(names[column]), int(sizes[column])) for column in range(count)]
