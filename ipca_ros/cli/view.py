"""`ipca view`."""

from pathlib import Path
from typing import Annotated

import typer


def view(
    result: Annotated[Path, typer.Argument(help="A result's .ply or .json, or a labelled room.")],
) -> None:
    """Look at a result in a window. It needs Open3D."""
    from ipca_ros.viz.viewer import KEYS, read_result, show

    room, document = read_result(result)
    typer.echo(KEYS)
    show(room, document)
