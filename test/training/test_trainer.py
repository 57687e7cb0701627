from statistics import fmean

import pytest
import torch
from helpers import TINY

from ipca_ros.io.rooms import write_room
from ipca_ros.model.ipca import IPCA
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training.data import Batches
from ipca_ros.training.muon import orthogonalised
from ipca_ros.training.recipe import Recipe
from ipca_ros.training.team import Team
from ipca_ros.training.trainer import train


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    path = tmp_path_factory.mktemp("rooms") / "room.ply"
    write_room(path, generate_room(0, kind="bathroom", sensor="handheld", spacing=0.035))
    return [path]


@pytest.mark.parametrize("optimiser", ["muon", "adam"])
def test_training_lowers_the_losses_and_measures_the_classes(paths, optimiser):
    model = IPCA(TINY)
    recipe = Recipe(steps=80, batch=1, optimiser=optimiser, learning_rate=0.01, scoring_from=0)
    history = list(train(model, paths, recipe, Team(), workers=0))
    for name in ("seg", "reg", "dir", "obj_sem"):
        assert (
            fmean(step[name] for step in history[-10:])
            < fmean(step[name] for step in history[:10]) - 0.05
        )
    assert 0.2 < model.class_radius[TINY.classes.index("toilet")] < 0.7
    assert model.class_voxels[TINY.classes.index("toilet")] > 50


def test_a_batch_depends_on_the_seed_and_the_step_alone(paths):
    def inputs(seed, step):
        return Batches(paths, TINY, Recipe(batch=2, seed=seed), Team())[step].scene.inputs

    assert torch.equal(inputs(1, 5), inputs(1, 5))
    assert not torch.equal(inputs(1, 5), inputs(1, 6)) and not torch.equal(
        inputs(1, 5), inputs(2, 5)
    )


def test_muon_takes_the_polar_factor():
    matrix = torch.randn(200, 16) * torch.logspace(0, -1, 16)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(orthogonalised(matrix), left @ right, atol=1e-3, rtol=0)
    assert not orthogonalised(torch.zeros(20, 4)).any()
