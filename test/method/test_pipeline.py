import pytest
import torch
from helpers import TINY, same_partition, true_classes

from ipca_ros.method.architecture import PRESETS
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import predict
from ipca_ros.method.proposing import propose
from ipca_ros.method.selection import proposal_scores
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training.data import make_batch
from ipca_ros.training.losses import best_ious


@pytest.mark.parametrize("voting", [False, True])
def test_true_classes_and_offsets_give_the_true_objects(room, voting):
    model = IPCA(TINY.updated({"grouping": {"voting": voting}}))
    batch = make_batch([room, room], model.config)
    proposal, count = propose(model, batch.scene, true_classes(batch), batch.to_centres())
    ious = best_ious(batch.instance[None], batch.instances, proposal[0])
    assert count <= batch.instances
    assert ious[torch.bincount(batch.instance + 1)[1:] > 100].min() > 0.6


def test_pointgroups_second_set_finds_what_the_votes_miss(room):
    changes = {
        "network": {"context": False, "pairs": False},
        "grouping": {"voting": False, "dual_set": True},
    }
    model = IPCA(TINY.updated(changes))
    batch = make_batch([room], model.config)
    proposal, count = propose(
        model, batch.scene, true_classes(batch), 9 * torch.randn_like(batch.scene.xyz)
    )
    voted, unmoved = (best_ious(batch.instance[None], batch.instances, p) for p in proposal)
    assert voted.max() < 0.1 and unmoved.median() > 0.7
    assert proposal[proposal >= 0].unique().tolist() == list(range(count))


@torch.no_grad()
def test_a_room_gives_the_same_alone_and_in_a_batch(segmenter, room):
    model, other = segmenter.model, generate_room(3, spacing=0.04)
    alone = predict(model, make_batch([room], model.config).scene)
    second = predict(model, make_batch([other, room], model.config).scene)
    for name in ("offsets", "part_logits"):
        expected = getattr(alone, name)
        torch.testing.assert_close(
            getattr(second, name)[-len(expected) :], expected, atol=1e-3, rtol=1e-3
        )
    # Proposals are numbered set by set, so the room's own are found through its voxels.
    member = alone.proposal >= 0
    ours, theirs = alone.proposal[member], second.proposal[:, -member.shape[1] :][member]
    assert same_partition(ours, theirs)
    torch.testing.assert_close(
        second.iou_logits[theirs], alone.iou_logits[ours], atol=1e-3, rtol=1e-3
    )


@torch.no_grad()
def test_the_paper_preset_has_the_papers_size_and_runs():
    model = IPCA(PRESETS["paper"]).eval()
    assert sum(p.numel() for p in model.backbone.parameters()) == pytest.approx(30e6, rel=0.02)
    model.can.classify[-1].bias[4] = 1e4  # everything is a chair
    model.offsets[-1].weight.zero_()
    room = generate_room(5, kind="bathroom", sensor="handheld")
    scene = make_batch([room], PRESETS["paper"].updated({"classes": room.classes})).scene
    scores = proposal_scores(model, scene, predict(model, scene))
    assert len(scores) > 0 and scores.shape[1] == 20
    assert ((scores >= 0) & (scores <= 1)).all()


def test_no_stage_makes_a_tensor_without_its_device(segmenter, room, result):
    with torch.device("meta"):
        again = segmenter(room.cloud)
    assert again.objects == result.objects
