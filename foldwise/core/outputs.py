"""A finished job. Each field of the result document is the attribute of the same name, worked out when it is read."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from foldwise.core.arrays import AnyArray, Floats, Ints
from foldwise.core.cautions import run_warnings
from foldwise.core.decisions.classes import Classification, are_exclusive
from foldwise.core.decisions.curve import Curve
from foldwise.core.decisions.diagnostics import diagnostics
from foldwise.core.decisions.distances import Distances
from foldwise.core.decisions.jackknife import jackknife
from foldwise.core.decisions.permutation import Reruns, permutation_test
from foldwise.core.decisions.selection import Choice, selection_warnings
from foldwise.core.decisions.statistics import statistics
from foldwise.core.fit import Fit
from foldwise.core.model import Model
from foldwise.core.names import named
from foldwise.core.part import Part
from foldwise.core.problem import Problem
from foldwise.core.summary import summary_table
from foldwise.spec.splits import UNUSED


def join(arrays: Iterable[AnyArray | None], axis: int = 0) -> AnyArray | None:
    """The parts' arrays side by side along their y axis; None if they have none."""
    present = [array for array in arrays if array is not None]
    return None if not present else present[0] if len(present) == 1 else np.concatenate(present, axis)


@dataclass(frozen=True)
class Outputs:
    problem: Problem
    parts: tuple[Part, ...]
    reruns: tuple[Reruns, ...]
    """With `permutations`, one for each part."""
    seconds: float
    source: dict[str, Any] | None
    """How a file was read, with the reader's own `warnings`."""
    plot = None

    @property
    def method(self) -> str:
        return self.parts[0].task.method

    @property
    def ncomp(self) -> int:
        return self.parts[0].task.ncomp

    @property
    def press(self) -> Floats | None:
        return join(part.validation.press.swapaxes(0, 1).reshape(-1, self.ncomp) for part in self.parts)

    @property
    def cumpress(self) -> Floats | None:
        return join(part.cumpress for part in self.parts)

    @property
    def rmsecv(self) -> Floats:
        return np.concatenate([part.rmsecv for part in self.parts])

    @property
    def rmsec(self) -> Floats | None:
        return join(part.rmsec for part in self.parts)

    @property
    def cvpred(self) -> Floats | None:
        return join((part.cvpred for part in self.parts), axis=1)

    @property
    def misclassed(self) -> Floats | None:
        return join(part.misclassed for part in self.parts)

    @property
    def classerrcv(self) -> Floats | None:
        return None if (rates := self.misclassed) is None else rates.mean(axis=1)

    @cached_property
    def reg(self) -> Floats | None:
        reg = join((part.reg for part in self.parts), axis=1)
        return None if reg is None else reg.reshape(-1, *reg.shape[2:])

    @property
    def cvi(self) -> Ints:
        return self.problem.codes

    @property
    def subsets(self) -> dict[str, Ints]:
        splits = self.parts[0].task.splits
        sizes = np.max([part.task.splits.sizes for part in self.parts], axis=0)
        return {"iteration": splits.iteration, "code": splits.code, "size": sizes}

    @cached_property
    def _choices(self) -> list[Choice]:
        return [Choice(Curve(part)) for part in self.parts]

    @property
    def _suggested(self) -> list[int]:
        return [choice.suggested for choice in self._choices]

    @cached_property
    def _distances(self) -> list[Distances]:
        return [Distances(part) for part in self.parts]

    @cached_property
    def _fits(self) -> list[Fit]:
        return [Fit.from_calibration(distances) for distances in self._distances]

    @cached_property
    def _diagnostics(self) -> list[dict[str, Any]]:
        return list(map(diagnostics, self._distances, map(Fit.at_size, self._fits, self._suggested)))

    @cached_property
    def _exclusive(self) -> bool:
        """Whether y is classes, and puts each row in just one."""
        values = self.problem.responses.values
        return self.classes is not None and are_exclusive(values[self.problem.codes[0] != UNUSED])

    @cached_property
    def _classification(self) -> Classification | None:
        rows = self.parts[0].task.splits.used
        if self.classes is None or not all(np.array_equal(part.task.splits.used, rows) for part in self.parts):
            return None
        return Classification(self.parts, self._suggested, self._exclusive)

    @property
    def statistics(self) -> dict[str, Any] | None:
        if self.y is None:
            return None
        each = [statistics(choice.curve) for choice in self._choices]
        joined = {name: join(figures[name] for figures in each) for name in each[0]}
        return {**joined, "accuracy": self._classification and self._classification.accuracy}

    @property
    def selection(self) -> dict[str, Any]:
        rules = ("minimum", "one_sigma", "randomization")
        return {
            **{rule: join(getattr(choice, rule) for choice in self._choices) for rule in rules},
            "suggested": max(self._suggested),
            "per_response": self._suggested if self.problem.request.options.per_response else None,
        }

    @property
    def jackknife(self) -> dict[str, AnyArray] | None:
        return jackknife(self.parts)

    @property
    def diagnostics(self) -> dict[str, Any] | None:
        return self._diagnostics[0] if len(self.parts) == 1 else None

    @property
    def diagnostics_per_response(self) -> list[dict[str, Any]] | None:
        return self._diagnostics if len(self.parts) > 1 else None

    @property
    def cvclass(self) -> list[Any] | None:
        return self._classification.row_classes(self.classes or []) if self._classification else None

    @property
    def confusion(self) -> Ints | None:
        return self._classification.confusion if self._classification else None

    @property
    def permutation(self) -> dict[str, Any] | None:
        return permutation_test(self._choices, self.reruns) if self.reruns else None

    @property
    def y(self) -> Floats | None:
        return self.problem.responses.values if self.problem.responses.values.size else None

    @property
    def samples(self) -> list[Any] | None:
        return self.problem.request.samples

    @property
    def variables(self) -> list[Any] | None:
        return self.problem.request.variables

    @property
    def responses(self) -> list[Any] | None:
        return self.problem.responses.names

    @property
    def classes(self) -> list[Any] | None:
        return self.problem.responses.classes

    @property
    def reading(self) -> dict[str, Any] | None:
        return self.source and {name: value for name, value in self.source.items() if name != "warnings"}

    @property
    def model(self) -> dict[str, Any]:
        detail = {"rmsecv": self.rmsecv, "rmsec": self.rmsec}
        if given := self.problem.request.model:
            return {**given.model_dump(mode="json"), "detail": detail}
        return Model.from_job(self.problem, self._fits, self._exclusive, detail).document()

    @property
    def summary(self) -> str | None:
        if not self.problem.request.options.display:
            return None
        columns = {"RMSECV": self.rmsecv, "RMSEC": self.rmsec, "Class error": self.classerrcv}
        return summary_table(self.method, len(self.parts[0].task.splits), self.responses, columns, self._suggested)

    @property
    def warnings(self) -> list[dict[str, str]]:
        notices = list(self.problem.warnings)
        for column, part in enumerate(self.parts):
            subject = f"For y {named('column', column, self.responses)}: " if len(self.parts) > 1 else ""
            notices += run_warnings(part.task, part.validation, subject)
        notices += selection_warnings(self._choices, self.responses)
        return [*(self.source or {}).get("warnings", []), *(notice.model_dump() for notice in notices)]

    @property
    def provenance(self) -> dict[str, Any]:
        problem = self.problem
        unused = {"splits"} if problem.scheme and problem.scheme.method == "loo" else set()
        return {
            "data_sha256": problem.data_sha256,
            "options": problem.request.options.model_dump(mode="json"),
            "cvi": problem.scheme and problem.scheme.model_dump(mode="json", exclude=unused),
            "groups": int(problem.groups.max()) + 1 if problem.request.groups else None,
            "model_given": problem.request.model is not None,
            "versions": _versions(),
            "seconds": self.seconds,
        }


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in ("foldwise", "numpy", "scipy")}}
