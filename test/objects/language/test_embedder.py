import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
import torch

from ipca_ros import Cloud
from ipca_ros.objects.language.embedder import Embedder

RED, BLUE, BLACK = (255, 0, 0), (0, 0, 255), (0, 0, 0)
PATIENCE = 60  # seconds; only a hang takes so long


class Rig:
    """An embedder whose embedding is the object's colour, and which a test can hold up."""

    def __init__(self):
        self.delivered, self.faults = [], []
        self.entered, self.released = threading.Event(), threading.Event()
        self.released.set()
        self.embedder = Embedder(
            self.embed, lambda *pair: self.delivered.append(pair), self.faults.append
        )

    def embed(self, crop):
        self.threads = torch.get_num_threads()
        self.entered.set()
        assert self.released.wait(PATIENCE)
        colour = tuple(crop.rgb[crop.own][0].tolist())
        if colour == BLACK:
            raise RuntimeError("too dark")
        return colour

    def hold(self, result):
        self.released.clear()
        self.embedder.offer(result)
        assert self.entered.wait(PATIENCE)

    def finish(self, *results):
        """What was delivered since the last call."""
        for result in results:
            self.embedder.offer(result)
        self.released.set()
        assert self.embedder.wait(PATIENCE)
        delivered, self.delivered = self.delivered, []
        return delivered


@pytest.fixture
def rig():
    with closing((made := Rig()).embedder):
        yield made
        made.released.set()


def test_an_object_is_embedded_once_unless_it_changes_much(rig, boxes):
    assert rig.finish(boxes(RED, BLUE)) == [(1, RED), (2, BLUE)]
    assert rig.finish(boxes(RED, BLUE, RED, side=0.44)) == [(3, RED)]
    assert rig.finish(boxes(BLUE, side=0.8)) == [(1, BLUE)]


def test_offers_do_not_wait_and_the_newest_crop_wins(rig, boxes):
    rig.hold(boxes(RED, RED))
    rig.embedder.offer(boxes(RED, RED, side=0.6))
    assert rig.embedder.pending == 2 and not rig.embedder.wait(0)
    assert rig.finish(boxes(BLUE, BLUE, side=0.8)) == [(1, RED), (2, BLUE), (1, BLUE)]


def test_the_map_is_let_go_before_the_embedding_starts(rig, boxes):
    result = boxes(RED, BLUE)
    points = weakref.ref(result.cloud.xyz)
    rig.hold(result)
    del result
    assert points() is None


def test_no_object_is_lost_when_the_crops_do_not_all_fit(rig, boxes, monkeypatch):
    monkeypatch.setattr("ipca_ros.objects.language.embedder._MOST_BYTES", 1)
    assert rig.finish(boxes(RED, BLUE, RED)) == [(1, RED), (2, BLUE), (3, RED)]


def test_a_reset_drops_work_in_hand_and_spares_what_was_saved(rig, boxes):
    result = boxes(RED, BLUE)
    rig.hold(result)
    rig.embedder.reset(result.objects[:1])
    assert rig.finish(result) == [(2, BLUE)]


def test_a_fault_is_told_once_and_the_next_map_tries_again(rig, boxes):
    assert rig.finish(boxes(BLACK, BLACK, RED)) == [(3, RED)] and rig.faults == ["too dark"]
    assert rig.finish(boxes(RED, BLUE, RED)) == [(1, RED), (2, BLUE)]


def test_a_map_without_colour_is_a_fault_until_one_has_colour(rig, boxes):
    result = boxes(RED)
    assert rig.finish(replace(result, cloud=Cloud(result.cloud.xyz))) == []
    assert "no colour" in rig.embedder.fault
    assert rig.finish(result) == [(1, RED)] and not rig.embedder.fault


def test_it_takes_one_thread_and_leaves_the_others_their_number(boxes):
    torch.set_num_threads(2)
    with closing((rig := Rig()).embedder), ThreadPoolExecutor() as later:
        rig.finish(boxes(RED))
        assert rig.threads == 1
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2


def test_a_closed_embedder_takes_nothing(rig, boxes):
    rig.embedder.close()
    assert rig.finish(boxes(RED)) == []
