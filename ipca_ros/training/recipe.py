"""How to train."""

from dataclasses import dataclass
from typing import Literal

from ipca_ros.schema import Checked, setting


@dataclass(frozen=True)
class Recipe(Checked):
    steps: int = setting(2000, "Updates of the weights.", 1)
    batch: int = setting(4, "Rooms for each update. Fewer are quicker and noisier.", 1, 256)
    crop_points: int = setting(
        55_000, "Points kept of a room, on average. More give more context.", 1000
    )
    optimiser: Literal["muon", "adam"] = setting(
        "muon", "The paper uses adam; muon needs fewer steps."
    )
    learning_rate: float = setting(0.004, "The peak of the one cycle.", 1e-7, 1)
    weight_decay: float = setting(0.05, "Higher keeps the weights smaller.", 0, 1)
    class_balance: float = setting(
        0.25, "A class weighs its share to the minus this power. Higher favours rare classes.", 0, 1
    )
    scoring_from: float = setting(
        0.7, "Share of the steps after which the criterion nets join in; 1 is never.", 0, 1
    )
    scn_on_proposals: bool = setting(True, "SCN learns from proposals as well as from true masks.")
    seed: int = setting(
        0, "Of the first weights, the order of the rooms and the augmentation.", 0, 2**31
    )


# The defaults when training goes on from a model.
FINE_TUNING = Recipe(steps=400, learning_rate=0.0015, scoring_from=0)
