"""`cvi` and `pcacvi`: how rows, and the variables of a PCA, are dealt into subsets."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, StrictInt, Tag, model_validator

from foldwise.spec.base import Count, Integer, Schema, Switch, by_shape, fold_case

DEFAULT_SPLITS = 10
ALWAYS_TESTED, ALWAYS_CALIBRATES, UNUSED = -2, -1, 0

SchemeName = Annotated[Literal["loo", "vet", "con", "rnd"], BeforeValidator(fold_case)]


class Scheme(Schema):
    """A named way to deal out subsets. `["vet", 10, 2]` and `"vet:10:2"` are short for method, splits, iterations."""

    method: SchemeName = "vet"
    """Leave one out, venetian blinds, contiguous blocks or random subsets."""
    splits: Annotated[Count, Field(ge=2)] | None = None
    """Number of subsets. The default is 10, or the number of rows or groups if that is smaller."""
    iterations: Count = 1
    """How many times the rows are dealt out."""
    thickness: Count = 1
    """`vet` only: consecutive rows in each blind."""
    stratify: Switch = False
    """`rnd` only: give each subset its share of every class, or of the range of y."""

    @model_validator(mode="after")
    def _parameters_apply(self) -> Self:
        if self.thickness != 1 and self.method != "vet":
            raise ValueError(f"thickness applies to vet only, not to {self.method}")
        if self.stratify and self.method != "rnd":
            raise ValueError(f"stratify applies to rnd only, not to {self.method}")
        if self.method == "loo" and (self.splits is not None or self.iterations != 1):
            raise ValueError("loo takes no splits or iterations")
        return self


def _expand_scheme(value: Any) -> Any:
    if isinstance(value, str):
        value = [int(part) if part.strip().isdecimal() else part for part in value.split(":")]
    if not (isinstance(value, list | tuple) and value and isinstance(value[0], str)):
        return value
    if len(value) > 3:
        raise ValueError("give at most a method, splits and iterations")
    # PLS_Toolbox scripts pass splits and iterations with loo, and its documentation says that they are not used.
    names = ("method",) if fold_case(value[0]) == "loo" else ("method", "splits", "iterations")
    return dict(zip(names, value, strict=False))


def _cvi_form(value: Any) -> str:
    nested = isinstance(value, list | tuple) and bool(value) and isinstance(value[0], list | tuple)
    return "<lists>" if nested else by_shape(value)


_ShortScheme = str | list[SchemeName | StrictInt]
_Codes = list[Annotated[Integer, Field(ge=ALWAYS_TESTED)]]

Cvi = Annotated[
    Annotated[Scheme, Tag("<object>")] | Annotated[_Codes, Tag("<list>")] | Annotated[list[_Codes], Tag("<lists>")],
    Discriminator(
        _cvi_form,
        custom_error_type="cvi_form",
        custom_error_message='Give a scheme such as ["vet", 10], or one subset number for each row',
    ),
    BeforeValidator(_expand_scheme, json_schema_input_type=Scheme | _ShortScheme | list[int] | list[list[int]]),
]
PcaCvi = Annotated[Scheme, BeforeValidator(_expand_scheme, json_schema_input_type=Scheme | _ShortScheme)]
