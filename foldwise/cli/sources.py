"""From flags that name files and columns to a job's input, read here or by a service."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_settings import BaseSettings, SettingsConfigDict

from foldwise.spec.datasets import Choice, ReadOptions
from foldwise.spec.errors import parse
from foldwise.spec.limits import JobLimits
from foldwise.tables.files import read_file
from foldwise.tables.selection import Source

if TYPE_CHECKING:
    from foldwise.client import Client


class Limits(BaseSettings, JobLimits):
    """The service's variables, such as FOLDWISE_MAX_CELLS, hold in process too."""

    model_config = SettingsConfigDict(env_prefix="FOLDWISE_", env_ignore_empty=True)


@dataclass(frozen=True)
class FileChoice:
    path: Path
    options: ReadOptions
    choice: Choice


def file_choices(path: Path, flags: Mapping[str, Any]) -> dict[str, FileChoice]:
    """By field: x, and those of y, groups and samples that the flags ask for."""
    given = {name: flags[name] for name in ReadOptions.model_fields}
    options = parse(ReadOptions, given)

    def beside_x(names: Sequence[str]) -> FileChoice:
        return FileChoice(path, options, Choice(table=flags["table"], columns=list(names) or None))

    choices = {"x": beside_x(flags["x"])}
    if flags["samples"]:
        choices["samples"] = beside_x([flags["samples"]])
    if flags.get("groups"):
        choices["groups"] = beside_x(flags["groups"])
    if flags.get("y_file") or flags.get("y_table"):
        choice = Choice(
            table=flags["y_table"], columns=list(flags["y"]) or None, id=flags["y_id"], match=flags["match"]
        )
        y_path = flags["y_file"] or path
        # The layout of one file says nothing about another's.
        y_given = (given if y_path == path else {}) | dict(each.partition("=")[::2] for each in flags["y_read"])
        choices["y"] = FileChoice(y_path, parse(ReadOptions, y_given), choice)
    elif flags.get("y"):
        choices["y"] = beside_x(flags["y"])
    return choices


def read_here(choices: Mapping[str, FileChoice], limits: JobLimits) -> dict[str, Source]:
    files = dict.fromkeys((each.path, each.options) for each in choices.values())
    books = {(path, how): read_file(path, _shown(path), how, limits) for path, how in files}
    return {field: Source(books[each.path, each.options], each.choice) for field, each in choices.items()}


@contextmanager
def uploaded(choices: Mapping[str, FileChoice], client: "Client") -> Iterator[dict[str, Any]]:
    """Dataset references by field. The uploads are deleted when the block ends."""
    with ExitStack() as stack:
        ids = {}
        for path, how in dict.fromkeys((each.path, each.options) for each in choices.values()):
            ids[path, how] = client.upload(path, **how.model_dump()).id
            stack.callback(client.delete_dataset, ids[path, how])
        yield {
            field: {"dataset": ids[each.path, each.options], **each.choice.model_dump(exclude_none=True)}
            for field, each in choices.items()
        }


def _shown(path: Path) -> str:
    return path.name.encode(errors="replace").decode()
