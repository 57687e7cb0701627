import pytest
from helpers import moved

from harness.compare import agreement
from ipca_ros import Tracker
from ipca_ros import segmenter as segmenting

OUT_OF_MEMORY = RuntimeError("DefaultCPUAllocator: can't allocate memory")


def elsewhere(room, steps):
    """A map of which nothing can be kept from another, but that has the same voxels."""
    return moved(room.cloud, (12.8 * steps, 0, 0))


@pytest.fixture
def memory(monkeypatch):
    """The method runs out of memory beyond `memory["voxels"]`, and lists the sizes that it got."""
    state, method = {"voxels": 10**9, "asked": []}, segmenting.segment_voxels

    def limited(model, voxels, *args, **kwargs):
        state["asked"].append(len(voxels.keys))
        if len(voxels.keys) > state["voxels"]:
            raise OUT_OF_MEMORY
        return method(model, voxels, *args, **kwargs)

    monkeypatch.setattr(segmenting, "segment_voxels", limited)
    return state


def test_tiles_recover_after_one_shortage(segmenter, room, result, memory):
    tracker = Tracker(segmenter)
    tracker(elsewhere(room, 1))
    memory["voxels"] = 0.9 * memory["asked"][0]
    short = tracker(room.cloud)
    assert "memory ran out" in short.notes[0] and agreement(result, short) > 0.7
    memory["voxels"] = 10**9
    tracker(elsewhere(room, 2))
    again = tracker(room.cloud)
    assert not again.notes and memory["asked"][-1] == memory["asked"][0]


def test_a_lasting_shortage_is_not_tried_again_for_each_map(segmenter, room, memory):
    tracker = Tracker(segmenter)
    tracker(room.cloud)
    memory["voxels"] = 0.9 * memory["asked"][0]
    assert [bool(tracker(elsewhere(room, n + 1)).notes) for n in range(6)] == [1, 1, 0, 0, 0, 1]


def test_a_shortage_outside_the_tiles_is_a_memory_error_too(segmenter, room, monkeypatch):
    def fail(*_):
        raise OUT_OF_MEMORY

    monkeypatch.setattr(segmenting, "describe", fail)
    with pytest.raises(MemoryError):
        segmenter(room.cloud)
