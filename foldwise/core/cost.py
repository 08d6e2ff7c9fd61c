"""What a job will take, estimated before any of it is done."""

from dataclasses import dataclass

from foldwise.spec.errors import InputError
from foldwise.spec.limits import JobLimits
from foldwise.spec.options import MethodName, Options

_DOUBLE, _JSON_NUMBER, _JSON_CODE = 8, 20, 4
_WORKING_BYTES = 300 * 2**20


@dataclass(frozen=True)
class Size:
    """The counts that memory and the result grow with."""

    rows: int
    width: int
    responses: int
    ncomp: int
    iterations: int
    subsets: int
    tests: int
    """Test predictions, over all subsets."""
    method: MethodName
    options: Options

    @property
    def result_bytes(self) -> int:
        models = self.responses if self.options.per_response else 1
        components = min(self.rows, self.width) if self.method == "mlr" else self.ncomp
        model = 2 * components * self.width + 4 * self.responses * self.width
        if self.method == "lwr":
            model += self.rows * (self.ncomp if self.options.lwr.algorithm == "globalpcr" else self.width)
        per_size = self.subsets + self.rows + (self.subsets + 3) * self.width * self.options.jackknife
        numbers = models * model + max(self.responses, 1) * (self.ncomp * per_size + 8 * self.rows)
        return numbers * _JSON_NUMBER + (self.iterations * self.rows + 3 * self.subsets) * _JSON_CODE

    @property
    def memory_bytes(self) -> int:
        data = 4 * self.rows * (self.width + self.responses)
        predictions = self.tests * (3 * self.responses * self.ncomp + 6)
        return _DOUBLE * (data + predictions) + 2 * self.result_bytes + _WORKING_BYTES


@dataclass(frozen=True)
class Cost:
    seconds: float
    """On one core, to within a factor of a few."""
    memory_bytes: int
    result_bytes: int


def check_size(size: Size, limits: JobLimits) -> None:
    jackknife = "turn jackknife off, or " if size.options.jackknife else ""
    fewer = f"{jackknife}use fewer subsets, iterations or components"
    fits = size.subsets * (1 + size.options.permutations)
    for name, field, what, value, remedy in (
        ("max_cells", "x", "cells in x", size.rows * size.width, "send fewer rows or variables"),
        ("max_subsets", "cvi", "subsets to fit", fits, "use fewer subsets, iterations or permutations"),
        ("max_result_bytes", "options" if jackknife else "cvi", "bytes of result", size.result_bytes, fewer),
        ("max_memory_bytes", "cvi", "bytes of memory", size.memory_bytes, fewer),
    ):
        if value > (limit := getattr(limits, name)):
            message = (
                f"The job comes to {value:,} {what}, above the limit of {limit:,} (FOLDWISE_{name.upper()}); {remedy}."
            )
            raise InputError("limit_exceeded", message, field=field, limit=limit)
