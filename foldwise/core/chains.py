"""Chains of preprocessing steps: checked against the variables, learned from calibration rows, and applied."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints, slices
from foldwise.core.names import named
from foldwise.core.scaling import POWERS, centre, gains
from foldwise.core.steps import FILTERS, ROW_WISE, SCATTER, UnusableRowError, correct_scatter, without_baseline
from foldwise.spec.errors import InputError
from foldwise.spec.steps import AnyStep, Detrend, Emsc, Savgol, Select


@dataclass(frozen=True)
class Stage:
    """A step at its place in a chain."""

    step: AnyStep
    columns: Ints
    """The submitted variables that are left after it."""
    picks: Ints | None = None
    """`select` only: which of its input's columns those are."""
    mean: Floats | None = None
    gain: Floats | None = None


@dataclass(frozen=True)
class Rows:
    """Rows on their way through a chain."""

    values: Floats
    numbers: Ints
    """Where each stands in the submission."""
    noise: float = 1.0
    """Rounding error relative to the values, in units of eps. It grows when a step removes most of the signal."""
    disposable: bool = False
    """Nothing else refers to the values, so they may be overwritten."""

    def take(self, rows: Ints) -> "Rows":
        """Those rows, without a copy if they are all the rows, in order."""
        same = len(rows) == len(self.numbers) and (rows == np.arange(len(rows))).all()
        return self if same else Rows(self.values[rows], self.numbers[rows], self.noise, disposable=True)


def submitted_rows(x: Floats, rows: Ints) -> Rows:
    return Rows(x, np.arange(len(x))).take(rows)


@dataclass(frozen=True)
class Chain:
    stages: tuple[Stage, ...]
    columns: Ints
    """The submitted variables that are left at the end."""
    samples: Sequence[Any] | None
    variables: Sequence[Any] | None

    @property
    def names(self) -> list[str]:
        return [stage.step.name for stage in self.stages]

    @property
    def is_linear(self) -> bool:
        return all(name in (*POWERS, *FILTERS, "select") for name in self.names)

    def split(self) -> tuple["Chain", "Chain", float | None]:
        """The head, which learns nothing; the middle; and the power of the closing scaling, or None if uncentred."""
        names = self.names
        start = next((i for i, name in enumerate(names) if name in (*POWERS, *SCATTER)), len(names))
        stop, power = len(names), None
        while stop > start and names[stop - 1] in POWERS and not (power and POWERS[names[stop - 1]]):
            stop, power = stop - 1, power or POWERS[names[stop - 1]]
        return replace(self, stages=self.stages[:start]), replace(self, stages=self.stages[start:stop]), power

    def learn(self, rows: Rows, calibrating: int, weights: Floats | None) -> tuple["Chain", Rows]:
        """Learn each step from the first `calibrating` rows, and apply it to all."""
        learned = []
        for stage in self.stages:
            name = stage.step.name
            if name in POWERS:
                before = _sampled_squares(rows.values)
                centred, mean, squares = centre(rows.values, calibrating, weights, rows.disposable)
                total = calibrating if weights is None else weights.sum()
                size = rounding_size(mean, squares / total, rows.noise)
                gain = gains(squares / total, size, calibrating, POWERS[name]) if POWERS[name] else None
                stage = replace(stage, mean=mean, gain=gain)
                noise = rows.noise * _shrinkage(before, centred)
                scaled = centred if gain is None else np.multiply(centred, gain, out=centred)
                rows = Rows(scaled, rows.numbers, noise, disposable=True)
            else:
                stage = replace(stage, mean=rows.values[:calibrating].mean(axis=0)) if name in SCATTER else stage
                rows = replace(self, stages=(stage,)).apply(rows)
            learned.append(stage)
        return replace(self, stages=tuple(learned)), rows

    def apply(self, rows: Rows) -> Rows:
        """Apply steps that are learned already, or learn nothing."""
        if not self.stages:
            return rows
        shape, noise = (len(rows.values), len(self.stages[-1].columns)), rows.noise
        values = rows.values if rows.disposable and rows.values.shape == shape else np.empty(shape)
        for run in slices(*rows.values.shape):
            part = Rows(rows.values[run], rows.numbers[run], rows.noise)
            for stage in self.stages:
                part = self._apply(stage, part)
            values[run], noise = part.values, max(noise, part.noise)
        return Rows(values, rows.numbers, noise, disposable=True)

    def widen(self, coefficients: Floats, width: int) -> Floats:
        """Coefficients of the kept variables, with zeros for those that `select` dropped."""
        if len(self.columns) == width:
            return coefficients
        wide = np.zeros((*coefficients.shape[:-1], width))
        wide[..., self.columns] = coefficients
        return wide

    def in_raw_units(self, coefficients: Floats, width: int) -> tuple[Floats, Floats]:
        """For a linear chain: the coefficients and intercepts that give the same predictions from measured x."""
        intercept = coefficients @ self.apply(Rows(np.zeros((1, width)), np.zeros(1, np.intp))).values[0]
        widths = [width, *(len(stage.columns) for stage in self.stages)]
        for stage, before in zip(self.stages[::-1], widths[-2::-1], strict=True):
            if stage.picks is not None:
                coefficients = replace(self, columns=stage.picks).widen(coefficients, before)
            elif stage.step.name in FILTERS:
                coefficients = FILTERS[stage.step.name](coefficients, stage.step)
            elif stage.gain is not None:
                coefficients = coefficients * stage.gain
        return coefficients, intercept

    def _apply(self, stage: Stage, rows: Rows) -> Rows:
        x, name = rows.values, stage.step.name
        try:
            if stage.picks is not None:
                x = x.take(stage.picks, axis=1)
            elif stage.mean is None:
                x = ROW_WISE[name](x, stage.step, rows.noise)
            elif name in SCATTER:
                x = correct_scatter(x, stage.step, stage.mean, rows.noise)
            else:
                x = (x - stage.mean) * (1 if stage.gain is None else stage.gain)
        except UnusableRowError as error:
            raise self._refusal(error, stage, rows) from None
        return Rows(x, rows.numbers, rows.noise * _noise_growth(name, rows.values, x), disposable=True)

    def _refusal(self, error: UnusableRowError, stage: Stage, rows: Rows) -> InputError:
        row = int(rows.numbers[error.row])
        column = None if error.column is None else int(stage.columns[error.column])
        place = named("row", row, self.samples)
        place += "" if column is None else f", {named('column', column, self.variables)}"
        message = f"In x, {place} {error.reason}; correct the row, leave it out, or drop the step."
        return InputError("unusable_row", message, field="x", row=row, column=column)


def rounding_size(mean: Floats, mean_square: Floats, noise: float) -> Floats:
    """The size to which each column's rounding error is relative. A filter spreads error over all columns."""
    squares = mean**2 + mean_square
    size: Floats = np.sqrt(squares + (noise**2 - 1) * squares.mean() if squares.size else squares)
    return size


def _noise_growth(step: str, before: Floats, after: Floats) -> float:
    """A step that takes off much of each row leaves all its rounding in the rest."""
    if step == "snv":
        before = _sample(before)
        after = without_baseline(before, 0)
    return _shrinkage(_sampled_squares(before), after) if step in (*FILTERS, "snv") else 1


def _sample(values: Floats) -> Floats:
    return values[:: max(1, len(values) // 64)]


def _sampled_squares(values: Floats) -> Floats:
    sample = _sample(values)
    return np.asarray(np.vecdot(sample, sample))


def _shrinkage(before: Floats, values: Floats) -> float:
    """How many times shorter the rows have become: the median, so that one wild row does not decide it."""
    after = _sampled_squares(values)
    ratios = np.sort(before[after > 0] / after[after > 0])
    return max(1.0, float(np.sqrt(ratios[len(ratios) // 2]))) if len(ratios) else 1.0


def plan_chain(
    steps: Sequence[AnyStep], width: int, samples: Sequence[Any] | None, variables: Sequence[Any] | None
) -> Chain:
    """Place the steps on `width` variables, or raise `InputError` if one does not fit."""
    columns, stages = np.arange(width), []
    for index, step in enumerate(steps):
        field, picks = f"options.preprocessing.x[{index}]", None
        if isinstance(step, Select):
            picks = _select(step, axis_values(variables, width)[columns], field)
            columns = columns[picks]
        if len(columns) < (needed := _variables_needed(step)):
            message = f"{field} ({step.name}) needs {needed} variables, and x has {len(columns)} at that point."
            raise InputError("too_few_variables", message, field=field, limit=len(columns))
        stages.append(Stage(step, columns, picks))
    return Chain(tuple(stages), columns, samples, variables)


def axis_values(variables: Sequence[Any] | None, width: int) -> Floats:
    """The variable axis: the names if they are all numbers, else the positions from 0."""
    try:
        return np.array(variables or range(width), dtype=float)
    except ValueError:
        return np.arange(width, dtype=float)


def _select(step: Select, axis: Floats, field: str) -> Ints:
    keep = np.zeros(len(axis), bool)
    for low, high in map(sorted, step.ranges):
        inside = (axis >= low) & (axis <= high)
        if not inside.any():
            message = f"{field} selects {low:g} to {high:g}, where there is no variable; the axis runs from "
            raise InputError("empty_range", f"{message}{axis.min():g} to {axis.max():g}.", field=field)
        keep |= inside
    return np.flatnonzero(keep)


def _variables_needed(step: AnyStep) -> int:
    if isinstance(step, Savgol):
        return step.width
    return step.order + 2 if isinstance(step, Detrend | Emsc) else 2 if step.name in ("snv", "msc") else 1
