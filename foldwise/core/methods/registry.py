"""The methods by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from foldwise.core.engine.batch import Batch
from foldwise.core.methods.cls import cls
from foldwise.core.methods.components import Components
from foldwise.core.methods.mlr import mlr
from foldwise.core.methods.pcr import correlation_pcr, pcr, principal_components
from foldwise.core.methods.pls import nipals, simpls
from foldwise.spec.options import MethodName

Work = Literal["recurrence", "eigenvectors", "solve", "cross"]


@dataclass(frozen=True)
class Method:
    fit: Callable[[Batch, int], Components]
    work: Work
    """What it asks of a batch, for the choice of a route."""


METHODS: dict[MethodName, Method] = {
    "sim": Method(simpls, "recurrence"),
    "nip": Method(nipals, "recurrence"),
    "pcr": Method(pcr, "eigenvectors"),
    "correlationpcr": Method(correlation_pcr, "eigenvectors"),
    "pca": Method(principal_components, "eigenvectors"),
    "lwr": Method(principal_components, "eigenvectors"),
    "mlr": Method(mlr, "solve"),
    "cls": Method(cls, "cross"),
}
