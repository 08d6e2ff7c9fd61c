"""Exact, fast cross-validation for chemometrics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.client import Client
    from foldwise.core.predict import model_at_size, predict
    from foldwise.core.result import Result
    from foldwise.core.run import crossval
    from foldwise.spec.errors import InputError

__all__ = ["Client", "InputError", "Result", "crossval", "model_at_size", "predict"]

# Imported on first use, so that the command line starts without NumPy.
_HOMES = {
    "Client": "client",
    "InputError": "spec.errors",
    "Result": "core.result",
    "crossval": "core.run",
    "model_at_size": "core.predict",
    "predict": "core.predict",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)
