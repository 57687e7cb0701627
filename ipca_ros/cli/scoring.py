"""The work of `ipca evaluate` on rooms and on a bag, and its tables."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ipca_ros.cli import common
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError, blaming

if TYPE_CHECKING:
    from ipca_ros.basics.distributed import ProcessGroup
    from ipca_ros.segmenter import Segmenter

_AP = ("ap", "ap50", "ap25")


def _cells(row: dict[str, Any], *keys: str) -> list[str]:
    return [f"{row[key]:5.1f}" if key in row else "" for key in keys]


def _print_rooms(figures: dict[str, Any]) -> None:
    rows = []
    for name, iou in figures["iou"].items():
        row = figures["classes"].get(name, {}) | {"iou": iou}
        rows.append((name, row.get("instances", ""), *_cells(row, *_AP, "iou")))
    rows.append(("mean", "", *_cells(figures, *_AP, "miou")))
    rows.append(("the parts' oracle", "", *_cells(figures["oracle"], *_AP, "iou")))
    common.print_table(("class", "instances", "AP", "AP50", "AP25", "IoU"), rows)


def score_rooms(
    sources: Sequence[Source], segmenter: "Segmenter", processes: "ProcessGroup",
    about: dict[str, object], whole: bool, segments: bool, report: Path | None,
    submission: Path | None,
) -> dict[str, Any]:  # fmt: skip
    from ipca_ros.evaluation.ap import MIN_POINTS
    from ipca_ros.evaluation.metrics import Metrics
    from ipca_ros.evaluation.predictions import predict_as_deployed, predict_whole
    from ipca_ros.evaluation.submission import IDS, write_submission

    if submission and not IDS.keys() & set(segmenter.model.config.classes):
        raise InputError("the model has none of ScanNet's classes, so a submission would be empty")
    drawn_from, engine = segmenter.settings.min_score, segmenter.engine
    segmenter.settings = replace(segmenter.settings, min_score=0)

    def score(source: Source) -> tuple[str, Metrics, dict[str, bytes]]:
        room, views = source.read(), {}
        with blaming(source.path), engine.running(segmenter.settings.threads):
            if whole:
                prediction = predict_whole(segmenter.model, room, segments, engine.grid)
            else:
                prediction = predict_as_deployed(segmenter, room)
        if submission:
            write_submission(submission, source.name, prediction)
        if report:
            from ipca_ros.evaluation.views import room_views

            views = room_views(room, prediction, drawn_from)
        return source.name, Metrics.of(room, prediction), views

    share = processes.share(sources)
    rooms = processes.gather(map(score, common.progress(share, len(share), "Evaluating")))
    total = Metrics.pooled(metrics for _, metrics, _ in rooms)
    if not total.objects.instances and not submission:
        raise InputError(
            f"the rooms have no labelled object of {MIN_POINTS} points or more to score"
        )
    if processes.leads and total.objects.instances:
        _print_rooms(total.figures())
    if processes.leads and report:
        from ipca_ros.evaluation.report import write_rooms_report

        about = about | {"Objects drawn": f"those that score {drawn_from:g} or more"}
        write_rooms_report(report, about, total, rooms)
    return total.figures()


def replay_bag(
    path: Path, reference: Source, segmenter: "Segmenter", about: dict[str, object], topic: str,
    accumulate: bool, map_frame: str, period: float, report: Path | None, out_bag: Path | None,
) -> dict[str, Any]:  # fmt: skip
    from ipca_ros.evaluation.replay import Replay, maps_of
    from ipca_ros.io.bags import Bag
    from ipca_ros.io.result_bag import result_bag

    replay = Replay(segmenter, reference.read())
    with ExitStack() as stack:
        record = stack.enter_context(result_bag(out_bag)) if out_bag else lambda *_: None
        with blaming(path), segmenter.engine.running(segmenter.settings.threads):
            path.stat()
            bag = Bag(path, topic, lambda items, total: common.progress(items, total, "Replaying"))
            for each in maps_of(bag, segmenter.settings, accumulate, map_frame, period):
                record(each, replay.add(each))
            figures = replay.figures(bag.notes)
    maps, latency = figures["maps"], figures["latency"]
    rows = [
        (*_cells(row, "time", "coverage", *_AP), row["objects"], row["id_switches"])
        for row in [*maps[: -1 : 1 + len(maps) // 20], maps[-1]]
    ]
    common.print_table(
        ("seconds", "% mapped", "AP", "AP50", "AP25", "objects", "id switches"), rows
    )
    typer.echo(f"latency: median {latency['median']:.3f} s, worst {latency['max']:.3f} s")
    for note in figures["notes"]:
        typer.echo(f"note: {note}")
    if report:
        from ipca_ros.evaluation.report import write_replay_report

        write_replay_report(
            report, about | {"Topic": bag.topic, "Reference": reference.path}, figures
        )
    return figures
