"""Checks of a submission that need its data, or more than one of its fields."""

import numpy as np

from foldwise.core.arrays import AnyArray, Bools, Floats, slices
from foldwise.core.chains import submitted_rows
from foldwise.core.names import named
from foldwise.core.task import Task
from foldwise.spec.errors import InputError
from foldwise.spec.limits import LARGEST_VALUE
from foldwise.spec.options import APPLIES_TO, MethodName, Options
from foldwise.spec.request import Request
from foldwise.spec.splits import Scheme
from foldwise.spec.steps import Chains

_DEFAULTS = Options()


def check_length(field: str, values: object, expected: int, of: str) -> None:
    if isinstance(values, list | np.ndarray) and len(values) != expected:
        message = f"{field} has {len(values)} entries, but there are {expected} {of}; give one for each."
        raise InputError("length_mismatch", message, field=field, limit=expected)


def _inapplicable(field: str, reason: str) -> InputError:
    return InputError("option_not_applicable", f"{field} {reason}; leave it out.", field=field)


def check_options(method: MethodName, request: Request, y: AnyArray | None) -> None:
    options = request.options
    for name, methods in APPLIES_TO.items():
        if method not in methods and getattr(options, name) != getattr(_DEFAULTS, name):
            raise _inapplicable(f"options.{name}", f"does not apply to {method}, only to {', '.join(methods)}")
    if options.pcacvi.iterations > 1 or options.pcacvi.stratify:
        raise _inapplicable("options.pcacvi", "takes no iterations or stratify")
    if not options.lwr.alpha and options.lwr.iter != _DEFAULTS.lwr.iter:
        raise _inapplicable("options.lwr.iter", "has no effect while lwr.alpha is 0")
    if method != "pca":
        if y is None:
            raise InputError("missing_field", f"y is required for {method}; only pca works without it.", field="y")
        return
    if y is not None or request.responses:
        raise _inapplicable("y" if y is not None else "responses", "does not apply to pca, which models x alone")
    if isinstance(request.cvi, Scheme) and request.cvi.stratify:
        raise _inapplicable("cvi.stratify", "needs a y, and pca has none")
    if isinstance(options.preprocessing, Chains) and any(s.name != "center" for s in options.preprocessing.y or []):
        raise _inapplicable("options.preprocessing.y", "does not apply to pca, which has no y")


def check_response_options(options: Options, responses: int, discriminant: bool) -> None:
    for name, values in (("threshold", options.threshold), ("prior", options.prior)):
        if values and not discriminant:
            raise _inapplicable(f"options.{name}", "applies only to classes: boolean y, class names, or discrim")
        if values and len(values) > 1:
            check_length(f"options.{name}", values, responses, "classes")
    if options.threshold and options.prior:
        raise _inapplicable("options.prior", "shapes the automatic threshold, and a threshold was given")
    if options.lwr.alpha and responses > 1 and not options.per_response:
        raise _inapplicable("options.lwr.alpha", f"needs one y column, and y has {responses}")


def check_values(field: str, values: Floats, used: Bools, request: Request, nulls: bool = False) -> None:
    """Every used cell is finite, and of a size whose powers a double can hold."""
    with np.errstate(all="ignore"):
        if used.all() and values.size * LARGEST_VALUE**-2 <= np.vdot(values, values) <= LARGEST_VALUE**2:
            return
    largest = 0.0
    for run in slices(*values.shape):
        sizes = np.abs(values[run])
        sizes[~used[run, None] | (np.isnan(sizes) & nulls)] = 0
        if not (fine := sizes <= LARGEST_VALUE).all():
            row, column = map(int, np.argwhere(~fine)[0])
            raise _bad_value(field, values[run.start + row, column], run.start + row, column, request)
        largest = max(largest, sizes.max(initial=0))
    if 0 < largest < 1 / LARGEST_VALUE:
        message = (
            f"The largest value in {field} is {largest:.3g}, below the limit of {1 / LARGEST_VALUE:g}; rescale it."
        )
        raise InputError("invalid_cell", message, field=field, limit=1 / LARGEST_VALUE)


def _bad_value(field: str, value: float, row: int, column: int, request: Request) -> InputError:
    names = request.variables if field == "x" else request.responses
    place = f"In {field}, {named('row', row, request.samples)}, {named('column', column, names)}"
    if not np.isnan(value):
        message = f"{place} is {value:g}, beyond the limit of ±{LARGEST_VALUE:g}; correct or rescale it."
        return InputError("invalid_cell", message, field=field, row=row, column=column, limit=LARGEST_VALUE)
    remedy = "leave the row out (in a job, by code 0 in cvi)"
    if field == "y":
        remedy = "set options.per_response to model each y where known"
    message = f"{place} is null or NaN; give a number, or {remedy}."
    return InputError("missing_value", message, field=field, row=row, column=column)


def check_task(task: Task, request: Request) -> None:
    """Every subset has something to learn from, and every row can be preprocessed."""
    splits = task.splits
    if isinstance(task.options.weights, list):
        weighed = (np.array(task.options.weights)[splits.used] > 0) & (np.arange(len(splits.used)) < splits.pool)
        left = weighed.sum() - np.bincount(splits.subset_of_test, weighed[splits.tests], len(splits))
        if not left.all():
            message = f"Every calibration row of {splits.name(int(left.argmin()))} has weight 0; give some a weight."
            raise InputError("invalid_value", message, field="options.weights")
    if task.discriminant and (uniform := np.ptp(task.y[: splits.pool], axis=0) == 0).any():
        column = (task.columns.start or 0) + int(uniform.argmax())
        message = f"In y, class {named('column', column, request.responses)} has all the calibration rows or none."
        raise InputError("invalid_classes", f"{message} Each class needs rows inside and outside it.", field="y")
    head, middle, _ = task.chain.split()
    if middle.stages:
        task.chain.learn(submitted_rows(task.x, splits.used), splits.pool, None)
    elif not head.is_linear:
        for run in slices(len(splits.used), task.x.shape[1]):
            head.apply(submitted_rows(task.x, splits.used[run]))
