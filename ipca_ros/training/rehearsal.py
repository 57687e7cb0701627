"""Fine-tuning that does not forget: generated rooms to mix in, and others on which to check."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ipca_ros.basics.classes import OBJECT, SCANNET
from ipca_ros.basics.distributed import ProcessGroup
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.datasets.source import Source
from ipca_ros.evaluation.ap import Evaluator
from ipca_ros.evaluation.predictions import predict_whole
from ipca_ros.io.rooms import write_room
from ipca_ros.method.architecture import ModelConfig
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training.recipe import ADDING_CLASSES, CONTINUING, FINE_TUNING, Recipe

# Both lie far above the seeds of the shipped model's rooms and of the docs' examples.
_MIXED_SEED, _CHECK_SEED = 3_000_000, 4_000_000
MOST_MIXED = 200  # rooms, which take about a minute to generate
CHECK_ROOMS = 20
_SPACING = 0.03  # metres, as in the shipped model's training
_FEWEST_INSTANCES = 5  # A class with fewer moves by tens of points through chance alone.
_NOTABLE = 10  # points of AP50


def learnt_from_the_generator(config: ModelConfig) -> bool:
    """Whether a model descends from a shipped one, as far as its file shows."""
    return config.inputs != "centred" and set(SCANNET) <= set(config.classes)


def onward_recipe(start: ModelConfig, rooms: Sequence[Source]) -> Recipe:
    """The defaults for going on with a model. A sample of the rooms shows their classes."""
    if not learnt_from_the_generator(start):
        return CONTINUING
    classes = {name for room in rooms[:: 1 + len(rooms) // 20] for name in room.read().classes}
    return FINE_TUNING if classes <= set(start.classes) else ADDING_CLASSES


def seeds(mixed: int) -> tuple[range, range]:
    """The seeds of the rooms to mix in, for so many draws, and of those on which to check."""
    count = min(max(mixed, 1), MOST_MIXED)
    return range(_MIXED_SEED, _MIXED_SEED + count), range(_CHECK_SEED, _CHECK_SEED + CHECK_ROOMS)


def generated(folder: Path, numbers: Iterable[int]) -> list[Source]:
    """The rooms of these seeds, which are written to the folder unless they are there already."""
    sources = []
    for seed in numbers:
        path = folder / f"room_{seed}.ply"
        if not path.exists():
            write_room(path, generate_room(seed, spacing=_SPACING))
        sources += find_rooms(path)
    return sources


def _evaluated(model: IPCA, sources: Sequence[Source], processes: ProcessGroup) -> Evaluator:
    own = []
    for source in processes.share(sources):
        room, evaluator = source.read(), Evaluator()
        found = predict_whole(model, room, segments=False)
        evaluator.add(room, found.instance, found.scores)
        own.append(evaluator)
    pooled = Evaluator()
    for evaluator in processes.gather(own):
        pooled.pool(evaluator)
    return pooled


def report(before: IPCA, after: IPCA, sources: Sequence[Source], processes: ProcessGroup) -> str:
    """How the classes of the model before have fared, on generated rooms that neither has seen."""
    old, new = (_evaluated(model, sources, processes) for model in (before, after))
    figures = {
        name: [100 * each.average_precision(name, 0.5) for each in (old, new)]
        for name, count in sorted(old.instances.items())
        if name in before.config.classes and name != OBJECT and count >= _FEWEST_INSTANCES
    }
    was, now = (
        sum(pair[side] for pair in figures.values()) / max(len(figures), 1) for side in (0, 1)
    )
    line = (
        f"the old classes, on {len(sources)} unseen generated rooms: "
        f"AP50 {was:.1f} before, {now:.1f} now"
    )
    fallen = [f"{name} {a:.0f} to {b:.0f}" for name, (a, b) in figures.items() if a - b > _NOTABLE]
    return f"{line}. These fell most: {', '.join(fallen)}" if fallen else line
