"""The `ipca` command. Heavy imports wait until a command runs, so that `--help` is quick."""

import sys

import typer

from ipca_ros.cli import doctor, evaluate, segment, synth, train, view
from ipca_ros.cli.common import complain
from ipca_ros.errors import InputError

app = typer.Typer(
    help="Turn point-cloud maps into objects.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    segment.segment,
    view.view,
    evaluate.evaluate,
    synth.synth,
    synth.pack,
    train.train,
    train.import_,
    doctor.doctor,
):
    app.command(command.__name__.rstrip("_"))(command)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="ipca")
    except InputError as error:
        complain(error)
        sys.exit(1)
