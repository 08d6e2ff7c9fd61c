"""The routes by which subsets can be fitted, and the choice between them by a count of operations."""

from dataclasses import dataclass

from foldwise.core.arrays import WORKING_CELLS
from foldwise.core.engine.batch import Batch
from foldwise.core.engine.operators import (
    DiagonalBatch,
    GramBatch,
    MatrixBatch,
    RowsBatch,
    TriangularBatch,
    WhitenedBatch,
)
from foldwise.core.methods.lanczos import BLOCK, most_steps
from foldwise.core.methods.pcr import suits_lanczos
from foldwise.core.methods.registry import Work

# Seconds on one core. Only their ratios matter.
_MULTIPLY_ADD = 5e-11
_STREAMED_CELL = 1.6e-10
_PACKED_CELL = 3e-10
_CALL = 5e-5
_EIGH_CUBED = 1.8e-10
_SVD_CUBED = 4.5e-10


@dataclass(frozen=True)
class Route:
    operator: type[Batch]
    exact: bool = False
    """Take the longer way that does not square the condition number: the SVD, and orthonormal PLS weights."""


ROUTES = {
    "rows": Route(RowsBatch),
    "gram": Route(GramBatch),
    "matrix": Route(MatrixBatch),
    "triangular": Route(TriangularBatch),
    "diagonal": Route(DiagonalBatch),
    "exact rows": Route(RowsBatch, exact=True),
    "exact diagonal": Route(DiagonalBatch, exact=True),
    "whitened": Route(WhitenedBatch),
    "exact whitened": Route(WhitenedBatch, exact=True),
}


@dataclass(frozen=True)
class Shape:
    """What the cost of a route depends on."""

    work: Work
    rows: int
    width: int
    responses: int
    ncomp: int
    subsets: int
    held: float
    """Rows that a subset takes from the pool, on average."""
    scaled: bool
    """Each subset has its own column scales."""
    rows_differ: bool
    repeats: int = 1
    """How often the subsets will be fitted, to another y each time."""
    outside: int = 0
    """Further rows, which are only ever tested."""


def candidates(shape: Shape, careful: bool) -> list[str]:
    """The routes that apply. The careful ones do not square the condition number."""
    if shape.work == "solve":
        return [] if shape.rows_differ else ["exact whitened" if careful else "whitened"]
    if shape.work == "cross":
        return [] if careful or shape.rows_differ else ["gram"]
    if careful:
        names = ["exact rows"] if shape.work == "recurrence" else []
    else:
        names = ["rows"] if shape.rows_differ else ["rows", "gram", "matrix"]
    if not (careful or shape.scaled) and shape.rows + shape.outside <= 1.5 * shape.width:
        names.append("triangular")
    if not (shape.scaled or shape.rows_differ):
        names.append("exact diagonal" if careful else "diagonal")
    return names


def choose(shape: Shape, careful: bool) -> str | None:
    """The cheapest route for subsets that share their data, or None if each is better off alone."""
    best = min(candidates(shape, careful), key=lambda name: seconds(name, shape), default=None)
    return best if best and seconds(best, shape) < seconds_alone(shape, careful) else None


def ladder(shape: Shape, careful: bool) -> list[str]:
    """For a subset with data of its own: the routes to try in turn. The answer of the last is final."""
    single = _alone(shape)
    # Its test rows, which may be many, would all be part of a triangular factor.
    names = [name for name in candidates(single, careful=False) if name != "triangular"]
    quick = [] if careful else [min(names, key=lambda name: seconds(name, single))]
    return list(dict.fromkeys(quick + (candidates(single, careful=True) or ["gram"])))


def _alone(shape: Shape) -> Shape:
    rows = max(1, round(shape.rows - shape.held))
    return Shape(shape.work, rows, shape.width, shape.responses, shape.ncomp, 1, 0, False, False)


def seconds_alone(shape: Shape, careful: bool = False) -> float:
    fit = seconds(ladder(shape, careful)[0], _alone(shape))
    return shape.subsets * shape.repeats * (fit + 20 * _STREAMED_CELL * shape.rows * shape.width + 10 * _CALL)


def _dimension(name: str, shape: Shape) -> int:
    own = {DiagonalBatch: min(shape.rows, shape.width), TriangularBatch: shape.rows + shape.outside}
    return own.get(ROUTES[name].operator, shape.width)


def _solver(name: str, shape: Shape) -> str:
    if shape.work != "eigenvectors":
        return shape.work
    if ROUTES[name].operator is DiagonalBatch and shape.held <= 1:
        return "secular"
    return "lanczos" if suits_lanczos(_dimension(name, shape), shape.ncomp) else "dense"


def chunk_size(name: str, shape: Shape, tests: int) -> int:
    """Subsets in a batch: enough to keep a matrix product busy, few enough for memory or the cache."""
    dimension, solver, operator = _dimension(name, shape), _solver(name, shape), ROUTES[name].operator
    vectors = {"lanczos": most_steps(shape.ncomp, dimension) // 2, "dense": 2 * dimension}.get(solver, 2 * shape.ncomp)
    cells = (vectors + 3 * shape.responses) * dimension + tests * shape.ncomp * shape.responses
    if issubclass(operator, RowsBatch):
        cells += shape.rows * (3 + (dimension if solver == "dense" else shape.responses))
    cells += dimension**2 if operator is MatrixBatch else min(tests, dimension) ** 2 if solver == "solve" else 0
    budget = WORKING_CELLS * (0.75 if solver in ("solve", "cross") else 1.5 if operator is DiagonalBatch else 2.5)
    data = shape.rows * shape.width
    by_tests = max(WORKING_CELLS, 1.25 * data) // (tests * (dimension if operator.gathers else 1))
    return max(1, int(min(max(budget, data if operator is MatrixBatch else 0) // cells, by_tests, 1024)))


def seconds(name: str, shape: Shape) -> float:
    """Set-up, and then each subset's share of the work."""
    route, solver = ROUTES[name], _solver(name, shape)
    n, p, a, t, dimension = shape.rows, shape.width, shape.ncomp, shape.held, _dimension(name, shape)
    short, long = sorted((n, p))
    factorise = _MULTIPLY_ADD * long * short**2 * (6 if route.exact else 1.5 if n > p else 0.5)
    factorise += (_SVD_CUBED if route.exact else _EIGH_CUBED) * short**3 + 2 * _CALL
    if solver in ("solve", "cross"):
        each = _MULTIPLY_ADD * short * (t + shape.responses) * (p + min(t, p)) + 10 * _STREAMED_CELL * p * t
        return (factorise if solver == "solve" else 0) + shape.subsets * shape.repeats * each

    chunk = min(shape.subsets, chunk_size(name, shape, max(1, round(t))))
    at_once = chunk * (BLOCK if solver == "lanczos" else dimension if solver == "dense" else 1)
    shared_cell = _STREAMED_CELL if at_once == 1 else _MULTIPLY_ADD + _PACKED_CELL / at_once
    gram, low_rank, each = _MULTIPLY_ADD * n * p * p / 2, 3 * _STREAMED_CELL * t * dimension, 0.0
    if route.operator is RowsBatch:
        setup, product = 0.0, 2 * n * p * shared_cell + 8 * n * _STREAMED_CELL
    elif route.operator is TriangularBatch:
        setup = _MULTIPLY_ADD * dimension**2 * (p / 2 + dimension / 3) + 2 * _CALL
        product = 1.2 * dimension**2 * shared_cell + 8 * n * _STREAMED_CELL
    elif route.operator is GramBatch:
        setup, product = gram, p * p * shared_cell + low_rank
    elif route.operator is MatrixBatch:
        each = p * p * (_MULTIPLY_ADD * t / 2 + 25 * _STREAMED_CELL)
        setup, product = 0.0 if chunk >= shape.subsets > 1 else gram, p * p * _STREAMED_CELL
    else:
        setup, product = factorise, low_rank

    if solver == "secular":
        each += 60 * a * dimension * _STREAMED_CELL * (t > 0)
    elif solver == "dense":
        by_rows = issubclass(route.operator, RowsBatch)
        written_out = dimension * product if by_rows else _MULTIPLY_ADD * t * dimension**2 / 2
        each += written_out + _EIGH_CUBED * dimension**2 * (dimension + 300)
    else:
        steps = a if solver == "recurrence" else 2 * a + 20
        each += steps * (product + (steps + 20 * shape.responses) * dimension * _STREAMED_CELL + _CALL / chunk)
    return setup + shape.subsets * shape.repeats * each
