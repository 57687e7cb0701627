"""`ipca segment`."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from ipca_ros.cli import common
from ipca_ros.cloud import Segmentation
from ipca_ros.errors import InputError, blaming


def _distinct_stems(inputs: Sequence[Path]) -> list[str]:
    """The second `map` becomes `map-2`. Case does not tell names apart, as on many file systems."""
    own, used, stems = {path.stem.casefold() for path in inputs}, set(), []
    for path in inputs:
        stem, numbers = path.stem, count(2)
        while stem.casefold() in used or (stem != path.stem and stem.casefold() in own):
            stem = f"{path.stem}-{next(numbers)}"
        used.add(stem.casefold())
        stems.append(stem)
    return stems


def _report(path: Path, result: Segmentation, outputs: Sequence[Path]) -> None:
    found, seconds = len(result.objects), result.seconds["total"]
    typer.echo(f"{path}: {found} objects among {len(result.cloud):,} points, in {seconds:.2f} s")
    if found:
        rows = [
            (
                each.id,
                each.label,
                f"{each.score:.2f}",
                " ".join(f"{value:6.2f}" for value in each.center),
                " ".join(f"{value:.2f}" for value in each.size),
                each.points,
            )
            for each in result.objects
        ]
        common.print_table(("id", "label", "score", "center (m)", "size (m)", "points"), rows)
    for note in result.notes:
        typer.echo(f"note: {note}")
    typer.echo(f"wrote {', '.join(map(str, outputs))}")


def segment(
    inputs: Annotated[list[Path], typer.Argument(help="PLY or PCD files, in metres with z up.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="Folder for <stem>.ply and <stem>.json.")
    ],
    picture: Annotated[bool, typer.Option("--picture", help="Also write <stem>.png.")] = False,
    model: common.Model = None,
    device: common.Device = None,
    engine: common.Engine = None,
    min_score: common.MinScore = None,
    threads: common.Threads = None,
    config: common.Config = None,
) -> None:
    """Find the objects in maps. A bad file does not stop the rest, but the exit status is 1."""
    from ipca_ros.io.files import read_cloud, write_labelled_cloud, write_objects

    writers = {".ply": write_labelled_cloud, ".json": write_objects}
    if picture:
        from ipca_ros.io.picture import write_picture

        writers[".png"] = write_picture
    outputs = [[out / (stem + suffix) for suffix in writers] for stem in _distinct_stems(inputs)]
    common.protect([*inputs, config, model], (path for paths in outputs for path in paths))
    segmenter = common.load_segmenter(
        config, model=model, device=device, engine=engine, min_score=min_score, threads=threads
    )

    failed = False
    for path, targets in zip(inputs, outputs, strict=True):
        try:
            cloud = read_cloud(path)
            with blaming(path):
                result = segmenter(cloud)
            for write, target in zip(writers.values(), targets, strict=True):
                write(target, result)
        except InputError as error:
            common.complain(error)
            failed = True
        else:
            _report(path, result, targets)
    raise typer.Exit(int(failed))
