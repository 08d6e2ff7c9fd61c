"""The base model and the scalar types that every schema shares."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt, StrictStr


class Schema(BaseModel):
    """Frozen data that refuses unknown fields. A field's docstring is its OpenAPI description."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


def fold_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    # MATLAB and R have no separate integer literal, so 10.0 is 10.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _switch(value: Any) -> Any:
    return _SWITCH_WORDS.get(fold_case(value), value) if isinstance(value, str) else value


_SWITCH_WORDS = {"yes": True, "on": True, "auto": True, "final": True, "no": False, "off": False, "none": False}
SwitchWord = Literal["yes", "no", "on", "off", "auto", "none", "final"]
LARGEST_INTEGER = 2**53

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Integer = Annotated[StrictInt, Field(ge=-LARGEST_INTEGER, le=LARGEST_INTEGER), BeforeValidator(_whole)]
Natural = Annotated[StrictInt, Field(ge=0, le=LARGEST_INTEGER), BeforeValidator(_whole)]
Count = Annotated[StrictInt, Field(ge=1, le=LARGEST_INTEGER), BeforeValidator(_whole)]
Switch = Annotated[StrictBool, BeforeValidator(_switch, json_schema_input_type=bool | SwitchWord)]
Label = StrictStr | Annotated[StrictInt, Field(ge=-LARGEST_INTEGER, le=LARGEST_INTEGER)] | Number


def by_shape(value: Any) -> str:
    """Pick a union's branch by JSON type, so that an error describes the form that the caller meant."""
    if isinstance(value, dict | BaseModel):
        return "<object>"
    return "<list>" if isinstance(value, list | tuple) else "<scalar>"
