"""`ipca train` and `ipca import`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ipca_ros.cli import common
from ipca_ros.config import Settings
from ipca_ros.datasets.catalogue import find_rooms, of_split
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError
from ipca_ros.method.architecture import PRESETS
from ipca_ros.training.recipe import read_stages


def _divide(
    sources: Sequence[Source], split: str | None, val: str | None, classes: Path | None
) -> tuple[list[Source], list[Source]]:
    """The rooms to train on, and those to validate on. No room is among both."""
    held_out = [source for source in sources if "val" in source.splits and val is None]
    if val and val != "none":
        held_out = find_rooms(Path(val), classes) if Path(val).exists() else of_split(sources, val)
    if split:
        training = of_split(sources, split)
    else:
        barred = {"test"} if val and val != "none" and not Path(val).exists() else {"test", "val"}
        training = [source for source in sources if not barred.intersection(source.splits)]
    # Whichever of the two was asked for wins.
    places = {source.path.resolve() for source in (held_out if val else training)}
    if val:
        training = [source for source in training if source.path.resolve() not in places]
    else:
        held_out = [source for source in held_out if source.path.resolve() not in places]
    if not training:
        raise InputError("every room is for validation or testing: choose some with --split")
    return training, held_out


def train(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(help="Data sets, or folders of labelled rooms.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The model file. Logs go to <out>.run beside it.")
    ],
    recipe: Annotated[Path | None, typer.Option(help="A YAML file of training settings.")] = None,
    preset: Annotated[str | None, typer.Option(help="Make a new model: default or paper.")] = None,
    init: Annotated[
        str | None, typer.Option(help="Start from a model file, or from `shipped`.")
    ] = None,
    classes: common.Classes = None,
    split: Annotated[
        str | None, typer.Option(help="Train on these splits; by default all but val and test.")
    ] = None,
    val: Annotated[
        str | None, typer.Option(help="Validate on a folder, a split or `none`; by default val.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Overrides the recipe's.")] = None,
    seed: Annotated[int | None, typer.Option(help="Overrides the recipe's.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume/--restart", help="What to do with an unfinished run.")
    ] = True,
    device: common.Device = None,
    threads: common.Threads = None,
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare the batches.")] = 1,
) -> None:
    """Train a model on the rooms' classes. After a kill, the same command goes on."""
    if preset and preset not in PRESETS:
        raise InputError(f"--preset must be one of {', '.join(PRESETS)}")
    settings = Settings().updated(common.given(device=device, threads=threads))
    options = common.given(preset=preset, steps=steps, seed=seed)
    # A bad recipe is refused before the slow imports. The model to go on with may change defaults.
    stages = read_stages(recipe, bool(init), options)
    sources = [source for path in data for source in find_rooms(path, classes)]
    training, validation = _divide(sources, split, val, classes)

    from ipca_ros.basics.distributed import ProcessGroup, own_device
    from ipca_ros.method.engine import Engine
    from ipca_ros.method.model.file import SHIPPED, load_model
    from ipca_ros.training.rehearsal import onward_recipe
    from ipca_ros.training.run import Run

    start = SHIPPED if init == "shipped" else Path(init) if init else None
    if start:
        stages = read_stages(
            recipe, True, options, onward_recipe(load_model(start).config, training)
        )
    engine = Engine(replace(settings, device=own_device(settings.device)))
    context.with_resource(engine.running(settings.threads, fixed=True))
    processes = context.with_resource(ProcessGroup.joined(engine.device))
    run = Run(
        stages, training, validation, out, start, engine.device, processes, workers, common.progress
    )
    files = [file for source in (*sources, *validation) for file in source.files]
    common.protect([*files, recipe, start, classes], [out, run.journal.best])
    if out.is_dir():
        raise InputError(f"{out} is a folder: name the model's file")

    def say(line: str) -> None:
        if processes.leads:
            print(line, flush=True)

    say(f"{len(training)} rooms to train on and {len(validation)} to validate on, on {run.device}")
    for line in run(resume):
        say(line)
    say(f"wrote {out}")


def import_(
    checkpoint: Annotated[
        Path, typer.Argument(help="A .pth file of IPCA, PointGroup, HAIS or SoftGroup.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help="The model file to write.")],
) -> None:
    """Convert a public checkpoint. No code in it is run."""
    from ipca_ros.method.model.file import save_model
    from ipca_ros.method.model.importing import import_checkpoint

    common.protect([checkpoint], [out])
    model, source = import_checkpoint(checkpoint)
    save_model(model, out, exact=True)
    if model.config.backbone_only:
        typer.echo(f"wrote {out}: the backbone and offsets of {source}, for ipca train --init")
    else:
        typer.echo(f"wrote {out}: {source}'s whole model, of {len(model.config.classes)} classes")
