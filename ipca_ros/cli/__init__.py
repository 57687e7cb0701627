"""The `ipca` command. Heavy imports wait until a command runs, so that `--help` is quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from ipca_ros import __version__
from ipca_ros.cli import doctor, evaluate, query, segment, synth, train, view
from ipca_ros.cli.common import complain
from ipca_ros.errors import InputError

app = typer.Typer(
    help="Turn point-cloud maps into objects.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    segment.segment,
    query.query,
    view.view,
    evaluate.evaluate,
    synth.synth,
    synth.pack,
    train.train,
    train.import_,
    doctor.doctor,
):
    app.command(command.__name__.rstrip("_"))(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"ipca {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_print_version),
    ] = False,
) -> None:
    """The options that come before a command."""


def main(arguments: list[str] | None = None) -> None:
    # Otherwise the collector walks all of torch again and again, as it loads and at the exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="ipca")
    except InputError as error:
        complain(error)
        sys.exit(1)
