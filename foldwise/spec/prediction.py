"""Keeping a job's model, and applying it to new rows."""

from datetime import datetime
from typing import Annotated

from pydantic import Discriminator, Field, JsonValue, Tag

from foldwise.spec.base import Count, Label, Schema, by_shape
from foldwise.spec.datasets import DatasetReference
from foldwise.spec.decisions import Limits, Table, Values
from foldwise.spec.errors import Notice
from foldwise.spec.model import ModelDocument
from foldwise.spec.options import MethodName

Size = Annotated[
    Annotated[Count, Tag("<scalar>")] | Annotated[list[Count], Tag("<list>")],
    Discriminator(by_shape, custom_error_type="size_form", custom_error_message="Give a number of components"),
]
_Row = Annotated[list[float], Field(min_length=1)]


class Sized(Schema):
    """A choice of size."""

    ncomp: Size | None = None
    """The size; after `per_response`, one size or a list of one for each y column. The default is the suggested."""


class Keep(Sized):
    """Which model to keep."""

    job: str
    """The `id` of a job that has succeeded."""


class ModelInfo(Schema):
    """A kept model. It lasts until it is deleted, whatever becomes of its job."""

    id: str
    """Names the model in paths."""
    created_at: datetime
    """When it was kept."""
    job: str
    """The job that it came from."""
    metadata: dict[str, JsonValue] | None
    """That job's `metadata`."""
    method: MethodName
    """The method that was fitted."""
    ncomp: int
    """Its size; the largest, if the y columns have sizes of their own."""
    sizes: list[int]
    """The size for each y column."""
    n_variables: int
    """Columns of x that it takes."""
    responses: list[Label] | None
    """Names of the y columns."""
    rmsecv: Values
    """The job's RMSECV at those sizes."""
    warnings: list[Notice]
    """The job's warnings."""


class KeptModel(ModelInfo):
    """A kept model, with its portable document."""

    model: ModelDocument
    """All that is needed to apply it elsewhere, or to validate it again."""


class ModelPage(Schema):
    """Kept models, newest first."""

    models: list[ModelInfo]
    """This page."""
    next_cursor: str | None
    """Pass it as `cursor` for the next page; null on the last."""


class NewRows(Schema):
    """The rows to predict."""

    x: Annotated[list[_Row], Field(min_length=1)] | _Row | DatasetReference
    """Rows of the model's variables, as measured; one such row; or a dataset."""
    samples: list[Label] | DatasetReference | str | None = None
    """A name for each row, or a column of x's dataset."""
    variables: list[Label] | None = None
    """A name or position for each column. If the model has names too, they must be the same."""


class RowDistances(Schema):
    """How far each new row lies from one calibration."""

    t2: Values
    """Hotelling's T²."""
    q: Values
    """The sum of squares of preprocessed x that the model leaves."""
    limits: Limits
    """The 95% and 99% limits for new rows."""
    outside: list[bool]
    """Whether it passes either 99% limit."""


class Prediction(Schema):
    """What a model makes of new rows."""

    ncomp: int
    """The model's size."""
    samples: list[Label] | None
    """Names of the rows."""
    responses: list[Label] | None
    """Names of the columns of `y`."""
    y: Table | None
    """Rows × Ny, in the units of y. Null for `pca`."""
    classes: list[Label] | None
    """For classes that do not overlap, each row's: the one furthest above its threshold; 1 or 0 for a single column."""
    in_class: list[list[bool]] | None
    """For classes, rows × Ny: whether `y` is above the class's threshold. A row may be in none, or in several."""
    scores: Table | None
    """`pca` only: rows × components."""
    t2: Values | None
    """Hotelling's T² of each row. This and the next two are null where `per_response` has them."""
    q: Values | None
    """The sum of squares of preprocessed x that the model leaves."""
    limits: Limits | None
    """The 95% and 99% limits for new rows."""
    outside: list[bool]
    """Whether each row passes a 99% limit, so that its prediction should not be trusted."""
    per_response: list[RowDistances] | None
    """Where each of several y columns has its own calibration: the distances from each."""
    warnings: list[Notice]
    """What was left out or assumed in reading a file."""
