"""The result document. S counts subsets over all iterations; A is `ncomp`; x is M × N; y has Ny columns."""

from pydantic import JsonValue

from foldwise.spec.base import Label, Schema
from foldwise.spec.decisions import Diagnostics, Jackknife, Permutation, Selection, Statistics, Table
from foldwise.spec.errors import Notice
from foldwise.spec.model import ModelDocument
from foldwise.spec.options import MethodName

Cube = list[Table]

LIST_OUTPUT = ("press", "cumpress", "rmsecv", "rmsec", "cvpred", "misclassed")


class Subsets(Schema):
    """The S subsets, in the order of the rows of `press` and the last axis of `reg`."""

    iteration: list[int]
    """The row of `cvi` that each belongs to, counted from 1."""
    code: list[int]
    """Its number in that row."""
    size: list[int]
    """Its test rows."""


class Provenance(Schema):
    """What is needed to repeat the run."""

    data_sha256: str
    """SHA-256 of the shapes and the little-endian float64 values of x, then y."""
    options: dict[str, JsonValue]
    """Every option with its default filled in, as `options` can be submitted again."""
    cvi: dict[str, JsonValue] | None
    """The scheme with its defaults filled in; null if subset numbers were given."""
    groups: int | None
    """How many groups the rows were in; null if `groups` was not given."""
    model_given: bool
    """`model` was submitted. It comes back as it was, while every other field is of a new fit to these data."""
    versions: dict[str, str]
    """foldwise, Python, NumPy and SciPy."""
    seconds: float
    """Time spent on cross-validation."""


class ResultDocument(Schema):
    """The outputs of `crossval`. Errors and predictions are in the units of y. An undefined number is null."""

    method: MethodName
    """The method that ran."""
    ncomp: int
    """A: the largest size."""
    press: Table
    """(Ny·S) × A: squared errors summed in each subset; all subsets of the first y, then of the second."""
    cumpress: Table
    """Ny × A: `press` summed over subsets."""
    rmsecv: Table
    """Ny × A: root mean square error over all test predictions."""
    rmsec: Table | None
    """Ny × A: root mean square error of the model on all calibration rows."""
    cvpred: Cube | None
    """M × Ny × A: the mean of each row's test predictions; null for a row that was never tested."""
    misclassed: Cube | None
    """Discriminant mode, Ny × 2 × A: the false-positive rate, then the false-negative rate."""
    classerrcv: Table | None
    """Discriminant mode, Ny × A: the mean of the two rates."""
    reg: Cube | None
    """With `jackknife`, (A·Ny) × N × S: row a·Ny + j is y column j at a + 1 components, in preprocessed units."""
    cvi: list[list[int]]
    """Iterations × M: the subsets that were used, in a form that can be submitted again."""
    subsets: Subsets
    """Which subset is which."""
    statistics: Statistics | None
    """Q², bias and other figures of merit. Null for `pca`."""
    selection: Selection
    """How many components to use."""
    jackknife: Jackknife | None
    """With that option and at least two subsets in each iteration: tests of the coefficients."""
    diagnostics: Diagnostics | None
    """Unusual rows and important variables. Null where `per_response` gives several models."""
    diagnostics_per_response: list[Diagnostics] | None
    """Where `per_response` gives several models: the diagnostics of each, with Ny = 1, at its own suggested size."""
    cvclass: list[Label | None] | None
    """Discriminant mode, M: each tested row's class at the suggested size; 1 or 0 if y is one column of those."""
    confusion: list[list[int]] | None
    """Test predictions at that size, true class × predicted class, in the order of `classes`; or 0, then 1."""
    permutation: Permutation | None
    """With `permutations`: whether the model beats chance."""
    y: Table | None
    """M × Ny: y as it was modelled; in discriminant mode, a column of 0 and 1 for each class."""
    samples: list[Label] | None
    """Names of the rows."""
    variables: list[Label] | None
    """Names of the columns of x."""
    responses: list[Label] | None
    """Names of the columns of `y`."""
    classes: list[Label] | None
    """Discriminant mode: the class that each column of `y` marks."""
    reading: dict[str, JsonValue] | None
    """For input from a file: which columns were taken as what."""
    model: ModelDocument
    """The model on all calibration rows."""
    summary: str | None
    """With `display`: the table of errors, as text."""
    plot: str | None
    """With `plots`, from the service: the link to the plot."""
    warnings: list[Notice]
    """What to know before trusting the numbers."""
    provenance: Provenance
    """What is needed to repeat the run."""
