"""`foldwise jobs`"""

import json
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from foldwise.cli.flags import json_flag, list_flags, output_flags, server_flags
from foldwise.cli.terminal import echo_json, echo_rows, local_time, progress_bar

if TYPE_CHECKING:
    from foldwise.client import Client
    from foldwise.spec.jobs import Job

_STATUSES = click.Choice(["queued", "running", "succeeded", "failed", "cancelled"])
_job_id = click.argument("job_id", metavar="ID")
_job_ids = click.argument("job_ids", metavar="ID...", nargs=-1, required=True)


@click.group(invoke_without_command=True)
@server_flags()
@click.pass_context
def jobs(context: click.Context, /, **_: Any) -> None:
    """List, show, cancel and delete the jobs on a server."""
    if context.invoked_subcommand is None:
        context.invoke(list_jobs)


def connect(flags: dict[str, Any]) -> "Client":
    """--url and --api-key may stand before or after the subcommand."""
    from foldwise.client import Client

    context = click.get_current_context()
    inherited = context.parent.params if context.parent else {}

    def flag(name: str) -> Any:
        is_given = context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        return flags[name] if is_given else inherited.get(name, flags[name])

    return context.with_resource(Client(flag("url"), flag("api_key")))


@jobs.command("list")
@click.option("--status", type=_STATUSES, help="Only these jobs.")
@list_flags
def list_jobs(status: Any, limit: int, as_json: bool, **flags: Any) -> None:
    """List jobs, newest first."""
    found = list(islice(connect(flags).jobs(status), limit))
    echo_json(found) if as_json else echo_rows([_FIELDS, *map(_row, found)])


@jobs.command()
@_job_id
@json_flag
@server_flags()
def show(job_id: str, as_json: bool, **flags: Any) -> None:
    """Show a job's status, error and warnings."""
    job = connect(flags).job(job_id)
    if as_json:
        echo_json(job)
        return
    error = [("error", job.error.message)] if job.error else []
    echo_rows([*zip(_FIELDS, _row(job), strict=True), *error, *[("warning", each.message) for each in job.warnings]])


@jobs.command()
@_job_id
@output_flags
@server_flags()
def result(job_id: str, **flags: Any) -> None:
    """Wait for a job, and print its result."""
    from foldwise.cli.results import show_result

    with progress_bar() as progress:
        document = connect(flags).document(job_id, progress=progress)
    show_result(document, flags)


@jobs.command()
@_job_ids
@server_flags()
def cancel(job_ids: tuple[str, ...], **flags: Any) -> None:
    """Stop jobs that are queued or running."""
    client = connect(flags)
    for job_id in job_ids:
        echo_rows([("cancelled", client.cancel(job_id).id)])


@jobs.command()
@_job_ids
@server_flags()
def delete(job_ids: tuple[str, ...], **flags: Any) -> None:
    """Remove jobs and their results."""
    client = connect(flags)
    for job_id in job_ids:
        client.delete(job_id)
        echo_rows([("deleted", job_id)])


_FIELDS = ("id", "status", "progress", "created", "metadata")


def _row(job: "Job") -> tuple[str, ...]:
    metadata = json.dumps(job.metadata, ensure_ascii=False)[:80] if job.metadata else ""
    return job.id, job.status, f"{job.progress:.0%}", local_time(job.created_at), metadata
