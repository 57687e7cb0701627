import pickle
import sys

import numpy as np
import pytest
from helpers import assert_same_objects, office_chairs_found, patch

from harness.compare import agreement, named
from ipca_ros import Cloud, InputError, Segmenter
from ipca_ros.basics import limits
from ipca_ros.basics.classes import NO_LABEL, STUFF
from ipca_ros.evaluation.ap import Evaluator
from ipca_ros.io.files import read_cloud
from ipca_ros.maps import screening
from ipca_ros.synth.rooms import generate_room


def test_the_shipped_model_is_right_on_rooms_it_has_not_seen():
    segmenter, evaluator = Segmenter.load(min_score=0), Evaluator()
    for seed in range(2_000_000, 2_000_008):
        room = generate_room(seed)
        evaluator.add_result(room, segmenter(room.cloud))
    # These are maps of every sensor, with small things too.
    assert evaluator.means()["ap50"] > 40


def test_a_real_office_has_its_chairs(segmenter, scans):
    found = segmenter(read_cloud(scans / "office.ply"))
    chairs = [each.id for each in found.objects if each.label == "chair"]
    assert office_chairs_found(scans, found.cloud.xyz, found.instance, chairs) == 7
    assert len(named(found)) <= 25 and len(found.objects) <= 50


def test_a_headsets_living_room_has_a_sofa_and_no_toilet(segmenter, scans):
    labels = {each.label for each in segmenter(read_cloud(scans / "quest_living_room.ply")).objects}
    assert "sofa" in labels and "toilet" not in labels


def test_nearly_every_thing_has_a_mask_and_some_have_no_name(room, result):
    assert (result.instance[room.instance > 0] > 0).mean() > 0.9
    nameless = [each for each in result.objects if each.label == "object"]
    assert nameless and all(each.hypotheses[0].label == "object" for each in nameless)
    assert all(
        max(h.score for h in each.hypotheses[1:]) < 0.5 for each in nameless if each.hypotheses[1:]
    )


def test_points_and_objects_tell_the_same_story(segmenter, result):
    scores = [each.score for each in result.objects]
    assert len(scores) > 3
    assert scores == sorted(scores, reverse=True) and scores[-1] >= segmenter.settings.min_score
    assert set(result.instance) == {0, *(each.id for each in result.objects)}
    for each in result.objects:
        own = result.instance == each.id
        assert own.sum() == each.points and each.label not in STUFF
        assert set(result.label[own]) == {result.classes.index(each.label)}
        assert set(result.score[own]) == {each.score}
    assert not result.score[result.instance == 0].any()
    assert list(result.seconds) == ["total", "parts", "backbone", "context", "grouping", "scoring"]


def test_order_repeats_and_threads_change_nothing(segmenter, room, result, threads):
    order = np.random.default_rng(0).permutation(np.tile(np.arange(len(room.cloud)), 3))
    found = segmenter(Cloud(room.cloud.xyz[order], room.cloud.rgb[order]))
    instance = np.empty_like(result.instance)
    instance[order] = found.instance
    assert_same_objects(instance, found, result)


@pytest.mark.parametrize("shift", [(500_000, 4_000_000, 0), (-32, -64, -16)])
def test_the_place_in_the_map_does_not_matter(segmenter, room, result, shift):
    found = segmenter(Cloud(room.cloud.xyz.astype(np.float64) + shift, room.cloud.rgb))
    assert agreement(result, found) > 0.95 and (found.label == result.label).mean() > 0.99
    ours, theirs = (max(each.objects, key=lambda o: o.points) for each in (found, result))
    np.testing.assert_allclose(np.subtract(ours.center, shift), theirs.center, atol=0.01)


def test_strays_and_points_that_are_not_finite_get_no_label_and_a_note(segmenter, room, result):
    odd = np.array([[np.nan, 0, 0], [0, np.inf, 0], [5000, 5000, 500]], np.float32)
    found = segmenter(
        Cloud(np.vstack([odd, room.cloud.xyz]), np.vstack([room.cloud.rgb[:3], room.cloud.rgb]))
    )
    assert_same_objects(found.instance[3:], found, result)
    assert found.label[:3].tolist() == [NO_LABEL] * 3
    assert [note.split()[0] for note in found.notes] == ["2", "1"]


def test_black_is_no_colour(segmenter, room):
    bare, black = (segmenter(Cloud(room.cloud.xyz, rgb)) for rgb in (None, 0 * room.cloud.rgb))
    assert bare.objects and bare.objects == black.objects


@pytest.mark.parametrize(
    ("xyz", "note"),
    [
        (np.zeros((0, 3)), "empty"),
        (np.full((4, 3), np.nan), "not finite"),
        (np.ones((1, 3)), "too few"),
        (np.eye(5, 3), "too few"),
        (patch((0, 3), (0, 3), 1), "flat"),
        (patch((0, 3), (0, 0.04), (0, 3), 0.02), "flat"),
        (patch((0, 9), (0, 9), (0, 3), 0.5), "a point every 50 cm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_map_without_substance_gives_an_empty_result_and_says_why(segmenter, xyz, note):
    found = segmenter(Cloud(xyz))
    assert found.objects == () and found.instance.tolist() == [0] * len(xyz)
    assert note in found.notes[0]


def test_a_bare_room_has_no_objects(segmenter):
    sides = [patch((0, 4), (0, 3), z) for z in (0, 2.5)]
    sides += [patch(x, (0, 3), (0, 2.5)) for x in (0, 4)] + [
        patch((0, 4), y, (0, 2.5)) for y in (0, 3)
    ]
    assert segmenter(Cloud(np.vstack(sides))).objects == ()


def test_a_wrong_unit_is_named_with_its_setting(segmenter, room):
    with pytest.raises(InputError, match=r"millimetres.*--unit mm"):
        segmenter(Cloud(room.cloud.xyz * 1000))
    assert "--unit cm" in segmenter(Cloud(room.cloud.xyz * 100)).notes[0]


def test_with_its_unit_a_map_gives_the_same_objects_in_metres(room, result):
    found = Segmenter.load(unit="mm")(Cloud(room.cloud.xyz * np.float64(1000), room.cloud.rgb))
    assert_same_objects(found.instance, found, result)
    np.testing.assert_allclose(found.objects[0].size, result.objects[0].size, atol=0.01)
    np.testing.assert_allclose(found.objects[0].center, result.objects[0].center, atol=0.01)


@pytest.mark.parametrize("spacing", [0.02, 0.03, 0.05, "cell centres"])
def test_objects_are_found_at_any_usual_spacing(segmenter, room, result, spacing):
    cell = 0.05 if isinstance(spacing, str) else spacing
    cells, rows = np.unique(np.floor(room.cloud.xyz / cell), axis=0, return_index=True)
    found = segmenter(
        Cloud((cells + 0.5) * cell if isinstance(spacing, str) else room.cloud.xyz[rows])
    )
    assert len(found.objects) > 0.7 * len(result.objects) and not found.notes


def test_a_hundred_copies_of_each_point_change_nothing(segmenter):
    cloud = generate_room(11, kind="office", sensor="handheld", spacing=0.05).cloud
    once = segmenter(cloud)
    again = segmenter(Cloud(np.tile(cloud.xyz, (100, 1)), np.tile(cloud.rgb, (100, 1))))
    assert once.objects
    assert_same_objects(again.instance[-len(cloud) :], again, once)


def test_colour_as_floats_gives_the_same_labels(segmenter, room, result):
    assert segmenter(Cloud(room.cloud.xyz, room.cloud.rgb / 255)).objects == result.objects


def test_five_runs_give_the_same_result(segmenter, room, result, threads):
    assert all((segmenter(room.cloud).instance == result.instance).all() for _ in range(5))


@pytest.mark.parametrize("seed", range(12))
def test_any_points_give_a_valid_result_or_a_refusal(segmenter, seed):
    rng = np.random.default_rng(seed)
    xyz = rng.normal(size=(rng.choice([30, 300, 20_000]), 3)) * rng.choice([0, 0.02, 0.3, 1], 3)
    xyz[rng.random(xyz.shape) < 0.002] = rng.choice([np.nan, np.inf, 1e300, 90])
    found = segmenter(Cloud(xyz + rng.choice([0, -1e7])))
    assert len(found.instance) == len(xyz) and found.instance.max() == len(found.objects)


def test_a_map_past_the_limit_is_refused(segmenter, room, monkeypatch):
    monkeypatch.setattr(screening, "MAX_VOXELS", 1000)
    with pytest.raises(InputError, match="the limit is 1,000"):
        segmenter(room.cloud)
    monkeypatch.setattr(limits, "MAX_POINTS", 2000)
    with pytest.raises(InputError, match="the limit of 2,000"):
        segmenter(room.cloud)


@pytest.mark.parametrize(
    ("xyz", "rgb", "cause"),
    [
        (np.zeros((3, 5)), None, r"shape \[N, 3\]"),
        (np.zeros((2, 3)), np.zeros((1, 3)), "rgb has 1 rows"),
    ],
)
def test_a_malformed_cloud_is_refused(xyz, rgb, cause):
    with pytest.raises(InputError, match=cause):
        Cloud(xyz, rgb)


@pytest.mark.parametrize(("device", "cause"), [("gpu", "must be auto"), ("cuda:99", "is missing")])
def test_a_wrong_device_is_named(device, cause):
    with pytest.raises(InputError, match=cause):
        Segmenter.load(device=device)


@pytest.mark.parametrize("engine", ["torch", "spconv"])
def test_every_engine_finds_the_same_objects(room, engine, threads):
    pytest.importorskip(engine)
    result = Segmenter.load(device="cpu", precision="single")(room.cloud)
    found = Segmenter.load(device="cpu", engine=engine)(room.cloud)
    assert_same_objects(found.instance, found, result)
    scores = [[each.score for each in one.objects] for one in (found, result)]
    np.testing.assert_allclose(*scores, atol=1e-4)


def test_a_missing_spconv_names_its_wheel(monkeypatch):
    monkeypatch.setitem(sys.modules, "spconv.pytorch", None)
    with pytest.raises(InputError, match="pip install spconv "):
        Segmenter.load(device="cpu", engine="spconv")


def test_half_precision_tips_only_what_was_in_the_balance(room, result):
    single = Segmenter.load(device="cpu", precision="single")(room.cloud)
    assert agreement(single, result) > 0.9 and (single.label == result.label).mean() > 0.95


def test_a_segmenter_that_has_run_can_be_sent_to_another_process(segmenter, room, result):
    assert pickle.loads(pickle.dumps(segmenter))(room.cloud).objects == result.objects
