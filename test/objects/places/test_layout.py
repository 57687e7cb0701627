import io

import numpy as np
import pytest

from ipca_ros import InputError
from ipca_ros.basics.classes import CLASSES
from ipca_ros.maps.directions import rotation_to
from ipca_ros.objects.places import Layout

SOFA = "sofa", (3.1, 0.3, 0), (3.9, 2.1, 0.8)


def with_window(layout, house, low, high):
    """The occupancy reaches beyond its bounds, as a window with a margin does."""
    shift = (rotation_to(house.up) @ house.origin)[:2]
    within = np.array([[low, -9], [high, 9]]) + shift
    return layout.updated(house.occupancy(low - 0.5, high + 0.5), CLASSES, within=tuple(within))


def test_an_empty_layout_has_no_rooms_and_no_goals(house):
    sofa = house.add(*SOFA)
    for layout in Layout(), Layout().updated(house.occupancy(0, 0), CLASSES):
        layout = Layout.from_arrays(layout.with_rooms(house.objects).arrays())
        assert layout.rooms == () and layout.room_of(house.objects) == [0]
        assert (
            layout.goal_or_reason(*sofa) == "object 1 has no goal: the map shows no floor near it"
        )


def test_windows_add_up_to_the_whole_map(any_house):
    sofa = any_house.flat(3).add(*SOFA)
    layout, whole = Layout(), any_house.layout()
    for low, high in ((5.23, 13), (-1, 2.93), (2.03, 5.93)):
        layout = with_window(layout, any_house, low, high)
    assert len(layout.arrays()["layout_kinds"]) == len(whole.arrays()["layout_kinds"])
    assert layout.with_rooms(any_house.objects).rooms == whole.rooms
    assert layout.approach(*sofa) == whole.approach(*sofa)


def test_a_window_replaces_only_its_own_columns_and_only_in_the_new_layout(house):
    sofa = house.flat(3).add(*SOFA)
    for x in (4.05, 8.15):
        house.add("door", (x, 2.8, 0), (x, 3.7, 2))
    shut = house.layout()
    assert shut.approach(*sofa, start=(6, 2, 0)) is None
    house.remove("door")
    opened = with_window(shut, house, 3, 8)
    assert opened.approach(*sofa, start=(6, 2, 0))
    assert opened.approach(*sofa, start=(10, 2, 0)) is None
    assert shut.approach(*sofa, start=(6, 2, 0)) is None
    assert opened.rooms == shut.rooms
    assert opened._tiles[3, 0] is shut._tiles[3, 0]


def test_the_rest_of_the_map_is_kept_when_up_changes(house):
    sofa = house.flat(3).add(*SOFA)
    layout = house.layout()
    house.up = np.sin(0.004), 0.0, np.cos(0.004)
    turned = with_window(layout, house, 9, np.inf)
    assert turned.room_of(house.objects) == layout.room_of(house.objects)
    goal = turned.approach(*sofa, start=(11, 2, 0))
    assert goal.position == pytest.approx(layout.approach(*sofa).position, abs=0.15)


def test_strays_far_away_change_nothing(house):
    before = house.flat().layout().rooms
    house.add("floor", (3000, -3000, -200), (3000.1, -3000, -200))
    assert house.layout().rooms == before


def test_a_saved_layout_gives_the_same_answers(any_house):
    sofa = any_house.flat().flat(floor=3).add(*SOFA)
    layout, file = any_house.layout(), io.BytesIO()
    np.savez(file, other=np.zeros(3), **layout.arrays())
    loaded = Layout.from_arrays(np.load(io.BytesIO(file.getvalue())))
    assert loaded.rooms == layout.rooms == loaded.with_rooms(any_house.objects).rooms
    assert loaded.room_of(any_house.objects) == layout.room_of(any_house.objects) != [0]
    assert loaded.approach(*sofa) == layout.approach(*sofa) is not None


def test_damage_to_any_saved_array_is_refused(house):
    arrays = house.flat().layout().arrays()
    for name, array in arrays.items():
        missing = {key: each for key, each in arrays.items() if key != name}
        changes = [array[..., :-1], array.astype(str)]
        if name not in ("layout_heights", "layout_storeys"):  # Any height is possible.
            changes.append(np.full_like(array, 255 if array.itemsize == 1 else 999))
        for damaged in (missing, *(arrays | {name: each} for each in changes)):
            with pytest.raises(InputError, match="damaged"):
                Layout.from_arrays(damaged)
