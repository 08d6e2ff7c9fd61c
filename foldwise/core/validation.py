"""What one task's subsets predict, gathered batch by batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from foldwise.core.arrays import EPS, Bools, Floats, Ints, ratio
from foldwise.core.calibration_errors import left_over, unexplained
from foldwise.core.class_rows import class_thresholds
from foldwise.core.discriminant import automatic_thresholds
from foldwise.core.engine.lockstep import Fitted, SharedX, fit_subsets
from foldwise.core.methods.components import TOLERANCE, Components
from foldwise.core.methods.lwr import Points, predict_locally, unit_scores
from foldwise.core.methods.pca import pca_press
from foldwise.core.task import Task

Progress = Callable[[float], None]


@dataclass
class Validation:
    """Arrays with S + 1 entries end in the model on all rows. T counts test predictions, in `splits.tests` order."""

    predictions: Floats
    """T × Ny × A."""
    press: Floats
    """S × max(Ny, 1) × A."""
    thresholds: Floats
    """(S + 1) × Ny × A, in discriminant mode."""
    reg: Floats | None
    """S × A × Ny × kept variables."""
    components: Ints
    """S + 1: how many of the A are real."""
    deficient: Bools
    """S + 1: least squares had many solutions."""
    constant: dict[int, Ints] = field(default_factory=dict)
    """For the subsets that have any: the kept variables that scaling set to zero."""
    rotations: Floats = field(init=False)
    """Of the model on all rows: K × kept variables."""
    y_loadings: Floats = field(init=False)
    """K × Ny."""
    y_units: tuple[Floats, Floats] = field(init=False)
    """The scale and the mean that turn its predictions into y's own units."""
    calibration_squares: Floats | None = None
    """max(Ny, 1) × A: its squared errors over the pool."""


def validate(task: Task, shared: SharedX | None, progress: Progress, with_model: bool = True) -> Validation:
    count, responses, sizes = len(task.splits), task.y.shape[1], task.ncomp
    validation = Validation(
        predictions=np.empty((len(task.splits.tests), responses, sizes)),
        press=np.empty((count, max(responses, 1), sizes)),
        thresholds=np.empty((count + 1, responses * task.discriminant, sizes)),
        reg=np.empty((count, sizes, responses, len(task.chain.columns))) if task.options.jackknife else None,
        components=np.full(count + 1, sizes),
        deficient=np.zeros(count + 1, bool),
    )
    if task.options.threshold:
        validation.thresholds[:] = _per_class(task, task.options.threshold)[:, None]
    done = 0

    def advance(subsets: int) -> None:
        nonlocal done
        done += subsets
        progress(done / (count + with_model))

    fit_subsets(task, shared, np.arange(count + with_model), lambda fitted: _record(task, validation, fitted, advance))
    return validation


def _per_class(task: Task, values: list[float]) -> Floats:
    return np.array(values * task.y.shape[1] if len(values) == 1 else values[task.columns])


def _record(task: Task, validation: Validation, fitted: Fitted, advance: Callable[[int], None]) -> Bools:
    """Every subset is written; one that is not accepted will be written again by a more careful route."""
    batch, found, subsets = fitted.batch, fitted.found, fitted.subsets
    scores = batch.test_scores(found.rotations, found.held_scores)
    error = guarded_error(found, scores)
    if found.squares is not None:
        validation.components[subsets] = np.count_nonzero(found.squares, axis=1)
    validation.deficient[subsets] = found.deficient
    accepted = (error < TOLERANCE) | fitted.final
    if not accepted.any():
        return accepted

    tested = subsets < len(task.splits)
    if task.method == "pca":
        loadings = batch.to_variables(np.where(accepted[:, None, None], found.rotations, 0))
        press, growth = pca_press(batch.in_variables.test_rows(), loadings, task.variable_groups, task.options.fastpca)
        validation.press[subsets[tested], 0] = press[tested]
        accepted &= (error * growth < TOLERANCE) | fitted.final
    elif task.method != "lwr":
        _keep_predictions(task, validation, fitted, _linear(task, fitted, slice(None), scores), slice(None))
    if validation.reg is not None:
        # The model on all rows, having no test rows, is the last of its batch.
        own = slice(tested.sum())
        terms = found.y_loadings[own, :, :, None] * batch.to_variables(found.rotations)[own, :, None]
        validation.reg[subsets[own]] = _by_size(task, terms)

    automatic = task.discriminant and not task.options.threshold
    if automatic and task.method != "lwr":
        validation.thresholds[subsets] = class_thresholds(fitted, scores, partial(_linear, task, fitted), _prior(task))
    singly = accepted & (~tested | (task.method == "lwr"))
    advance(int((accepted & ~singly).sum()))
    for index in map(int, np.flatnonzero(singly)):
        _record_one(task, validation, fitted, index, automatic and task.method == "lwr")
        advance(1)
    if not batch.variable_gains.all():
        gains = np.broadcast_to(batch.variable_gains, (batch.size, len(task.chain.columns)))
        validation.constant |= {int(subsets[i]): np.flatnonzero(gains[i] == 0) for i in np.flatnonzero(accepted)}
    return accepted


def guarded_error(found: Components, scores: Floats) -> Floats:
    """A test row far outside the calibration magnifies the model's error, and so does its subtraction."""
    if found.squares is None:
        return found.error
    reach = np.maximum(1, ((scores**2).max(axis=2) * ratio(1, found.squares)).max(axis=1))
    return np.asarray(np.maximum(found.error * np.sqrt(reach), EPS * reach))


def _prior(task: Task) -> Floats:
    return _per_class(task, task.options.prior or [0.5])


def _by_size(task: Task, terms: Floats) -> Floats:
    """F × K × ... contributions of the components, as the F × A × ... totals of the models."""
    if not task.sized:
        return np.asarray(terms.sum(axis=1, keepdims=True))
    for size in range(1, terms.shape[1]):
        terms[:, size] += terms[:, size - 1]
    return terms


def _linear(task: Task, fitted: Fitted, which: slice | Ints, scores: Floats) -> Floats:
    """F × A × Ny × rows predictions in y's units, from F × K × rows scores."""
    scale, mean = (part[which] for part in fitted.batch.y_units)
    if not task.sized:
        return (scores * scale[:, :, None] + mean[:, :, None])[:, None]
    terms = (fitted.found.y_loadings[which] * scale[:, None])[:, :, :, None] * scores[:, :, None]
    terms[:, 0] += mean[:, :, None]
    return _by_size(task, terms)


def _keep_predictions(task: Task, validation: Validation, fitted: Fitted, predictions: Floats, which: slice) -> None:
    rows, valid, subsets = fitted.batch.tests.rows[which], fitted.batch.tests.valid[which], fitted.subsets[which]
    slots = task.splits.bounds[subsets, None] + np.arange(valid.shape[1])
    validation.predictions[slots[valid]] = predictions.transpose(0, 3, 2, 1)[valid]
    predictions -= fitted.y[rows].mT[:, None]
    tested = subsets < len(task.splits)
    press = np.vecdot(np.square(predictions, out=predictions), valid[:, None, None])
    validation.press[subsets[tested]] = press.mT[tested]


def _record_one(task: Task, validation: Validation, fitted: Fitted, index: int, automatic: bool) -> None:
    """The work that needs one subset's calibration rows: local models, thresholds, and the model on all rows."""
    batch, subset, one = fitted.batch, fitted.subsets[index], slice(index, index + 1)
    rotations = batch.to_variables(fitted.found.rotations[one], one)
    whole = subset == len(task.splits)
    if whole:
        validation.rotations, validation.y_loadings = rotations[0].copy(), fitted.found.y_loadings[index]
        validation.y_units = batch.y_units[0][index], batch.y_units[1][index]
    with_error = whole and task.options.rmsec
    if task.method == "pca":
        validation.calibration_squares = unexplained(batch.in_variables, index, rotations[0]) if with_error else None
        return
    if task.method == "lwr":
        predict = _local_predictor(task, fitted, index, batch.in_variables.scores(rotations, one)[0].T)
        if not whole:
            _keep_predictions(task, validation, fitted, predict(batch.tests.rows[index])[None], one)
    elif with_error and (squares := left_over(fitted, index)) is not None:
        validation.calibration_squares = squares
        return
    if not (automatic or with_error):
        return
    if task.method == "lwr":
        own = predict(np.arange(len(fitted.y)))
    else:
        own = _linear(task, fitted, one, batch.scores(fitted.found.rotations[one], one))[0]
    if automatic:
        counts = batch.calibrates[one].astype(float)
        validation.thresholds[[subset]] = automatic_thresholds(own[None], fitted.y.T[None], counts, _prior(task))[0]
    if with_error:
        own -= fitted.y.T
        validation.calibration_squares = (np.square(own, out=own) @ batch.calibrates[index]).T


def _local_predictor(task: Task, fitted: Fitted, index: int, scores: Floats) -> Callable[[Ints], Floats]:
    """A function from rows of the batch to their A × Ny × rows predictions."""
    batch, options = fitted.batch.in_variables, task.options.lwr
    calibrating = np.flatnonzero(batch.calibrates[index])
    x = None if options.algorithm == "globalpcr" else batch.preprocessed(index, np.arange(len(scores)))
    points = Points(unit_scores(scores, scores[calibrating]), x)
    scale, mean = (part[index] for part in batch.y_units)
    known, y = points[calibrating], (fitted.y[calibrating] - mean) * ratio(1, scale)
    sizes = range(1, task.ncomp + 1)
    return lambda rows: predict_locally(known, y, points[rows], sizes, options).T * scale[:, None] + mean[:, None]
