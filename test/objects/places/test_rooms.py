import numpy as np
import pytest
from matplotlib.path import Path as Polygon

from harness.buildings import generate_building, truly_labelled
from ipca_ros.basics.classes import CLASSES
from ipca_ros.objects.places import Layout


def furnish(house, floor=0.0):
    house.add("bed", (0.2, 0.2, floor), (2.2, 1.8, floor + 0.5))
    house.add("stove", (7.4, 0.1, floor), (8, 0.7, floor + 0.9))
    return house


def test_rooms_have_outlines_kinds_and_neighbours(any_house):
    layout = furnish(any_house.flat(3)).layout()
    bedroom, kitchen, last = layout.rooms
    assert [each.kind for each in layout.rooms] == ["bedroom", "kitchen", "room"]
    assert layout.room_of(any_house.objects) == [bedroom.id, kitchen.id]
    assert (bedroom.opens_into, kitchen.opens_into) == ((kitchen.id,), (bedroom.id, last.id))
    x, y, z = any_house.level(kitchen.outline).T
    assert [x.min(), x.max(), y.min(), y.max()] == pytest.approx([4.1, 8.1, 0, 4], abs=0.2)
    assert (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2 == pytest.approx(16, rel=0.1)
    assert z == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize("sensor", ["low camera", "dome lidar"])
def test_rooms_need_neither_lintels_nor_a_floor(house, sensor):
    furnish(house.flat().flat(floor=3), floor=3)
    for floor in (0, 3):
        if sensor == "low camera":
            house.remove("ceiling")
            house.remove("wall", (-99, -99, floor + 1), (99, 99, floor + 2.9))
        else:
            house.remove("floor")
            house.remove("wall", (-99, -99, floor - 0.1), (99, 99, floor + 0.3))
    layout = house.layout()
    rooms = {each.id: each for each in layout.rooms}
    bedroom, kitchen = (rooms[id] for id in layout.room_of(house.objects))
    assert len(rooms) == 4 and bedroom.opens_into == (kitchen.id,)
    assert bedroom.outline[0][2] == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("has_walls", [False, True])
def test_an_unseen_corner_is_the_rooms_unless_walls_shut_it_out(house, has_walls):
    house.room(0, 6, depth=6)
    for label in ("floor", "ceiling", "wall"):
        house.remove(label, (3, 3, -1))
    if has_walls:
        house.add("wall", (3, 3, 0), (3, 6, 2.6))
        house.add("wall", (3, 3, 0), (6, 3, 2.6))
    (room,) = house.layout().rooms
    assert Polygon(np.array(room.outline)[:, :2]).contains_point((5, 5)) != has_walls


def test_a_ceiling_that_is_called_floor_is_no_storey(house):
    furnish(house.flat().flat(floor=3.6), floor=3.6)
    house.remove("ceiling", high=(99, 99, 3))
    house.remove("floor", (2, -99, 3))
    house.add("floor", (0, 0, 2.6), (8.1, 4, 2.6))
    heights = sorted(each.outline[0][2] for each in house.layout().rooms)
    assert heights == pytest.approx([0, 0, 3.6, 3.6], abs=0.05)


def test_a_shut_door_joins_rooms_and_a_wall_does_not(house):
    house.flat(door=0)
    assert [each.opens_into for each in house.layout().rooms] == [(), ()]
    house.remove("wall", (3.9, 2.8, -1), (4.2, 3.7, 2.05))
    house.add("door", (4.05, 2.8, 0), (4.05, 3.7, 2))
    assert [each.opens_into for each in house.layout().rooms] == [(2,), (1,)]


def test_stairs_join_storeys(house):
    house.flat(1).flat(1, floor=3).add("stairs", (0.2, 0.2, 0), (3.5, 1, 3))
    assert [each.opens_into for each in house.layout().rooms] == [(2,), (1,)]


@pytest.mark.parametrize(("label", "height"), [("bookshelf", 2.2), ("wall", 1.6)])
def test_furniture_and_partitions_divide_no_room(house, label, height):
    house.room(0, 8)
    house.add(label, (4, 0, 0), (4.1, 3.2, height))
    assert len(house.layout().rooms) == 1


def test_a_corridor_stays_whole_where_it_narrows(house):
    house.room(0, 12, depth=2)
    house.add("wall", (6, 0, 0), (6.4, 1.1, 2.6))
    assert [each.kind for each in house.layout().rooms] == ["corridor"]


def test_ids_last_as_the_map_grows_and_are_never_used_again(house):
    furnish(house.flat(3))

    def ids(layout, low, high=np.inf):
        layout = layout.updated(house.occupancy(low, high), CLASSES).with_rooms(house.objects)
        return layout, layout.room_of(house.objects)

    layout, first = ids(Layout(), 4.05, 7.9)
    assert first == [0, 1]
    layout, grown = ids(layout, -np.inf)
    assert grown == [2, 1] and len(layout.rooms) == 3
    layout, _ = ids(layout, 4.05)
    house.origin = 0.4, -0.3, 0.1  # A loop closes.
    layout, _ = ids(Layout.from_arrays(layout.arrays()), -np.inf)
    assert [(each.id, each.kind) for each in layout.rooms] == [
        (1, "kitchen"), (3, "room"), (4, "bedroom"),
    ]  # fmt: skip


def test_the_rooms_of_a_generated_building_hold_their_objects():
    room, truth = generate_building(3, 5, 1, "dome")
    occupancy, objects = truly_labelled(room)
    layout = Layout().updated(occupancy, CLASSES).with_rooms(objects)
    centres, homes = np.array([each.center for each in objects]), np.array(layout.room_of(objects))
    outlines = {each.id: Polygon(np.array(each.outline)[:, :2]) for each in layout.rooms}
    usual = []
    for each in truth:
        inside = each.holds(centres)
        usual.append(np.bincount(homes[inside]).argmax())
        assert outlines[usual[-1]].contains_point(each.corners.mean(0))
        assert (homes[inside] == usual[-1]).mean() > 0.7
    assert len(set(usual)) == len(truth)
