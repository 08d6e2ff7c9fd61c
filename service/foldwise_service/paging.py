"""The query of a route that lists things, newest first."""

from typing import Annotated

from pydantic import Field

from foldwise.spec.base import Schema


class PageQuery(Schema):
    limit: Annotated[int, Field(ge=1, le=1000)] = 50
    """The most that one page holds."""
    cursor: Annotated[str | None, Field(pattern=r"^[0-9]{1,15}$")] = None
    """The `next_cursor` of the page before."""
