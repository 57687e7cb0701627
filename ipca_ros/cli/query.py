"""`ipca query`."""

import dataclasses
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ipca_ros.cli import common
from ipca_ros.cli.segment import read_map
from ipca_ros.errors import InputError, blaming

if TYPE_CHECKING:
    from ipca_ros.objects.object_map import ObjectMap

Point = tuple[float, float, float] | None


def _segmented(
    path: Path, topic: str, accumulate: bool, config: Path | None, **options: Any
) -> "ObjectMap":
    from ipca_ros.tracker import Tracker

    tracker = Tracker(common.load_segmenter(config, **options))
    placing = common.bag_settings(
        tracker.segmenter.settings, config, accumulate=accumulate, map_frame=""
    )
    cloud = read_map(path, topic, placing)
    with blaming(path):
        for note in tracker(cloud).notes:
            typer.echo(f"note: {note}", err=True)
    tracker.wait()
    return tracker.objects


def _cells(values: Any) -> str:
    return " ".join(f"{value:.2f}" for value in values)


def _print(answers: list[dict[str, Any]], kinds: dict[int, str]) -> None:
    rows = []
    for each in answers:
        goal, room = each["goal"], each["room"]
        rows.append(
            (
                each["id"],
                each["label"],
                each["name"],
                f"{each['score']:.2f}",
                f"{kinds[room]} {room}" if room in kinds else "",
                each["on"] or "",
                _cells(each["center"]),
                f"{_cells(goal['position'])}, {math.degrees(goal['yaw']):.0f}°" if goal else "none",
            )
        )
    common.print_table(("id", "label", "name", "score", "room", "on", "center (m)", "goal"), rows)


def query(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A saved object map (.npz), or any map or bag.")
    ],
    words: Annotated[
        list[str] | None,
        typer.Argument(help='Such as fridge, or "the sofa in the living room". None lists all.'),
    ] = None,
    near: Annotated[
        Point, typer.Option(help="The robot's x y z: nearest first, with goals that it can reach.")
    ] = None,
    radius: Annotated[float, typer.Option(help="The robot's, in metres, for the goals.")] = 0.3,
    limit: Annotated[int, typer.Option(min=1, help="The most answers.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    language_model: common.LanguageModel = None,
    topic: common.Topic = "",
    accumulate: Annotated[bool, typer.Option("--accumulate", help="Join a bag's scans.")] = False,
    up: common.Up = None,
    unit: common.Unit = None,
    model: common.Model = None,
    device: common.Device = None,
    config: common.Config = None,
) -> None:
    """Find objects by words, each with a goal to drive to. If there is none, the status is 1.

    Words that are no class, name or room are searched for by --language-model, if it is given.
    """
    from ipca_ros.live.queries import Question, find, why_none
    from ipca_ros.objects.object_map import ObjectMap

    if near and not all(map(math.isfinite, near)):
        raise InputError("--near must be finite")
    if source.name.lower().removesuffix(".previous").endswith(".npz"):
        objects = ObjectMap.load(source, language_model or "")
    else:
        objects = _segmented(
            source, topic, accumulate, config, model=model, device=device, up=up, unit=unit,
            language_model=language_model,
        )  # fmt: skip
    phrase = " ".join(words or ())
    unknown = objects.unknown(phrase)
    if unknown and not objects.search.encoder:
        raise InputError(f"{unknown}. To search by any words, give --language-model")
    question = Question(text=phrase, near=near) if unknown else Question(phrase, near=near)
    found, answers = find(objects, question), []
    for each in found[:limit]:
        goal = objects.approach(each.id, radius, near)
        answers.append(dataclasses.asdict(each) | {"goal": goal and dataclasses.asdict(goal)})

    if as_json:
        typer.echo(json.dumps(answers, indent=1))
    elif answers:
        _print(answers, {each.id: each.kind for each in objects.rooms})
    if found[limit:]:
        typer.echo(f"and {len(found) - limit} more: raise --limit", err=True)
    if not found:
        typer.echo(why_none(objects, question), err=True)
        raise typer.Exit(1)
