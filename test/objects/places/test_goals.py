import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ipca_ros import InputError
from ipca_ros.objects.places import Layout

SOFA = "sofa", (3.1, 0.3, 0), (3.9, 2.1, 0.8)  # against the wall between the rooms
NEXT_DOOR = 6.0, 2.0, 0.0


def test_a_goal_is_on_the_floor_before_the_object_and_faces_it(any_house):
    sofa = any_house.flat().add(*SOFA)
    goal = any_house.layout().approach(*sofa, start=any_house.placed(NEXT_DOOR))
    x, y, z = any_house.level(goal.position)
    assert 2.4 < x < 2.8 and 0.9 < y < 1.5 and abs(z) < 0.03
    ahead, _, above = Rotation.from_quat(goal.orientation).as_matrix().T
    assert above == pytest.approx(any_house.up)
    assert ahead @ (any_house.placed((1, 0, 0)) - any_house.origin) > 0.95
    assert abs(goal.yaw) < 0.3


@pytest.mark.parametrize("seed", range(4))
def test_goals_are_clear_of_everything_by_the_radius(house, seed):
    rng = np.random.default_rng(seed)
    house.room(0, 6, depth=6)
    corners = np.c_[rng.uniform(0.2, 5, (10, 2)), rng.choice([0.1, 0.7], 10)]
    labels = rng.choice(["box", "person", "table"], 10)
    things = [house.add(label, low, low + 0.5) for label, low in zip(labels, corners, strict=True)]
    layout, radius = house.layout(), rng.uniform(0.15, 0.5)
    solid = np.vstack([xyz for label, xyz, _ in house.parts if label not in ("floor", "ceiling")])
    for thing in things:
        goal = layout.approach(*thing, radius)
        assert np.linalg.norm(solid[:, :2] - goal.position[:2], axis=1).min() > radius


@pytest.mark.parametrize("x", [4.0, 4.1])
def test_a_picture_is_seen_from_its_own_side_of_the_wall(house, x):
    picture = house.flat().add("picture", (x, 1, 1.2), (x, 1.6, 1.7))
    other_side = (6, 1.3, 0) if x == 4 else (2, 1.3, 0)
    goal = house.layout().approach(*picture, start=other_side)
    assert (goal.position[0] < 4) == (x == 4)


def test_floor_behind_a_wall_is_no_goal(house):
    box = house.flat().add("box", (3.6, 0.5, 0), (3.9, 0.8, 0.3))
    house.add("bed", (1.5, 0, 0.4), (3.95, 2.7, 0.4))
    assert "behind a wall" in house.layout().goal_or_reason(*box)
    assert house.layout().approach(*box) is None


@pytest.mark.parametrize("back", [3.95, 4.0])
def test_a_wall_of_one_voxel_that_the_object_touches_is_still_a_wall(house, back):
    house.room(0, 8)
    house.add("wall", (4, 0, 0), (4, 4, 2.6))
    sofa = house.add("sofa", (3.2, 1, 0), (back, 3, 0.8))
    house.add("bed", (0.1, 0.1, 0.4), (3.95, 3.9, 0.4))
    assert "behind a wall" in house.layout().goal_or_reason(*sofa)


def test_a_robot_must_fit_through_the_door(house):
    sofa = house.flat(door=0.75).add(*SOFA)
    layout = house.layout()
    assert layout.approach(*sofa, 0.3, NEXT_DOOR)
    assert "no way" in layout.goal_or_reason(*sofa, 0.45, NEXT_DOOR)
    assert layout.approach(*sofa, 0.45)
    assert "clear of obstacles by 2.5 m" in layout.goal_or_reason(*sofa, 2.5)


@pytest.mark.parametrize(("label", "passes"), [("door", False), ("person", True), ("ghost", True)])
def test_a_shut_door_bars_the_way_but_people_move(house, label, passes):
    sofa = house.flat().add(*SOFA)
    house.add(label, (4.05, 2.8, 0), (4.05, 3.7, 1.9))
    assert bool(house.layout().approach(*sofa, start=NEXT_DOOR)) == passes


def test_a_robot_close_to_a_wall_starts_on_its_own_side(house):
    sofa = house.flat(door=0).add("sofa", (1, 1, 0), (2, 2, 0.8))
    assert house.layout().approach(*sofa, start=(3.85, 2, 0))
    assert house.layout().approach(*sofa, start=(4.25, 2, 0)) is None


def test_a_robot_that_is_in_its_own_map_still_gets_away(house):
    sofa = house.flat().add(*SOFA)
    house.add("object", (5.8, 1.8, 0), (6.2, 2.2, 0.5))
    assert house.layout().approach(*sofa, start=NEXT_DOOR)


def test_free_space_stands_in_for_floor_that_was_not_seen(house):
    sofa = house.flat().add(*SOFA)
    house.remove("floor")
    house.remove("wall", high=(99, 99, 0.2))
    assert "no floor" in house.layout().goal_or_reason(*sofa)
    free = house.free((0.2, 0.2, 0.5), (2.9, 3.8, 0.8))
    x, _, z = house.layout(free).approach(*sofa, start=NEXT_DOOR).position
    assert 2.4 < x < 2.8 and abs(z) < 0.2


def test_free_space_over_a_stairwell_is_no_floor(house):
    sofa = house.flat().add(*SOFA)
    house.remove("floor", (1.9, 0, -1), (3.1, 2.6, 1))
    house.add("stairs", (1.9, 0.1, -0.7), (3.0, 2.5, -0.7))
    goal = house.layout(house.free((0.2, 0.2, 0.5), (2.9, 3.8, 0.8))).approach(*sofa)
    x, y, _ = goal.position
    assert not (1.6 < x < 3.3 and y < 2.8)


def test_a_goal_is_on_the_objects_own_level(house):
    house.add("floor", (0, 0, 0), (3, 4, 0))
    house.add("floor", (3.2, 0, 1), (6, 4, 1))
    bed = house.add("bed", (3.2, 0.5, 1), (4, 3.5, 1.5))
    house.add("bench", (4.2, 0, 1), (4.5, 4, 1.4))
    assert house.layout().approach(*bed).position[2] == pytest.approx(1, abs=0.03)


def test_each_storey_has_its_own_goals(house):
    sofa = house.flat().flat(floor=3).add("sofa", (3.1, 0.3, 3), (3.9, 2.1, 3.8))
    house.add("bed", (1, 0.1, 0), (3.9, 2.5, 0.6))
    layout = house.layout()
    x, _, z = layout.approach(*sofa, start=(6, 2, 3.2)).position
    assert 2.4 < x < 2.8 and z == pytest.approx(3, abs=0.03)
    assert "another storey" in layout.goal_or_reason(*sofa, start=NEXT_DOOR)
    assert "not on any floor" in layout.goal_or_reason(*sofa, start=(1e12, 0, 0))


@pytest.mark.parametrize(("run", "passes"), [(4.0, True), (0.01, False)], ids=["ramp", "step"])
def test_a_robot_drives_up_a_ramp_but_not_up_a_step(house, run, passes):
    for x in np.arange(0, 10, 0.05):
        z = np.interp(x, (3, 3 + run), (0, 0.5))
        house.add("floor", (x, 0, z), (x, 3, z))
    box = house.add("box", (9, 1, 0.5), (9.4, 1.4, 0.9))
    assert house.layout().approach(*box).position[2] == pytest.approx(0.5, abs=0.03)
    assert bool(house.layout().approach(*box, start=(1, 1.5, 0))) == passes


@pytest.mark.parametrize(
    "bad",
    [
        *({"radius": each} for each in (0, -1, np.nan, np.inf, 30, "0.3", None)),
        *({"start": each} for each in ((1, 2), (1, 2, np.nan), "abc", 3, (1, 2, (3, 4)))),
    ],
    ids=str,
)
def test_a_bad_radius_or_start_is_refused(house, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Layout().approach(*house.add(*SOFA), **bad)
