"""The `foldwise` command. Commands import what is heavy when they run, so that `--help` answers at once."""

import click

from foldwise.cli.serve import api, serve, worker


@click.group(commands=[serve, api, worker], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="foldwise")
def main() -> None:
    """Exact, fast cross-validation for chemometrics."""
