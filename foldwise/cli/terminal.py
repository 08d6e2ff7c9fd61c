"""What commands share: output that keeps users' text as text, one-line errors, exit codes and the progress bar."""

import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any

import click

from foldwise.spec.text import printable

FAILED, BAD_INPUT, UNREACHABLE, INTERRUPTED = 1, 2, 3, 130
_QUIET_SECONDS = 0.5
_BAR_STEPS = 1000


class CommandError(click.ClickException):
    def __init__(self, message: str, exit_code: int = FAILED) -> None:
        super().__init__(one_line(message))
        self.exit_code = exit_code  # type: ignore[misc]


def as_text(text: str) -> str:
    """With control characters spelled out, so that a name in a file cannot drive the terminal."""
    visible = "\n".join(map(printable, text.split("\n")))
    encoding = sys.stdout.encoding or "utf-8"
    return visible.encode(encoding, "backslashreplace").decode(encoding)


def one_line(text: str) -> str:
    return as_text(text).replace("\n", "\\n")


def warn(message: str) -> None:
    click.echo(f"Warning: {one_line(_with_flags(message))}", err=True)


def echo_json(value: Any) -> None:
    """`value` may hold arrays and Pydantic models."""
    import orjson

    click.echo(orjson.dumps(value, lambda schema: schema.model_dump(mode="json"), orjson.OPT_SERIALIZE_NUMPY))


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def echo_rows(rows: Sequence[Sequence[object]]) -> None:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


class Commands(click.Group):
    """Turns what a command raises into one line and an exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise CommandError(" ".join(error.format_message().split()), BAD_INPUT) from None
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", INTERRUPTED) from None
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            raise _explained(error) from None


def _explained(error: Exception) -> Exception:
    from foldwise.client import ServiceError
    from foldwise.spec.errors import InputError

    match error:
        case InputError():
            return CommandError(_with_flags(error.message), BAD_INPUT)
        case ServiceError():
            is_passing = error.code == "unreachable" or error.status in (429, 502, 503, 504)
            return CommandError(error.message, UNREACHABLE if is_passing else FAILED)
        case OSError(filename=str(path)):
            return CommandError(f"{path}: {error.strerror}.")
        case MemoryError():
            return CommandError("There is not enough memory for this job.")
    return error


def _with_flags(message: str) -> str:
    """A message names a parameter as `per_response`; here it is --per-response."""
    message = re.sub(r"`table` for y\b", "--y-table", message)
    message = re.sub(r"`table` for \w+", "--table", message)
    return re.sub(r"`([a-z_]+)`", lambda match: "--" + match[1].replace("_", "-"), message)


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None]]:
    """A callback for the share that is done. The bar appears on a terminal, once the work has proved to be long."""
    began, bar = time.monotonic(), None
    with ExitStack() as stack:

        def show(fraction: float) -> None:
            nonlocal bar
            if bar is None and sys.stderr.isatty() and time.monotonic() - began > _QUIET_SECONDS and fraction < 1:
                bar = stack.enter_context(click.progressbar(length=_BAR_STEPS, label="Working", file=sys.stderr))
            if bar is not None:
                bar.update(max(int(fraction * _BAR_STEPS) - bar.pos, 0))

        yield show
