"""How large a job may be."""

from pydantic import BaseModel, ConfigDict, PositiveInt

LARGEST_VALUE = 1e40
"""Sixth powers of the data occur in PLS, and must stay inside the range of a double."""


class JobLimits(BaseModel):
    """Limits on one job, checked before it is accepted."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    max_cells: PositiveInt = 200_000_000
    """Rows × variables of x."""
    max_subsets: PositiveInt = 1_000_000
    """Subsets × iterations × (1 + permutations)."""
    max_memory_bytes: PositiveInt = 8 * 2**30
    """The estimated peak memory of the job."""
    max_result_bytes: PositiveInt = 2**30
    """The estimated size of the result as JSON."""
