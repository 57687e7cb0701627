import pytest
import torch
from helpers import TINY, same_partition

from ipca_ros.method.linking import Links, link_parts, merge_parts
from ipca_ros.method.model.pairs import PairNet
from ipca_ros.ops.segments import plurality
from ipca_ros.training.data import make_batch


def links(*edges):
    first, second, probability = zip(*edges, strict=True)
    return Links(
        torch.tensor([first, second]), torch.tensor(probability).logit(), torch.ones(len(edges))
    )


def test_one_likely_link_does_not_join_what_many_others_part():
    inside = [(0, 1, 0.99), (2, 3, 0.99)]
    between = [(0, 2, 0.8), (0, 3, 0.1), (1, 2, 0.1), (1, 3, 0.2)]
    apart, together = (merge_parts(links(*inside, *between), 5, least) for least in (0.5, 0.25))
    assert same_partition(apart, [0, 0, 1, 1, 2]) and same_partition(together, [0, 0, 0, 0, 1])


@pytest.mark.parametrize("rooms", [1, 2])
def test_true_links_among_the_listed_pairs_give_the_true_objects(room, rooms):
    batch = make_batch([room] * rooms, TINY)
    scene = batch.scene
    owner = plurality(scene.part, batch.instance + 1, scene.parts)[0]
    features, classes = torch.randn(len(scene.part), 16), torch.ones(scene.parts, 1)
    found = link_parts(
        PairNet(16), scene, scene.part_means(features), batch.to_centres(), classes, owner > 0
    )
    same = owner[found.pairs[0]] == owner[found.pairs[1]]
    cluster = merge_parts(Links(found.pairs, 20.0 * same - 10, found.weights), scene.parts, 0.5)
    things = owner[scene.part] > 0
    _, largest = plurality(
        owner[scene.part][things], cluster[scene.part][things], batch.instances + 1
    )
    assert largest.sum() > 0.98 * things.sum()
    assert len(
        set(zip(cluster[owner > 0].tolist(), owner[owner > 0].tolist(), strict=True))
    ) == len(cluster[owner > 0].unique())


def test_the_order_of_a_pair_makes_no_difference():
    net, pairs = PairNet(8).eval(), torch.randint(6, (2, 20))
    parts = (
        torch.randn(6, 8),
        torch.rand(6, 4),
        torch.randn(6, 3),
        torch.randn(6, 3),
        1 + 50 * torch.rand(6),
    )
    touching = torch.rand(20) < 0.5
    torch.testing.assert_close(net(*parts, pairs, touching), net(*parts, pairs.flip(0), touching))
