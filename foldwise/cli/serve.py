"""`foldwise serve`, `foldwise api` and `foldwise worker`. Each part runs as a process of its own."""

import os
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from foldwise.spec.settings import Settings

_host = click.option("--host", help="Address to listen on. Any but loopback needs API keys.  [default: 127.0.0.1]")
_port = click.option("--port", type=int, help="Port to listen on; 0 takes a free one.  [default: 8000]")
_data_dir = click.option("--data-dir", metavar="DIR", help="Where jobs are kept.  [default: ./foldwise-data]")
_workers = click.option("--workers", type=int, help="Jobs to run at once.  [default: one a core, at most 8]")
_queues = click.option("--queues", metavar="NAMES", help="Queues to take jobs from.  [default: short,long]")
_EPILOG = "Every option is also an environment variable, such as FOLDWISE_DATA_DIR. docs/operations.md lists the rest."


@click.command(epilog=_EPILOG)
@_host
@_port
@_data_dir
@_workers
def serve(**flags: Any) -> None:
    """Run the API, a worker and a private Redis.

    A part that dies is started again. Ctrl-C stops them all. With FOLDWISE_REDIS_URL set, that Redis is used.
    """
    from foldwise.cli.supervisor import supervise

    supervise(_settings(flags))


@click.command(epilog=_EPILOG)
@_host
@_port
@_data_dir
def api(**flags: Any) -> None:
    """Run the API alone, against FOLDWISE_REDIS_URL."""
    from foldwise.cli.parts import address_of, api_command, listen

    listener = listen(_settings(flags, needs_redis=True))
    click.echo(f"foldwise is listening on {address_of(listener)}")
    listener.set_inheritable(True)
    command = api_command(listener)
    os.execv(command[0], command)


@click.command(epilog=_EPILOG)
@_data_dir
@_workers
@_queues
def worker(**flags: Any) -> None:
    """Run a worker alone, against FOLDWISE_REDIS_URL."""
    from foldwise.cli.parts import WORKER_COMMAND

    _settings(flags, needs_redis=True)
    os.execv(WORKER_COMMAND[0], WORKER_COMMAND)


def _settings(flags: dict[str, Any], *, needs_redis: bool = False) -> "Settings":
    """Flags go into the environment, which is where the parts read their settings."""
    from pydantic import ValidationError

    from foldwise.spec.settings import Settings

    os.environ.update({f"FOLDWISE_{name.upper()}": str(value) for name, value in flags.items() if value is not None})
    try:
        settings = Settings()
    except ValidationError as error:
        first = error.errors()[0]  # Its value is left out, since that may be a key.
        subject = f"FOLDWISE_{first['loc'][0]}: ".upper() if first["loc"] else ""
        raise click.ClickException(f"{subject}{first['msg'].removeprefix('Value error, ')}.") from None
    if needs_redis and settings.redis_url is None:
        raise click.ClickException("Set FOLDWISE_REDIS_URL, or run `foldwise serve`, which starts its own Redis.")
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise click.ClickException(f"Cannot make the data directory {settings.data_dir}: {error.strerror}.") from None
    if not os.access(settings.data_dir, os.W_OK):
        raise click.ClickException(f"Cannot write to the data directory {settings.data_dir}.")
    return settings
