from dataclasses import replace

import pytest
import torch
from helpers import TINY, true_classes

from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import predict
from ipca_ros.method.proposing import propose
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training.data import make_batch
from ipca_ros.training.losses import best_ious, branch_losses, criterion_losses


@pytest.fixture(scope="module")
def batch():
    return make_batch([generate_room(0, kind="bathroom", sensor="handheld", spacing=0.04)], TINY)


def test_best_ious():
    proposal, instance = torch.tensor([[0, 0, 0, 1, -1, 2], [0, 0, 1, 1, 1, -1]])
    assert best_ious(proposal[None], 3, instance).tolist() == pytest.approx([2 / 3, 1 / 3, 0])


def test_true_offsets_minimise_both_offset_losses(batch):
    prediction = predict(IPCA(TINY), batch.scene, proposing=False)
    right, reversed_ = (
        branch_losses(
            replace(prediction, offsets=sign * batch.to_centres()),
            batch,
            torch.ones(len(TINY.classes)),
        )
        for sign in (1, -1)
    )
    assert right["reg"] == 0 and reversed_["reg"] > 0.3
    assert right["dir"] < -0.99 and reversed_["dir"] > 0.99


@pytest.mark.parametrize("as_in_the_paper", [True, False])
def test_the_losses_reach_every_weight(batch, monkeypatch, as_in_the_paper):
    additions = dict.fromkeys(("pairs", "joint_criterion"), not as_in_the_paper)
    model = IPCA(TINY.updated({"network": additions}))
    true_proposals = propose(model, batch.scene, true_classes(batch), batch.to_centres())
    monkeypatch.setattr("ipca_ros.method.pipeline.propose", lambda *_: true_proposals)
    prediction = predict(model, batch.scene)
    losses = branch_losses(prediction, batch, torch.ones(len(TINY.classes))) | criterion_losses(
        model, prediction, batch, True
    )
    assert losses.keys() - {"link", "obj_any"} == {"seg", "reg", "dir", "obj_sem", "obj_iou"}
    assert len(losses) == (5 if as_in_the_paper else 7)
    sum(losses.values()).backward()
    assert [name for name, weight in model.named_parameters() if not weight.grad.any()] == []


def test_no_instances_and_no_proposals_cost_nothing(batch):
    model, bare = IPCA(TINY), replace(batch, instance=torch.full_like(batch.instance, -1))
    prediction = predict(model, bare.scene, proposing=False)
    losses = branch_losses(prediction, bare, torch.ones(len(TINY.classes))) | criterion_losses(
        model, prediction, bare, True
    )
    assert losses.pop("seg") > 0
    assert [loss.item() for loss in losses.values()] == [0] * 6
