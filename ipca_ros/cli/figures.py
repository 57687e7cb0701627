"""The tables of `ipca evaluate`."""

from typing import Any

import typer

from ipca_ros.cli import common

_AP = ("ap", "ap50", "ap25")
_LISTED_MAPS = 20  # about a screenful; the JSON file has them all


def _cells(row: dict[str, Any], *keys: str) -> list[str]:
    return [f"{row[key]:5.1f}" if key in row else "" for key in keys]


def print_rooms(figures: dict[str, Any]) -> None:
    rows = []
    for name, iou in figures["iou"].items():
        row = figures["classes"].get(name, {}) | {"iou": iou}
        rows.append((name, row.get("instances", ""), *_cells(row, *_AP, "iou")))
    rows.append(("mean", "", *_cells(figures, *_AP, "miou")))
    rows.append(("the parts' oracle", "", *_cells(figures["oracle"], *_AP, "iou")))
    common.print_table(("class", "instances", "AP", "AP50", "AP25", "IoU"), rows)


def print_replay(figures: dict[str, Any]) -> None:
    *earlier, last = figures["maps"]
    step = 1 + len(earlier) // _LISTED_MAPS
    rows = [
        (*_cells(row, "time", "coverage", *_AP), row["objects"], row.get("id_switches", ""))
        for row in [*earlier[::step], last]
    ]
    common.print_table(
        ("seconds", "% mapped", "AP", "AP50", "AP25", "objects", "id switches"), rows
    )
    latency = figures["latency"]
    typer.echo(f"latency: median {latency['median']:.3f} s, worst {latency['max']:.3f} s")
    typer.echo(
        f"{figures['objects']} objects; on the way {figures['disappearances']} went, "
        f"{figures['blinks']} of them came back (blinks), {figures['class_changes']} changed "
        f"class, and {figures['namings']} got a first name"
    )
    if delay := figures.get("first_detection"):
        typer.echo(
            f"from half seen to published: median {delay['median']:.1f} s, worst "
            f"{delay['max']:.1f} s, for {delay['objects']} objects"
        )
    for note in figures["notes"]:
        typer.echo(f"note: {note}")
