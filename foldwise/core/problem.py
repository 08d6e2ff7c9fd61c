"""From a submission to checked tasks. Whatever the submission alone shows to be wrong is refused here."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

import numpy as np

from foldwise.core import routes
from foldwise.core.arrays import AnyArray, Floats, Ints
from foldwise.core.cautions import submission_warnings
from foldwise.core.chains import Chain, plan_chain
from foldwise.core.checks import check_length, check_options, check_response_options, check_task, check_values
from foldwise.core.cost import Cost, Size, check_size
from foldwise.core.engine.lockstep import can_share, shape_of
from foldwise.core.from_model import expand_model
from foldwise.core.responses import Responses, read_responses
from foldwise.core.scaling import POWERS
from foldwise.core.schemes import count_splits, deal, group_numbers, stratify
from foldwise.core.splits import Splits, build_splits
from foldwise.core.task import Task
from foldwise.spec.errors import InputError, Notice
from foldwise.spec.limits import JobLimits
from foldwise.spec.options import DEFAULT_NCOMP, UNSIZED, MethodName
from foldwise.spec.request import Request
from foldwise.spec.splits import ALWAYS_TESTED, UNUSED, Scheme
from foldwise.spec.steps import resolve_chains

_NEIGHBOUR_SECONDS = 1e-8


@dataclass(frozen=True)
class Problem:
    request: Request
    """With whatever a model supplied filled in."""
    x: Floats
    responses: Responses
    scheme: Scheme | None
    """With its number of splits; None if subset numbers were given."""
    codes: Ints
    """Iterations × M."""
    groups: Ints
    """Each row's group, from 0."""
    tasks: tuple[Task, ...]
    size: Size

    @cached_property
    def warnings(self) -> tuple[Notice, ...]:
        return tuple(submission_warnings(self.request, self.tasks, self.responses, self.codes, self.groups))

    @cached_property
    def data_sha256(self) -> str:
        digest = sha256()
        for matrix in (self.x, self.responses.values):
            digest.update(np.array(matrix.shape, "<i8").data)
            digest.update(np.ascontiguousarray(matrix, "<f8").reshape(-1).data)
        return digest.hexdigest()

    @property
    def cost(self) -> Cost:
        seconds = 0.0
        for task in self.tasks:
            shape = shape_of(task)
            name = routes.choose(shape, careful=False) if can_share(task) else None
            seconds += routes.seconds(name, shape) if name else routes.seconds_alone(shape)
            if task.method == "lwr":
                seconds += _NEIGHBOUR_SECONDS * (len(task.splits.tests) + shape.rows) * shape.rows * task.ncomp
        return Cost(seconds, self.size.memory_bytes, self.size.result_bytes)


def prepare(x: Floats, y: AnyArray | None, request: Request, limits: JobLimits | None = None) -> Problem:
    rows, width = x.shape
    y_columns = 0 if y is None else y.size // len(y)
    check_length("variables", request.variables, width, "columns in x")
    request = expand_model(request, width, y_columns)
    method, options = request.method or "sim", request.options
    check_options(method, request, y)
    by_row = {"y": y, "groups": request.groups, "samples": request.samples, "options.weights": options.weights}
    for field, values in by_row.items():
        check_length(field, values, rows, "rows in x")
    check_length("responses", request.responses, y_columns, "columns in y")

    given = _given_codes(request, rows)
    used = np.ones(rows, bool) if given is None else given[0] != UNUSED
    check_values("x", x, used, request)
    if y is not None and y.dtype.kind == "f":
        check_values("y", y.reshape(rows, -1), used, request, nulls=options.per_response)
    responses = read_responses(y, used, request.responses, options.discrim)
    check_response_options(options, responses.values.shape[1], responses.classes is not None)
    _check_model_classes(request, responses)

    groups = group_numbers(request.groups, rows)
    scheme = None if given is not None else _scheme(request, int(groups.max()) + 1)
    size = _size(request, x, responses, scheme, given)
    if limits:
        check_size(size, limits)
    codes = given if given is not None else _dealt_codes(scheme, groups, responses, options.seed)
    tasks = _tasks(request, x, responses, codes)
    for task in tasks:
        check_task(task, request)
    return Problem(request, x, responses, scheme, codes, groups, tasks, replace(size, ncomp=tasks[0].ncomp))


def _check_model_classes(request: Request, responses: Responses) -> None:
    classes = request.model.classes if request.model else None
    if classes and len(classes) != responses.values.shape[1]:
        message = f"y has {responses.values.shape[1]} classes, and the model has {len(classes)}; give the same classes."
        raise InputError("model_mismatch", message, field="y", limit=len(classes))


def _given_codes(request: Request, rows: int) -> Ints | None:
    if not isinstance(request.cvi, list):
        return None
    vectors = request.cvi if request.cvi and isinstance(request.cvi[0], list) else [request.cvi]
    for vector in vectors:
        check_length("cvi", vector, rows, "rows in x")
    codes = np.array(vectors)
    for code in (UNUSED, ALWAYS_TESTED):
        if (differs := ((codes == code) != (codes[0] == code)).any(axis=0)).any():
            message = f"Row {differs.argmax()} has the code {code} in some vectors of cvi; give it that in all or none."
            raise InputError("invalid_value", message, field="cvi", row=int(differs.argmax()))
    if not ((codes > 0) | (codes == ALWAYS_TESTED)).any(axis=1).all():
        raise InputError("invalid_value", "cvi tests no row; give some a subset number, or -2.", field="cvi")
    return codes


def _scheme(request: Request, units: int) -> Scheme:
    scheme = request.cvi if isinstance(request.cvi, Scheme) else Scheme()
    splits = count_splits(scheme, units, "cvi", "groups" if request.groups else "rows")
    return scheme.model_copy(update={"splits": splits})


def _dealt_codes(scheme: Scheme | None, groups: Ints, responses: Responses, seed: int) -> Ints:
    assert scheme is not None
    assert scheme.splits is not None
    strata = stratify(responses.values, bool(responses.classes), groups, scheme.splits) if scheme.stratify else None
    return deal(scheme, scheme.splits, int(groups.max()) + 1, seed, strata)[:, groups]


def _size(request: Request, x: Floats, responses: Responses, scheme: Scheme | None, given: Ints | None) -> Size:
    method = request.method or "sim"
    if scheme:
        iterations, subsets, tests = scheme.iterations, scheme.iterations * (scheme.splits or 0), 0
    else:
        assert given is not None
        iterations, subsets = len(given), sum(max(1, len(np.unique(vector[vector > 0]))) for vector in given)
        tests = subsets * int((given[0] == ALWAYS_TESTED).sum())
    ncomp = 1 if method in UNSIZED else min(request.ncomp or DEFAULT_NCOMP, *x.shape)
    counts = responses.values.shape[1], ncomp, iterations, subsets, tests + iterations * len(x)
    return Size(len(x), x.shape[1], *counts, method, request.options)


def _tasks(request: Request, x: Floats, responses: Responses, codes: Ints) -> tuple[Task, ...]:
    method, options, y = request.method or "sim", request.options, responses.values
    x_steps, y_steps = resolve_chains(options.preprocessing)
    chain = plan_chain(x_steps, x.shape[1], request.samples, request.variables)
    y_power = max((POWERS[step.name] for step in y_steps), default=None)
    parts = [slice(j, j + 1) for j in range(y.shape[1])] if options.per_response else [slice(0, y.shape[1])]
    splits = [build_splits(codes, np.isnan(y[:, columns]).sum(axis=1) == 0) for columns in parts]
    variable_groups = np.zeros(0, np.intp)
    if method == "pca":
        count = count_splits(options.pcacvi, len(chain.columns), "options.pcacvi", "variables")
        variable_groups = deal(options.pcacvi, count, len(chain.columns), options.seed)[0] - 1
    labels = [f" where y column {name!r} is known" for name in responses.names or range(y.shape[1])]
    ncomp = min(
        _ncomp(request, method, chain, part, variable_groups, labels[index] if options.per_response else "")
        for index, part in enumerate(splits)
    )
    shared = method, ncomp, chain, y_power, responses.classes is not None, variable_groups, options
    return tuple(Task(x, y[part.used, j], j, part, *shared) for j, part in zip(parts, splits, strict=True))


def _ncomp(
    request: Request, method: MethodName, chain: Chain, splits: Splits, variable_groups: Ints, where: str
) -> int:
    fewest, centred = int(splits.calibration_sizes.min()), any(name in POWERS for name in chain.names)
    smallest = splits.name(int(splits.calibration_sizes.argmin()))
    rows = f"{smallest} has {fewest} calibration row{'s' * (fewest != 1)}{where}"
    rows += ", less 1 for centring" if centred else ""
    if fewest - centred < 1 or not len(splits.tests):
        cause = rows if len(splits.tests) else f"no row is tested{where}"
        raise InputError("too_few_rows", f"No model can be validated: {cause}. Give more rows.", field="cvi")
    if method in UNSIZED:
        return 1
    left_out = int(np.bincount(variable_groups).max(initial=0))
    variables = f"x has {len(chain.columns)} variables" + (f", less {left_out} left out at a time" if left_out else "")
    limit, cause = min((fewest - centred, rows), (len(chain.columns) - left_out, variables))
    if request.ncomp and request.ncomp > limit:
        message = f"ncomp is {request.ncomp}, but {cause}; ask for at most {limit}."
        raise InputError("ncomp_too_large", message, field="ncomp", limit=limit)
    return request.ncomp or min(DEFAULT_NCOMP, limit)
