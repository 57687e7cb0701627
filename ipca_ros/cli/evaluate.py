"""`ipca evaluate`."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.cli import common
from ipca_ros.cli.figures import print_replay, print_rooms
from ipca_ros.datasets.catalogue import find_rooms, of_split
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError, blaming

if TYPE_CHECKING:
    from ipca_ros.basics.distributed import ProcessGroup
    from ipca_ros.evaluation.rooms import RoomScorer

_SCAN_PERIOD = 2.0  # seconds; scoring the map after every scan would take far longer than the run


def _score_rooms(
    scorer: "RoomScorer", sources: list[Source], processes: "ProcessGroup",
    report: Path | None, about: dict[str, object],
) -> dict[str, Any]:  # fmt: skip
    """Each process scores its share, and the leading one prints and writes."""
    share = processes.share(sources)
    rooms = processes.gather(map(scorer.score, common.progress(share, len(share), "Evaluating")))
    total = scorer.total(rooms)
    if processes.leads and total.objects.instances:
        print_rooms(total.figures())
    if processes.leads and report:
        from ipca_ros.evaluation.report import write_rooms_report

        drawn = f"those that score {scorer.segmenter.settings.min_score:g} or more"
        write_rooms_report(report, about | {"Objects drawn": drawn}, total, rooms)
    return total.figures()


def evaluate(
    context: typer.Context,
    data: Annotated[
        Path, typer.Argument(help="A data set, a labelled room or a folder of them; or a bag.")
    ],
    json_file: Annotated[Path | None, typer.Option("--json", help="Write the figures.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report.")] = None,
    classes: common.Classes = None,
    split: Annotated[
        str | None, typer.Option(help="Such as train or Area_5. By default val, or else all.")
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="As the papers do: z up, no tiles, nothing screened.")
    ] = False,
    segments: Annotated[
        bool, typer.Option("--segments", help="--whole, with the data set's segments as the parts.")
    ] = False,
    voting: Annotated[
        bool | None, typer.Option(help="PBNet's voting; by default as the model has it.")
    ] = None,
    submission: Annotated[
        Path | None, typer.Option(help="Write a folder for ScanNet's benchmark.")
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(help="For a bag: the labelled map, in the bag's frame.")
    ] = None,
    topic: common.Topic = "",
    accumulate: Annotated[
        bool, typer.Option("--accumulate", help="The bag has scans to join, not whole maps.")
    ] = False,
    map_frame: common.MapFrame = "",
    sensor_frame: common.SensorFrame = None,
    odom_topic: common.OdomTopic = None,
    path_topic: common.PathTopic = None,
    period: Annotated[
        float | None,
        typer.Option(min=0, help="Least seconds between maps. [default: 0; 2 with --accumulate]"),
    ] = None,
    out_bag: Annotated[Path | None, typer.Option(help="Write a bag's results as a bag.")] = None,
    up: common.Up = None,
    unit: common.Unit = None,
    model: common.Model = None,
    device: common.Device = None,
    engine: common.Engine = None,
    threads: common.Threads = None,
    config: common.Config = None,
) -> None:
    """Measure AP, AP50 and AP25 by ScanNet's rules, over objects of every score."""
    from ipca_ros.io.files import looks_like_a_bag

    of_bags = topic or accumulate or map_frame or period is not None or out_bag
    is_bag = bool(reference or of_bags or sensor_frame or odom_topic or looks_like_a_bag(data))
    if is_bag and not (reference or out_bag or json_file or report):
        raise InputError(
            "a bag is scored against a labelled map: give that with --reference. Without one, "
            "--out-bag, --json and --report give its objects and how steady they are"
        )
    if is_bag and (split or whole or segments or submission):
        raise InputError("--split, --whole, --segments and --submission are for rooms, not a bag")
    sources = [] if is_bag and not reference else find_rooms(reference or data, classes)
    split = split or ("val" if any("val" in each.splits for each in sources) else "all")
    sources, whole = of_split(sources, split) if sources else [], whole or segments
    if reference and len(sources) > 1:
        raise InputError(f"{reference} has {len(sources)} rooms, and a reference must be one")
    names = [source.name for source in sources]
    if submission and len({*names}) < len(names):
        raise InputError("two rooms have one name, so their submissions would overwrite each other")
    segmenter = common.load_segmenter(
        config, model=model, device=device, engine=engine, threads=threads, up=up, unit=unit
    )
    settings = segmenter.settings
    if whole and (settings.unit != "m" or settings.up_vector not in (None, (0, 0, 1))):
        raise InputError("--whole and --segments take rooms in metres, with z up")
    if voting is not None:
        segmenter.model.config = segmenter.model.config.updated({"grouping": {"voting": voting}})
    outputs = [each for each in (json_file, report) if each]
    inputs = [file for source in sources for file in source.files] + (
        [data, *data.glob("*")] if is_bag else []
    )
    listings = [submission / f"{name}.txt" for name in names] if submission else []
    common.protect([*inputs, config, classes, settings.model], [*outputs, *listings])
    if len({each.resolve() for each in outputs}) < len(outputs):
        raise InputError("--json and --report name the same file")

    from ipca_ros.basics.distributed import ProcessGroup

    processes = context.with_resource(ProcessGroup.joined(segmenter.engine.device))
    about: dict[str, object] = {"Data": data, "Model": settings.model or "the shipped one"}
    if is_bag and processes.size > 1:
        raise InputError("a bag is replayed in order, by one process: leave out torchrun")
    if is_bag:
        from ipca_ros.evaluation.replay import replay_bag
        from ipca_ros.io.bags import Bag

        if period is None:
            period = _SCAN_PERIOD if accumulate else 0
        labelled = sources[0].read() if sources else None
        placing = common.bag_settings(
            settings, config, accumulate=accumulate, map_frame=map_frame,
            sensor_frame=sensor_frame, odom_topic=odom_topic, path_topic=path_topic,
        )  # fmt: skip
        with blaming(data):
            bag = Bag(data, topic, partial(common.progress, description="Replaying"))
            figures = replay_bag(bag, placing, period, segmenter, labelled, out_bag)
        print_replay(figures)
        if report:
            from ipca_ros.evaluation.report import write_replay_report

            about |= {"Topic": bag.topic, "Reference": sources[0].path if sources else "none"}
            write_replay_report(report, about, figures)
    else:
        from ipca_ros.evaluation.rooms import RoomScorer

        kinds = ", ".join(sorted({source.splits[0] for source in sources if source.splits}))
        if processes.leads:
            typer.echo(f"rooms: {len(sources)}" + (f", of the split {kinds}" if kinds else ""))
        taken = "whole, with their own segments" if segments else "whole" if whole else "as maps"
        about |= {"Split": split, "Rooms taken": taken}
        scorer = RoomScorer(segmenter, whole, segments, bool(report), submission)
        figures = _score_rooms(scorer, sources, processes, report, about)
    if processes.leads and json_file:
        write_atomically(json_file, json.dumps(figures, indent=1).encode() + b"\n")
    if processes.leads and (
        written := [str(each) for each in (*outputs, submission, out_bag) if each]
    ):
        typer.echo(f"wrote {', '.join(written)}")
