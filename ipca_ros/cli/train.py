"""`ipca train`."""

from collections import defaultdict, deque
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from ipca_ros.cli import common
from ipca_ros.config import PRESETS, Settings
from ipca_ros.errors import InputError, blaming
from ipca_ros.io.rooms import files_of, find_rooms, read_room
from ipca_ros.schema import read_yaml
from ipca_ros.training.recipe import FINE_TUNING, Recipe

_REPORT_EVERY = 100  # steps


def train(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="A folder of labelled rooms.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The model file; rewritten every 100 steps.")
    ],
    recipe: Annotated[Path | None, typer.Option(help="A YAML file of training settings.")] = None,
    preset: Annotated[str | None, typer.Option(help="Start a new model: default or paper.")] = None,
    init: Annotated[
        str | None, typer.Option(help="Go on from a model file, or from `shipped`.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Overrides the recipe's.")] = None,
    seed: Annotated[int | None, typer.Option(help="Overrides the recipe's.")] = None,
    device: common.Device = None,
    threads: common.Threads = None,
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare the batches.")] = 1,
) -> None:
    """Train a model. It takes its classes from the first room, beside any that it has."""
    if preset and (init or preset not in PRESETS):
        raise InputError(f"--preset must be one of {', '.join(PRESETS)}, and cannot go with --init")
    settings = Settings().updated(common.given(device=device, threads=threads))
    document = read_yaml(recipe) if recipe else {}
    with blaming(recipe):
        changes = document.pop("model", {}) if isinstance(document, dict) else {}
        plan = (FINE_TUNING if init else Recipe()).updated(document)
        if changes and init:
            raise InputError("`model` describes a new model, and cannot go with --init")
    plan = plan.updated(common.given(steps=steps, seed=seed))
    paths = find_rooms(data)

    import torch

    from ipca_ros.engines import Engine
    from ipca_ros.model.file import SHIPPED, load_model, save_model
    from ipca_ros.model.ipca import IPCA
    from ipca_ros.training import trainer
    from ipca_ros.training.team import Team

    start = SHIPPED if init == "shipped" else Path(init) if init else None
    common.protect([*files_of(paths), recipe, start], [out])
    torch.manual_seed(plan.seed)
    classes = read_room(paths[0]).classes
    if start:
        model = load_model(start).with_classes(classes)
    else:
        config = PRESETS[preset or "default"].updated({"classes": classes})
        with blaming(recipe):
            model = IPCA(config.updated(changes))
    engine = Engine(settings)
    context.with_resource(engine.running(settings.threads))
    model.to(engine.device)

    team = Team.join()
    updates = trainer.train(model, paths, plan, team, workers)
    if team.rank:  # the first process reports and saves
        deque(updates, maxlen=0)
        return
    typer.echo(f"training on {len(paths)} rooms for {plan.steps} steps, on {model.device}")
    recent = defaultdict(list)
    for step, losses in enumerate(common.progress(updates, plan.steps, "Training"), 1):
        for name, loss in losses.items():
            recent[name].append(loss)
        if step % _REPORT_EVERY == 0 or step == plan.steps:
            save_model(model, out)
            means = "  ".join(f"{name} {fmean(values):.3f}" for name, values in recent.items())
            print(f"step {step}  {means}", flush=True)
            recent.clear()
    typer.echo(f"wrote {out}")
