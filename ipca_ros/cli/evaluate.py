"""`ipca evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ipca_ros.cli import common
from ipca_ros.io.atomic import write_atomically
from ipca_ros.io.rooms import files_of, find_rooms


def evaluate(
    data: Annotated[Path, typer.Argument(help="A labelled room, or a folder of them.")],
    json_file: Annotated[
        Path | None, typer.Option("--json", help="Write the figures here.")
    ] = None,
    model: common.Model = None,
    device: common.Device = None,
    engine: common.Engine = None,
    threads: common.Threads = None,
    config: common.Config = None,
) -> None:
    """Measure AP, AP50 and AP25 by ScanNet's rules, over objects of every score."""
    paths = find_rooms(data)
    segmenter = common.load_segmenter(
        config, model=model, device=device, engine=engine, threads=threads, min_score=0
    )
    common.protect(
        [*files_of(paths), config, segmenter.settings.model], [json_file] if json_file else []
    )

    from ipca_ros.evaluation import rooms

    report = rooms.evaluate(segmenter, common.progress(paths, len(paths), "Evaluating"))
    rows = [*report["classes"].items(), (f"mean, {report['rooms']} rooms", report)]
    common.print_table(
        ("class", "instances", "AP", "AP50", "AP25"),
        [
            (name, row.get("instances", ""), *(f"{row[k]:5.1f}" for k in ("ap", "ap50", "ap25")))
            for name, row in rows
        ],
    )
    if json_file:
        write_atomically(json_file, json.dumps(report, indent=1).encode() + b"\n")
