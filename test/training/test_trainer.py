from statistics import fmean

import pytest
import torch
from helpers import TINY

from ipca_ros import InputError
from ipca_ros.basics.distributed import ProcessGroup
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.io.rooms import write_room
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training.data import Batches, class_statistics
from ipca_ros.training.muon import orthogonalised
from ipca_ros.training.recipe import Recipe
from ipca_ros.training.trainer import Trainer


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    path = tmp_path_factory.mktemp("rooms") / "room.ply"
    write_room(path, generate_room(0, kind="bathroom", sensor="handheld", spacing=0.035))
    return find_rooms(path)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"optimiser": "adam", "schedule": "one_cycle", "precision": "bfloat16"},
        {"augmentation": "paper", "precision": "float16"},
    ],
    ids=str,
)
def test_training_lowers_the_losses(sources, changes):
    recipe = Recipe(steps=80, batch=1, learning_rate=0.01).updated(changes)
    trainer, batches = Trainer(IPCA(TINY), recipe), Batches(sources, TINY, recipe, ProcessGroup())
    kinds = set()
    trainer.model.backbone.stem.register_forward_hook(lambda *call: kinds.add(call[2].dtype))
    history = [trainer.step(batches[step], scoring=True) for step in range(recipe.steps)]
    assert kinds == {getattr(torch, changes.get("precision", "float32"))}
    for name in ("seg", "reg", "dir", "obj_sem"):
        first, last = (fmean(step[name] for step in each) for each in (history[:10], history[-10:]))
        assert last < first - 0.05


def test_frozen_modules_keep_their_weights_and_statistics(sources):
    model, recipe = IPCA(TINY), Recipe(batch=1, frozen=("backbone", "can"))
    before = {name: each.clone() for name, each in model.state_dict().items()}
    Trainer(model, recipe).step(Batches(sources, TINY, recipe, ProcessGroup())[0], scoring=False)
    changed = {n.split(".")[0] for n, now in model.state_dict().items() if not now.equal(before[n])}
    assert changed == {"voxel_classes", "ipn", "offsets", "pairs"}


def test_divergence_stops_before_it_spoils_the_weights(sources):
    model, recipe = IPCA(TINY), Recipe(batch=1)
    (batch,) = Batches(sources, TINY, recipe, ProcessGroup())[0]
    batch.scene.inputs[0, 0] = torch.inf
    with pytest.raises(InputError, match="diverged at step 1"):
        Trainer(model, recipe).step([batch], scoring=False)
    assert all(each.isfinite().all() for each in model.parameters())


def test_the_classes_are_measured(sources):
    _, radius, voxels = class_statistics(sources, TINY)
    assert 0.2 < radius[TINY.classes.index("toilet")] < 0.7
    assert voxels[TINY.classes.index("toilet")] > 50 and voxels[TINY.classes.index("bed")].isnan()


@pytest.mark.parametrize("augmentation", ["robot", "paper"])
def test_a_batch_depends_on_the_seed_and_the_step_alone(sources, augmentation):
    def inputs(seed, step):
        recipe = Recipe(batch=2, seed=seed, augmentation=augmentation)
        return Batches(sources, TINY, recipe, ProcessGroup())[step][0].scene.inputs

    assert inputs(1, 5).equal(inputs(1, 5))
    assert not inputs(1, 5).equal(inputs(1, 6)) and not inputs(1, 5).equal(inputs(2, 5))


def test_workers_take_the_pieces_that_one_would_accumulate(sources):
    def pieces(accumulate, processes):
        batches = Batches(sources, TINY, Recipe(accumulate=accumulate), processes)[3]
        return [each.scene.keys.tolist() for each in batches]

    assert pieces(2, ProcessGroup()) == pieces(1, ProcessGroup(0, 2)) + pieces(
        1, ProcessGroup(1, 2)
    )


def test_muon_takes_the_polar_factor():
    matrix = torch.randn(200, 16) * torch.logspace(0, -1, 16)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(orthogonalised(matrix), left @ right, atol=1e-3, rtol=0)
    assert not orthogonalised(torch.zeros(20, 4)).any()
