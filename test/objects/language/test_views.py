import numpy as np

from ipca_ros.objects.language.crops import Crop, crops
from ipca_ros.objects.language.views import draw_views

RED = (255, 0, 0)


def test_the_object_is_in_the_middle_even_when_it_is_walled_in(boxes):
    result = boxes(RED)
    crop = dict(crops(result, result.objects))[1]
    directions = np.random.default_rng(0).normal(size=(15_000, 3))
    shell = 0.6 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    walled = Crop(
        np.vstack([crop.xyz, shell]),
        np.vstack([crop.rgb, np.zeros(shell.shape, np.uint8)]),
        np.r_[crop.own, np.zeros(len(shell), bool)],
    )
    for view in (*draw_views(crop, 64), *draw_views(walled, 64)):
        assert np.abs(view[28:36, 28:36].astype(int) - RED).max() < 30


def test_a_picture_is_seen_from_the_room_and_not_mirrored():
    across, up = np.mgrid[-0.5:0.5:0.02, -0.5:0.5:0.02].reshape(2, -1)
    picture = np.c_[across, 0 * up, up]
    for side in (1, -1):
        floor = np.c_[across, side * (up + 0.5), 0 * up - 1]
        # For someone in the room, the picture's left half is white.
        grey = np.r_[255 * (side * across > 0), 0 * up].astype(np.uint8)
        own = np.arange(len(grey)) < len(picture)
        view = draw_views(Crop(np.vstack([picture, floor]), np.c_[grey, grey, grey], own), 64)[0]
        assert view[32, 24, 0] > 200 > 50 > view[32, 40, 0]


def test_a_single_point_can_be_drawn():
    crop = Crop(np.zeros((1, 3), np.float32), np.zeros((1, 3), np.uint8), np.ones(1, bool))
    assert draw_views(crop, 64)[0].min() < 100
