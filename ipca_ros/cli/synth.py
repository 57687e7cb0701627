"""`ipca synth` and `ipca pack`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ipca_ros.cli import common
from ipca_ros.io.rooms import write_room


def synth(
    out: Annotated[Path, typer.Option("--out", "-o", help="Folder for room_<seed>.ply.")],
    rooms: Annotated[int, typer.Option(min=1, help="How many.")] = 1,
    seed: Annotated[
        int, typer.Option(min=0, help="The first room's seed; the next ones count up.")
    ] = 0,
    furniture: Annotated[
        Path | None,
        typer.Option(help="A file from `ipca pack`. Without it, all furniture is parametric."),
    ] = None,
    models: Annotated[
        Path | None, typer.Option(help="Has a folder of meshes for each class of your own.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option(help="building, office, warehouse...; mixed if not given.")
    ] = None,
    sensor: Annotated[
        str | None, typer.Option(help="handheld, robot, lidar, dome...; mixed if not given.")
    ] = None,
    spacing: Annotated[
        float, typer.Option(min=0.015, max=0.1, help="Metres between points.")
    ] = 0.025,
) -> None:
    """Make labelled rooms, as a simulated sensor sees them."""
    from ipca_ros.synth.library import Library
    from ipca_ros.synth.own_models import read_models
    from ipca_ros.synth.rooms import generate_room

    library = Library.load(furniture) if furniture else Library()
    if models:
        library = replace(library, own=read_models(models))
    for number in common.progress(range(seed, seed + rooms), rooms, "Scanning"):
        write_room(
            out / f"room_{number:06d}.ply", generate_room(number, library, kind, sensor, spacing)
        )
    typer.echo(f"wrote {rooms} labelled {'room' if rooms == 1 else 'rooms'} to {out}")


def pack(
    folder: Annotated[Path, typer.Argument(help="Holds Sweet Home 3D's .sh3f libraries.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The pack to write.")],
) -> None:
    """Simplify furniture libraries into one file for `ipca synth --furniture`."""
    from ipca_ros.synth.library import write_pack

    common.protect(folder.glob("*.sh3f"), [out])
    typer.echo(f"wrote {write_pack(folder, out)} models to {out}")
