"""Maps as robots make them give the objects of the clean room, and odd ones give no furniture."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import joined, moved, office_chairs_found, patch, subset

from harness.compare import agreement, recall
from ipca_ros import Cloud
from ipca_ros.basics.classes import SCANNET
from ipca_ros.io.files import read_cloud
from ipca_ros.synth.furniture.oddities import sculpture
from ipca_ros.synth.mappers import is_of
from ipca_ros.synth.randomness import Random
from ipca_ros.synth.rooms import generate_room

FURNITURE = set(SCANNET) - {"door", "window", "picture", "curtain"}


def furniture(result):
    return [each for each in result.objects if each.label in FURNITURE]


def kept(result, found, rows=slice(None), of=slice(None)):
    """The share of the clean room's furniture that is found again with its class."""
    return recall(
        replace(result, objects=furniture(result), instance=result.instance[of]), found, rows
    )


def grey(xyz):
    return Cloud(xyz, np.full((len(xyz), 3), 150, np.uint8))


@pytest.fixture(scope="module")
def office(segmenter, scans):
    return segmenter(read_cloud(scans / "office.ply"))


def test_an_office_without_its_lowest_15_cm_keeps_its_objects(segmenter, scans, office):
    xyz = office.cloud.xyz
    high = xyz[:, 2] > np.median(xyz[office.label == office.classes.index("floor"), 2]) + 0.15
    found = segmenter(subset(office.cloud, high))
    chairs = [each.id for each in found.objects if each.label == "chair"]
    assert found.up == (0, 0, 1) and kept(office, found, of=high) >= 0.8
    assert office_chairs_found(scans, found.cloud.xyz, found.instance, chairs) == 7


def test_a_ceiling_and_no_floor(segmenter, room, result):
    high = room.cloud.xyz[:, 2] > 0.2
    low, top = np.quantile(room.cloud.xyz, [0.01, 0.99], axis=0)
    ceiling = grey(patch((low[0], top[0]), (low[1], top[1]), 2.6))
    found = segmenter(joined(subset(room.cloud, high), ceiling))
    assert found.up == (0, 0, 1) and kept(result, found, slice(high.sum()), high) >= 0.8
    assert not found.instance[high.sum() :].any()


@pytest.mark.parametrize(("drop", "slope"), [(0.5, 0), (1, 0), (0.5, 0.08)])
def test_lower_ground_around_a_room(segmenter, room, result, drop, slope):
    low, high = room.cloud.xyz.min(0), room.cloud.xyz.max(0)
    ground = patch((low[0] - 2, high[0] + 2), (low[1] - 2, high[1] + 2), -drop, 0.04)
    ground = ground[((ground < low) | (ground > high))[:, :2].any(1)]
    ground[:, 2] -= slope * (ground[:, 0] - ground[:, 0].min())
    found = segmenter(joined(room.cloud, grey(ground)))
    assert kept(result, found, slice(len(room.cloud))) >= 0.85
    assert (found.instance[len(room.cloud) :] > 0).mean() < 0.01


@pytest.mark.parametrize("rise", [0.5, 0.9, 1.4, 3.2])
def test_a_room_above_its_neighbour(segmenter, room, result, rise):
    aside = 0 if rise > 3 else np.ptp(room.cloud.xyz[:, 0]) + 0.1
    found, count = (
        segmenter(joined(room.cloud, moved(room.cloud, (aside, 0, rise)))),
        len(room.cloud),
    )
    assert min(kept(result, found, rows) for rows in (slice(count), slice(count, None))) >= 0.85


def test_a_room_that_is_seen_over_a_sill_keeps_its_furniture(segmenter, room, result):
    xyz, width = room.cloud.xyz, np.ptp(room.cloud.xyz[:, 0])
    seen = xyz[:, 2] > 0.25
    sill = grey(patch(xyz[:, 0].max() + 0.05, (xyz[:, 1].min(), xyz[:, 1].max()), (0, 1)))
    beyond = moved(subset(room.cloud, seen), (width + 0.1, 0, 0))
    assert kept(result, segmenter(joined(beyond, sill, room.cloud)), slice(seen.sum()), seen) >= 0.8


@pytest.mark.parametrize(("noise", "share"), [(0.02, 0.9), (0.03, 0.8)])
def test_noise_leaves_the_sure_furniture(segmenter, office, noise, share):
    """A name that scores little more than it needs can give way to `object` with any change."""
    office = replace(office, objects=[each for each in office.objects if each.score > 0.7])
    xyz = office.cloud.xyz + np.random.default_rng(0).normal(0, noise, office.cloud.xyz.shape)
    assert kept(office, segmenter(Cloud(xyz, office.cloud.rgb))) >= share


@pytest.mark.parametrize("spacing", [0.1, 0.12])
def test_a_sparse_map_gives_its_furniture(segmenter, office, spacing):
    rows = np.unique(np.floor(office.cloud.xyz / spacing), axis=0, return_index=True)[1]
    found = segmenter(Cloud(office.cloud.xyz[rows]))
    assert not found.notes and kept(office, found, of=rows) >= 0.7


@pytest.mark.parametrize(
    ("kind", "sensor", "names"),
    [
        ("warehouse", "lidar", ("rack", "pallet")),
        ("stairwell", "thorough", ("stairs",)),
        ("corridor", "dome", ("ghost",)),
    ],
    ids=["racks", "a staircase", "the trails of people"],
)
def test_no_furniture_is_made_of(segmenter, kind, sensor, names):
    rooms = (generate_room(seed, None, kind, sensor, 0.04) for seed in range(5_000_000, 5_000_030))
    for _ in range(2):
        room = next(each for each in rooms if is_of(each, *names).sum() > 2000)
        found, there = segmenter(room.cloud), is_of(room, *names)
        assert not [o.label for o in furniture(found) if there[found.instance == o.id].mean() > 0.5]


def statue():
    triangles = sculpture(Random(5_000_000), 2.2).triangles
    return Cloud(triangles.reshape(-1, 3), faces=np.arange(3 * len(triangles)).reshape(-1, 3))


def ceiling_alone():
    room = generate_room(5_000_000, None, "hall", "dome", 0.04)
    top = np.quantile(room.cloud.xyz[:, 2], 0.98)
    return Cloud(room.cloud.xyz[room.cloud.xyz[:, 2] > top - 0.7])


def stereo_noise():
    """Depth that is wrong in patches, as from a camera that faces a blank wall."""
    rand = Random(0)
    rays = patch(1, (-0.7, 0.7), (-0.4, 0.4), 0.004)
    depth = 3 * np.exp(0.25 * rand.field(rays, 0.5) + 0.06 * rand.field(rays, 0.06))
    return Cloud(rays * depth)


@pytest.mark.parametrize("make", [statue, ceiling_alone, stereo_noise])
def test_what_is_no_room_has_no_named_furniture(segmenter, make):
    assert not [each.label for each in furniture(segmenter(make()))]


def test_a_ceiling_alone_cannot_tell_which_way_is_up_and_says_so(segmenter):
    found = segmenter(ceiling_alone())
    assert found.up == (0, 0, 1) and "--up" in found.notes[0]


def test_strays_under_the_floor_make_no_objects(segmenter, room, result):
    strays = subset(room.cloud, slice(None, None, 50))
    depths = np.random.default_rng(0).uniform(0.2, 2, len(strays))
    found = segmenter(joined(room.cloud, Cloud(np.c_[strays.xyz[:, :2], -depths], strays.rgb)))
    assert agreement(result, found, slice(len(room.cloud))) > 0.85
    assert (found.instance[len(room.cloud) :] > 0).mean() < 0.02


def test_a_glossy_floor_makes_no_furniture(segmenter, room, result):
    image = subset(room.cloud, np.flatnonzero(room.instance > 0)[::4])
    found = segmenter(joined(room.cloud, Cloud(image.xyz * [1, 1, -1], image.rgb)))
    assert found.up == (0, 0, 1) and kept(result, found, slice(len(room.cloud))) >= 0.85
    assert all(each.center[2] > 0 for each in furniture(found))


def test_two_rooms_4_km_apart(segmenter, room, result):
    found = segmenter(joined(room.cloud, moved(room.cloud, (3000, 2640, 0))))
    assert kept(result, found, slice(len(room.cloud), None)) >= 0.8


def test_a_tables_box_reaches_the_floor_though_its_legs_were_not_seen(segmenter):
    room = generate_room(5_000_000, None, "meeting", "thorough", 0.03)
    legs = is_of(room, "table") & (room.cloud.xyz[:, 2] < 0.55)
    tables = [
        o for o in segmenter(subset(room.cloud, ~legs)).objects if o.label in ("table", "desk")
    ]
    assert tables and all(abs(each.center[2] - each.size[2] / 2) < 0.08 for each in tables)
