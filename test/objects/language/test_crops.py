from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ipca_ros import Cloud, InputError
from ipca_ros.objects.language.crops import crops

RED, BLUE = (255, 0, 0), (0, 0, 255)


def test_a_crop_has_its_object_and_only_what_is_near_it(boxes):
    result = boxes(RED, BLUE, RED)
    for (id, crop), each in zip(crops(result, result.objects), result.objects, strict=True):
        assert id == each.id and crop.own.sum() == each.points
        assert (crop.rgb[crop.own] == result.cloud.rgb[result.instance == id]).all()
        assert not crop.own.all() and np.linalg.norm(crop.xyz, axis=1).max() < 1.5


def test_the_frame_and_unit_of_the_map_do_not_change_a_crop(boxes):
    result, turn, shift = boxes(RED), Rotation.random(random_state=0), np.array([5e5, 4e6, 0])
    moved = replace(
        result.objects[0],
        center=tuple(turn.apply(result.objects[0].center) + shift),
        orientation=tuple(turn.as_quat()),
    )
    xyz = 1000 * (turn.apply(result.cloud.xyz) + shift)
    xyz[0] = np.nan
    other = replace(result, cloud=Cloud(xyz, result.cloud.rgb), metres_per_unit=0.001)
    before, after = dict(crops(result, result.objects))[1], dict(crops(other, [moved]))[1]
    assert np.allclose(before.xyz[before.own], after.xyz[after.own], atol=1e-4)


def test_a_dense_object_is_thinned_and_one_with_no_points_has_no_crop(boxes):
    result = boxes(RED, side=1.4)
    cropped = dict(crops(result, [*result.objects, replace(result.objects[0], id=7)]))
    assert list(cropped) == [1] and cropped[1].own.sum() < 0.6 * result.objects[0].points


@pytest.mark.parametrize("blank", [False, True])
def test_missing_colour_is_named(boxes, blank):
    result = boxes(RED)
    cloud = Cloud(result.cloud.xyz, 0 * result.cloud.rgb if blank else None)
    with pytest.raises(InputError, match="no colour"):
        next(crops(replace(result, cloud=cloud), result.objects))
