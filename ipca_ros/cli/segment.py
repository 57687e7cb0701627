"""`ipca segment`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count, starmap
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from ipca_ros.cli import common
from ipca_ros.cloud import Cloud, Segmentation
from ipca_ros.config import NodeSettings
from ipca_ros.errors import InputError, blaming

T = TypeVar("T")

_LISTED = 50  # objects


def _stem(path: Path) -> str:
    """A bag's folder gives its whole name, in which dots are common."""
    path = path.parent if path.name == "metadata.yaml" else path
    if path.is_dir():
        return path.resolve().name
    if path.suffix.lower() in (".zstd", ".zst", ".active"):  # these follow a bag's own suffix
        path = path.with_suffix("")
    return path.stem


def _distinct_stems(inputs: Sequence[Path]) -> list[str]:
    """The second `map` becomes `map-2`. Case does not tell names apart, as on many file systems."""
    own, used, stems = {_stem(path).casefold() for path in inputs}, set(), []
    for first in map(_stem, inputs):
        stem, numbers = first, count(2)
        while stem.casefold() in used or (stem != first and stem.casefold() in own):
            stem = f"{first}-{next(numbers)}"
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
            for each in result.objects[:_LISTED]
        ]
        common.print_table(("id", "label", "score", "center (m)", "size (m)", "points"), rows)
    if found > _LISTED:
        typer.echo(f"and {found - _LISTED} more, in the JSON file")
    for note in result.notes:
        typer.echo(f"note: {note}")
    typer.echo(f"wrote {', '.join(map(str, outputs))}")


def read_map(path: Path, topic: str, settings: NodeSettings) -> Cloud:
    """A file, a bag's last map or its scans joined, or the scans that the node has saved."""
    from ipca_ros.io.files import is_bag, read_cloud

    if path.suffix == ".scans":
        from ipca_ros.maps.scans import storage

        return storage.read(path, settings).cloud()
    if not is_bag(path):
        return read_cloud(path)

    from ipca_ros.io.bags import Bag
    from ipca_ros.live.playing import last_map

    with blaming(path):
        return last_map(Bag(path, topic, partial(common.progress, description="Reading")), settings)


def _over_tiles(tiles: Sequence[T]) -> Iterable[T]:
    return common.progress(tiles, len(tiles), "Segmenting")


def segment(
    context: typer.Context,
    inputs: Annotated[
        list[Path], typer.Argument(help="Point-cloud files, OctoMaps, meshes or ROS bags.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="Folder for <stem>.ply and <stem>.json.")
    ],
    picture: Annotated[bool, typer.Option("--picture", help="Also write <stem>.png.")] = False,
    topic: common.Topic = "",
    accumulate: Annotated[
        bool,
        typer.Option("--accumulate", help="Join a bag's scans; otherwise take its last cloud."),
    ] = False,
    map_frame: common.MapFrame = "",
    sensor_frame: common.SensorFrame = None,
    odom_topic: common.OdomTopic = None,
    path_topic: common.PathTopic = None,
    objects: Annotated[
        Path | None, typer.Option(help="A saved object map, whose ids and corrections are taken.")
    ] = None,
    save: Annotated[
        bool, typer.Option("--save", help="Also write the object map, as <stem>.npz.")
    ] = False,
    language_model: common.LanguageModel = None,
    up: common.Up = None,
    unit: common.Unit = None,
    model: common.Model = None,
    device: common.Device = None,
    engine: common.Engine = None,
    min_score: common.MinScore = None,
    threads: common.Threads = None,
    config: common.Config = None,
) -> None:
    """Find the objects in maps. A bad file does not stop the rest, but the exit status is 1."""
    from ipca_ros.basics.distributed import ProcessGroup
    from ipca_ros.io.files import write_labelled_cloud, write_objects
    from ipca_ros.objects.object_map import ObjectMap
    from ipca_ros.tracker import Tracker

    writers = {".ply": write_labelled_cloud, ".json": write_objects}
    if picture:
        from ipca_ros.viz.picture import write_picture

        writers[".png"] = write_picture
    segmenter = common.load_segmenter(
        config, model=model, device=device, engine=engine, min_score=min_score, threads=threads,
        up=up, unit=unit, language_model=language_model,
    )  # fmt: skip
    placing = common.bag_settings(
        segmenter.settings, config, accumulate=accumulate, map_frame=map_frame,
        sensor_frame=sensor_frame, odom_topic=odom_topic, path_topic=path_topic,
    )  # fmt: skip
    suffixes = [*writers, ".npz"] if save else list(writers)
    outputs = [[out / (stem + suffix) for suffix in suffixes] for stem in _distinct_stems(inputs)]
    common.protect([*inputs, config, objects, segmenter.settings.model], chain(*outputs))

    def process(path: Path, targets: list[Path]) -> None:
        cloud = read_map(path, topic, placing)
        if unit == "m":  # the default of the setting, which on its own gives way to a header
            cloud = replace(cloud, metres_per_unit=1.0)
        tracker = Tracker(segmenter, ObjectMap.load(objects) if objects else None)
        with blaming(path):
            result = tracker(cloud, progress=_over_tiles)
        for write, target in zip(writers.values(), targets, strict=False):
            write(target, result)
        if save:
            tracker.wait()
            tracker.objects.save(targets[-1])
        _report(path, result, targets)

    def succeeds(path: Path, targets: list[Path]) -> bool:
        try:
            process(path, targets)
        except (InputError, MemoryError) as error:
            common.complain(
                error if isinstance(error, InputError) else InputError(f"{path}: out of memory")
            )
            return False
        return True

    # Every process waits for the rest: torchrun would stop them at the first that fails.
    processes = context.with_resource(ProcessGroup.joined(segmenter.engine.device))
    share = processes.share(list(zip(inputs, outputs, strict=True)))
    raise typer.Exit(int(not all(processes.gather(starmap(succeeds, share)))))
