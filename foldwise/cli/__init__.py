"""The `foldwise` command. Commands import what is heavy when they run, so that `--help` answers at once."""

import click

from foldwise.cli import jobs, models, run, serve
from foldwise.cli.terminal import Commands

COMMANDS = [run.run, jobs.jobs, models.models, models.predict, serve.serve, serve.api, serve.worker]


@click.group(cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="foldwise")
def main() -> None:
    """Exact, fast cross-validation for chemometrics."""
