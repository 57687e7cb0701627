"""What the commands share."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Column, Table

from ipca_ros.basics.schema import read_yaml
from ipca_ros.config import UNITS, NodeSettings, Settings
from ipca_ros.errors import InputError, blaming

if TYPE_CHECKING:
    from ipca_ros.segmenter import Segmenter

T = TypeVar("T")

_DOCS = {field.name: field.metadata["doc"] for field in fields(Settings)}
_NODE_DOCS = {field.name: field.metadata["doc"] for field in fields(NodeSettings)}
_OF_THE_NODE = {"use_sim_time", *(field.name for field in fields(NodeSettings))} - _DOCS.keys()
Model = Annotated[str | None, typer.Option(help=_DOCS["model"], metavar="FILE")]
Device = Annotated[str | None, typer.Option(help=_DOCS["device"])]
Engine = Annotated[str | None, typer.Option(help=_DOCS["engine"])]
MinScore = Annotated[
    float | None, typer.Option(help=f"{_DOCS['min_score']} [default: {Settings.min_score}]")
]
Up = Annotated[str | None, typer.Option(help=_DOCS["up"])]
Unit = Annotated[str | None, typer.Option(help=f"{_DOCS['unit']} One of {', '.join(UNITS)}.")]
Threads = Annotated[int | None, typer.Option(help=_DOCS["threads"])]
Topic = Annotated[
    str, typer.Option(help="The topic to read, if a bag has several with PointCloud2.")
]
MapFrame = Annotated[
    str,
    typer.Option(help="A fixed frame in which to accumulate; by default the root of the bag's TF."),
]
SensorFrame = Annotated[str | None, typer.Option(help=_NODE_DOCS["sensor_frame"])]
OdomTopic = Annotated[str | None, typer.Option(help=_NODE_DOCS["odom_topic"])]
PathTopic = Annotated[str | None, typer.Option(help=_NODE_DOCS["path_topic"])]
LanguageModel = Annotated[str | None, typer.Option(help=_DOCS["language_model"])]
Classes = Annotated[
    Path | None, typer.Option(help="A file of class names, one a line; by default classes.txt.")
]
Config = Annotated[
    Path | None, typer.Option(help="A YAML file of settings, or the node's parameter file.")
]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def load_segmenter(config: Path | None, **options: Any) -> "Segmenter":
    """Options that were given win over the file."""
    settings = Settings()
    if config:
        document = read_yaml(config)
        if (parameters := _parameters(document)) is not None:
            document = {k: v for k, v in parameters.items() if k not in _OF_THE_NODE}
        with blaming(config):
            settings = settings.updated(document)
    settings = settings.updated(given(**options))

    from ipca_ros.basics.distributed import own_device
    from ipca_ros.segmenter import Segmenter

    return Segmenter(replace(settings, device=own_device(settings.device)))


def bag_settings(settings: Settings, config: Path | None, **options: Any) -> NodeSettings:
    """How a bag's scans are placed. Options that were given win over the node's parameter file."""
    placing = ("sensor_frame", "odom_frame", "odom_topic", "path_topic")
    parameters = _parameters(read_yaml(config)) or {} if config else {}
    with blaming(config):
        of_file = NodeSettings(**vars(settings)).updated(
            {k: parameters[k] for k in placing if k in parameters}
        )
    return of_file.updated(given(**options))


def _parameters(document: Any) -> dict[str, Any] | None:
    """Those of a node's parameter file; None for any other document."""
    match list(document.values()) if isinstance(document, dict) else None:
        case [{"ros__parameters": dict(parameters)}]:
            return parameters
    return None


def protect(inputs: Iterable[str | Path | None], outputs: Iterable[Path]) -> None:
    """Refuse to go on if an output is one of the inputs, under any name."""

    def identities(paths: Iterable[Path]) -> dict[tuple[int, int], Path]:
        found = {}
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                found[status.st_dev, status.st_ino] = path
        return found

    read = identities(Path(path).expanduser() for path in inputs if path)
    for identity, path in identities(outputs).items():
        if identity in read:
            raise InputError(f"{path} is an input and would be overwritten: choose another output")


def _console(stderr: bool = False) -> Console:
    # Names of files and classes are the user's text, never markup.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def complain(error: InputError) -> None:
    typer.echo(f"error: {error}", err=True)


def progress(items: Iterable[T], total: int, description: str) -> Iterable[T]:
    console = _console(stderr=True)
    return track(
        items, description, total, console=console, transient=True, disable=not console.is_terminal
    )


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None)
    for row in rows:
        table.add_row(*map(str, row))
    _console().print(table)
