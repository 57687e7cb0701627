import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import joined, moved, subset
from scipy.spatial import KDTree

from harness.compare import ids_held, named
from ipca_ros import Cloud, InputError, ObjectMap, Tracker
from ipca_ros.basics.classes import NO_LABEL
from ipca_ros.synth.rooms import generate_room

EMPTY = Cloud(np.empty((0, 3)))


@pytest.fixture(scope="module")
def office():
    """Many chairs that are alike."""
    return generate_room(21, kind="office", sensor="thorough", spacing=0.03)


@pytest.fixture
def tracker(segmenter):
    return Tracker(segmenter)


def held(before, after, rows=slice(None)):
    return np.mean(ids_held(before, after, rows))


def plain(objects):
    """Without what only an object map adds."""
    return [replace(each, room=0, sightings=1) for each in objects]


def test_the_first_map_has_the_objects_of_a_plain_run(tracker, room, result):
    first = tracker(room.cloud).objects
    assert first == tuple(tracker.objects.query()) and plain(first) == plain(result.objects)
    assert [each.object for each in tracker.objects.changes if each.kind == "appeared"] == [*first]


def test_a_chair_goes_and_only_it_gets_its_id_back(tracker, office):
    first = tracker(office.cloud)
    chair = next(each for each in first.objects if each.label == "chair")
    own = office.instance == np.bincount(office.instance[first.instance == chair.id]).argmax()
    order = np.random.default_rng(0).permutation(2 * len(office.cloud))
    grown = tracker(subset(joined(office.cloud, moved(office.cloud, (12, 0, 0))), order))
    assert held(first, grown, order.argsort()[: len(office.cloud)]) == 1

    tracker(subset(office.cloud, ~own))
    assert tracker.objects.get(chair.id) is None
    assert len(tracker.objects.query()) > 1.7 * len(first.objects)  # the other room is remembered
    back = tracker(office.cloud)
    assert np.bincount(back.instance[own]).argmax() == chair.id


@pytest.mark.parametrize("seed", range(3))
def test_an_empty_or_partial_map_erases_nothing(tracker, office, seed):
    first, rng = tracker(office.cloud), np.random.default_rng(seed)
    along = office.cloud.xyz @ [*rng.normal(size=2), 0]
    assert tracker(EMPTY).objects == () and len(tracker.objects.query()) == len(first.objects)
    for share in (0.5, 0.1):
        tracker(subset(office.cloud, along < np.quantile(along, share)))
    assert {each.id for each in named(tracker(office.cloud))} >= {o.id for o in named(first)}


@pytest.mark.parametrize(
    ("distance", "shift"), [(0, (0.3, 0, 0)), (0, (0, -0.3, 0.1)), (25, (0, 0.3, 0))]
)
def test_ids_hold_through_a_loop_closure(tracker, office, distance, shift):
    cloud = moved(office.cloud, (distance, 0, 0))
    before, after = tracker(cloud), tracker(moved(cloud, shift, "z", 3))
    assert held(before, after) > 0.9  # On other voxels a small thing may join its neighbour.
    assert len(tracker.objects.query()) == len(after.objects)  # nothing is doubled


def test_a_closure_may_move_one_room_and_not_the_other(tracker, office, room):
    other = moved(room.cloud, (-9, 0, 0))
    before = tracker(joined(office.cloud, other))
    assert held(before, tracker(joined(moved(office.cloud, (0.4, 0.2, 0), "z", 2), other))) == 1


def test_an_object_keeps_its_id_while_more_of_it_comes_into_view(tracker, room, result):
    sofa = max(result.objects, key=lambda each: each.points)
    along = room.cloud.xyz[:, np.ptp(room.cloud.xyz[result.instance == sofa.id], axis=0).argmax()]
    seen = along < np.quantile(along[result.instance == sofa.id], 0.6)
    partly, wholly = tracker(subset(room.cloud, seen)), tracker(room.cloud)
    assert (partly.instance[result.instance[seen] == sofa.id] > 0).mean() > 0.5
    assert held(partly, wholly, seen) == 1


def test_an_object_that_scores_too_little_for_a_while_gets_its_id_back(tracker, room, monkeypatch):
    first, settings = tracker(room.cloud), tracker.segmenter.settings
    with monkeypatch.context() as patch:
        patch.setattr(tracker.segmenter, "settings", settings.updated({"min_score": 1}))
        assert tracker(room.cloud).objects == () and tracker.objects.query() == []
    assert plain(tracker(room.cloud).objects) == plain(first.objects)


def test_queries_go_by_class_id_and_distance(tracker, office):
    found, objects = tracker(office.cloud), tracker.objects
    chairs = [each for each in found.objects if each.label == "chair"]
    assert (
        len(chairs) > 2
        and objects.query("chair") == chairs
        and objects.query("yeti", [0] * 3) == []
    )
    assert objects.query("chair", chairs[2].center)[0] == chairs[2]
    assert objects.query(near=chairs[1].center, within=0.01) == [chairs[1]]
    assert objects.get(chairs[0].id) == chairs[0] and objects.get(9999) is None
    assert np.linalg.norm(objects.points(chairs[0].id).mean(0) - chairs[0].center) < 0.3


def test_distance_is_measured_to_the_object(tracker, room):
    longest = max(tracker(room.cloud).objects, key=lambda each: each.size[0])
    outward = tracker.objects.points(longest.id) - longest.center
    end = outward[np.linalg.norm(outward, axis=1).argmax()]
    beside = longest.center + end * (1 + 0.7 / np.linalg.norm(end))
    assert np.linalg.norm(beside - longest.center) > 1
    assert longest in tracker.objects.query(near=beside, within=0.8)
    assert longest not in tracker.objects.query(near=beside, within=0.6)


def test_a_saved_map_opens_whole_and_goes_on(tracker, segmenter, office, tmp_path):
    tracker(moved(office.cloud, (20, 0, 0)))
    before = tracker(office.cloud)
    tracker.objects.frame, tracker.objects.stamp = "map", 1_700_000_000_123_456_789
    tracker.objects.save(tmp_path / "my objects")
    loaded = ObjectMap.load(tmp_path / "my objects")
    assert loaded.query() == tracker.objects.query() and loaded.frame == "map"
    assert loaded.stamp == tracker.objects.stamp and loaded.rooms == tracker.objects.rooms
    assert loaded.approach(before.objects[0].id) == tracker.objects.approach(before.objects[0].id)
    assert (loaded.points(1) == tracker.objects.points(1)).all()
    assert plain(Tracker(segmenter, loaded)(office.cloud).objects) == plain(before.objects)


def test_a_reset_forgets_the_objects_and_not_the_count(tracker, room):
    first = tracker(room.cloud)
    tracker.reset()
    assert tracker.objects.query() == []
    assert tracker(room.cloud).objects[0].id == len(first.objects) + 1


def test_a_damaged_or_later_file_is_refused(tracker, room, tmp_path):
    path, rng = tmp_path / "objects.npz", np.random.default_rng(0)
    ObjectMap().save(path)
    assert ObjectMap.load(path).query() == []
    tracker(room.cloud)
    tracker.objects.save(path)
    good, refused = path.read_bytes(), 0
    for _ in range(200):
        data = bytearray(good[: rng.choice([len(good), rng.integers(1, len(good))])])
        data[rng.choice([rng.integers(len(data)), -1 - rng.integers(min(len(data), 200))])] ^= 0x55
        path.write_bytes(data)
        try:
            assert ObjectMap.load(path).query() == tracker.objects.query()
        except InputError:
            refused += 1
    assert refused > 140
    np.savez(path, header=np.frombuffer(json.dumps({"format": 3}).encode(), np.uint8))
    with pytest.raises(InputError, match="has format 3"):
        ObjectMap.load(path)


def test_another_room_in_the_same_place_hides_the_first_until_it_returns(tracker, office, room):
    first = tracker(room.cloud)
    other = tracker(office.cloud)
    assert tuple(tracker.objects.query()) == other.objects
    assert "new origin" in other.notes[0]
    assert min(each.id for each in other.objects) > len(first.objects)
    assert held(first, tracker(room.cloud)) == 1


def test_asking_for_a_parent_gives_its_children(tracker, room):
    tracker(room.cloud)
    objects = tracker.objects
    objects.edit(1, label="Trash can")
    objects.edit(2, label="otherfurniture")
    assert {1, 2} <= {each.id for each in objects.query("otherfurniture")}
    assert {each.label for each in objects.query("bins")} == {"bin"}


def test_sightings_are_counted_by_their_stamps(tracker, room):
    for stamp in (5, 7, 7, 9):
        found = tracker(replace(room.cloud, stamp=stamp)).objects
    assert {(each.first_seen, each.last_seen, each.sightings) for each in found} == {(5, 9, 3)}
    assert not tracker.objects.changes


def missing_the_best(segmenter, monkeypatch):
    """From now on the model finds nothing where its best object is."""
    find = segmenter.find

    def blind(*given):
        found = find(*given)
        occupancy = replace(found.occupancy, instance=(found.occupancy.instance - 1).clip(0))
        return replace(
            found, objects=found.objects[1:], scores=found.scores[1:], occupancy=occupancy
        )

    monkeypatch.setattr(segmenter, "find", blind)


def test_one_bad_map_drops_nothing_and_two_do(tracker, segmenter, room, monkeypatch):
    first = tracker(room.cloud)
    best = first.objects[0].id
    missing_the_best(segmenter, monkeypatch)
    assert (tracker(room.cloud).instance == first.instance).all() and not tracker.objects.changes
    assert best not in tracker(room.cloud).instance
    assert [(each.kind, each.object.id) for each in tracker.objects.changes] == [("went", best)]


def test_a_moved_thing_keeps_its_id(tracker, room, result):
    first = tracker(room.cloud)
    table = min(tracker.objects.query("table"), key=lambda each: -each.score)
    own = room.instance == np.bincount(room.instance[first.instance == table.id]).argmax()
    floor = room.cloud.xyz[room.label == room.classes.index("floor"), :2]
    others = KDTree(room.cloud.xyz[(room.cloud.xyz[:, 2] > 0.1) & (room.cloud.xyz[:, 2] < 1), :2])
    shift = np.r_[floor[others.query(floor)[0].clip(0, 0.9).argmax()] - table.center[:2], 0]
    carried = Cloud(room.cloud.xyz + own[:, None] * shift.astype("f4"), room.cloud.rgb)
    changes = []
    for _ in range(2):
        after = tracker(carried)
        changes += [each for each in tracker.objects.changes if each.object.id == table.id]
    assert np.linalg.norm(shift) > 0.6 and np.bincount(after.instance[own]).argmax() == table.id
    assert (changes[-1].kind, changes[-1].before) == ("moved", table.center)


def test_corrections_last_through_later_maps_and_a_save(tracker, segmenter, room, tmp_path):
    first, name = tracker(room.cloud), "<b>Ann's</b> $x$ dock"
    tracker.objects.edit(1, label="dock", name=name)
    tracker.objects.edit(2, hidden=True)
    assert [(each.kind, each.object.id) for each in tracker.objects.changes] == [("went", 2)]
    tracker.objects.save(tmp_path / "objects.npz")
    later = Tracker(segmenter, ObjectMap.load(tmp_path / "objects.npz"))
    result = later(moved(room.cloud, (0.2, 0.1, 0)))
    (dock,) = later.objects.query(name.upper())
    assert (dock.id, dock.label, dock.name) == (1, "dock", name) and later.objects.query("docks")
    assert {result.classes[each] for each in result.label[result.instance == 1]} == {"dock"}
    assert 2 not in result.instance and later.objects.absence(2) == "object 2 is hidden"
    assert (result.label[first.instance == 2] == NO_LABEL).mean() > 0.8

    later.objects.edit(1, label="", name="")
    later.objects.edit(2, hidden=False)
    assert {1, 2} <= {each.id for each in later.objects.query() if not each.name}
    assert not later.objects.query("dock")


@pytest.mark.parametrize(
    ("id", "fields", "cause"),
    [
        (999, {}, "no object has"),
        (1, {"label": "Walls"}, "hide"),
        (1, {"name": "a\nb"}, "one line"),
    ],
)
def test_a_bad_correction_changes_nothing(tracker, room, id, fields, cause):
    first = tracker(room.cloud)
    with pytest.raises(InputError, match=cause):
        tracker.objects.edit(id, **fields)
    assert tuple(tracker.objects.query()) == first.objects


def test_words_rooms_and_supports_narrow_a_query(tracker, room):
    tracker(room.cloud)
    objects, (area, *_) = tracker.objects, tracker.objects.rooms
    sofas = objects.query("sofa")
    assert (
        sofas and objects.query("Couches") == objects.query(f"the sofa in the {area.kind}") == sofas
    )
    assert objects.query("sofa", room=area.id) == sofas and not objects.query("sofa in the kitchen")
    resting = [each for each in objects.query() if each.on]
    assert resting and all(each in objects.query(on=each.on) for each in resting)
    assert "sofa" in objects.unknown("soffa") and not objects.unknown("fridge in the kitchen")
    with pytest.raises(InputError, match="language"):
        objects.query(text="a blue bin")
