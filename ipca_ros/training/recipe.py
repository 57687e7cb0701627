"""How to train: a recipe, and a file of them in stages."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ipca_ros.basics.schema import Checked, read_yaml, setting
from ipca_ros.errors import InputError, blaming

Module = Literal["backbone", "voxel_classes", "ipn", "can", "offsets", "pairs", "scn", "iou_net"]


@dataclass(frozen=True)
class Recipe(Checked):
    preset: Literal["", "default", "paper"] = setting(
        "", "Make a new model of this preset. Empty goes on with the model before, if there is one."
    )
    take: tuple[Module, ...] = setting(
        ("backbone", "offsets"), "What a new model takes from the model before."
    )
    frozen: tuple[Module, ...] = setting((), "Modules that stay as they are, norms included.")
    steps: int = setting(2000, "Updates of the weights.", 1)
    epochs: int = setting(0, "Passes over the rooms, in place of steps; 0 leaves it to steps.", 0)
    batch: int = setting(4, "Rooms for each update. Fewer are quicker and noisier.", 1, 256)
    accumulate: int = setting(
        1, "Pieces in which a process takes its share of a batch. More need less memory.", 1, 256
    )
    augmentation: Literal["robot", "paper", "none"] = setting(
        "robot", "robot imitates sensors and mappers; paper is PointGroup's."
    )
    rehearsal: float = setting(
        0.0,
        "Share of generated rooms in each batch. Higher forgets less, and learns more slowly.",
        0,
        0.9,
    )
    crop_points: int = setting(40_000, "Points kept of a room. More give more context.", 1000)
    segments: bool = setting(False, "The data set's own segments are the parts, as in the paper.")
    optimiser: Literal["muon", "adam"] = setting(
        "muon", "The paper uses adam; muon needs fewer steps."
    )
    schedule: Literal["linear", "one_cycle"] = setting(
        "linear", "linear rises for 3% of the steps; the paper's one_cycle for 30%, by a cosine."
    )
    learning_rate: float = setting(0.004, "The peak of the schedule.", 1e-7, 1)
    convolution_rate: float = setting(
        1.0, "Muon's share of that rate. Lower keeps more of what a model knew.", 1e-4, 1
    )
    fixed_norms: bool = setting(False, "The norms keep their statistics, which a few rooms skew.")
    weight_decay: float = setting(0.05, "Higher keeps the weights smaller.", 0, 1)
    clip_norm: float = setting(5.0, "Longer gradients are shortened to this.", 1e-3)
    precision: Literal["auto", "float32", "bfloat16", "float16"] = setting(
        "auto", "The U-Nets' number format. auto is mixed on a GPU, and float32 on a CPU."
    )
    class_balance: float = setting(
        0.25, "A class weighs its share to the minus this power. Higher favours rare classes.", 0, 1
    )
    scoring_from: float = setting(
        0.7, "Share of the steps after which the criterion nets join in; 1 is never.", 0, 1
    )
    scn_on_proposals: bool = setting(True, "SCN learns from proposals as well as from true masks.")
    save_every: int = setting(100, "Steps between checkpoints. Fewer lose less to a kill.", 1)
    validate_every: int = setting(500, "Steps between validations. A stage also ends with one.", 1)
    seed: int = setting(
        0, "It fixes the first weights, the order of the rooms and the augmentation.", 0, 2**31
    )

    def for_rooms(self, rooms: int) -> "Recipe":
        """With its epochs turned into steps."""
        steps = math.ceil(self.epochs * rooms / (1 - self.rehearsal) / self.batch) or self.steps
        return self.updated({"steps": steps, "epochs": 0})


# The defaults when training goes on with a model, and when that is a shipped one or its descendant.
CONTINUING = Recipe(steps=400, learning_rate=0.0015, scoring_from=0)
# The grouping is the first thing that a few rooms spoil, so its heads stay as they are.
FINE_TUNING = replace(
    CONTINUING, rehearsal=0.5, convolution_rate=0.02, fixed_norms=True, frozen=("offsets", "pairs")
)
# A new class needs new features, and heads that move far, in few steps.
ADDING_CLASSES = replace(FINE_TUNING, learning_rate=0.006, convolution_rate=0.25, frozen=())


@dataclass(frozen=True)
class Stage:
    recipe: Recipe
    model: dict[str, Any] = field(default_factory=dict)  # changes to the `ModelConfig`


def _merged(shared: Any, own: Any) -> Any:
    if not (isinstance(shared, dict) and isinstance(own, dict)):
        return own
    return shared | {key: _merged(shared.get(key), value) for key, value in own.items()}


def read_stages(
    path: Path | None, continuing: bool, options: dict[str, Any], onward: Recipe = CONTINUING
) -> list[Stage]:
    """Keys at the top hold for all of `stages`, and `options` win over both.

    A stage that goes on with a model takes its defaults from `onward`.
    """
    document = read_yaml(path) if path else {}
    with blaming(path):
        entries = document.pop("stages", [{}]) if isinstance(document, dict) else None
        if not (isinstance(entries, list) and entries and all(type(e) is dict for e in entries)):
            raise InputError("expected names with values, and under `stages` a list of the same")
    stages = []
    for number, entry in enumerate(entries):
        values = _merged(document, entry)
        goes_on = (continuing or number > 0) and not (values | options).get("preset")
        with blaming(f"{path}, stage {number + 1}" if len(entries) > 1 else path):
            changes = values.pop("model", {})
            recipe = (onward if goes_on else Recipe()).updated(values)
        by_steps = {"epochs": 0} if "steps" in options else {}
        stages.append(Stage(recipe.updated(options | by_steps), changes))
    return stages
