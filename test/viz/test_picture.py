import io
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from ipca_ros.basics.palette import object_colours
from ipca_ros.cloud import Cloud, Instance, Segmentation
from ipca_ros.viz.captions import place_captions
from ipca_ros.viz.picture import draw_picture

CLASSES = ("wall", "floor", "box")
BOX = Instance(7, "box", 0.87, (), (0, 0, 0.3), (0.6, 0.6, 0.6), (0, 0, 0, 1), 8)


def meshes(*others):
    """A result of `BOX` on a floor, and cuboids by class, centre and size. Only corners."""
    parts = [("box", BOX.center, BOX.size), ("floor", (0, -1, -0.01), (5, 5, 0.02)), *others]
    mesh = trimesh.util.concatenate(
        [trimesh.creation.box(size).apply_translation(centre) for _, centre, size in parts]
    )
    label = np.repeat([CLASSES.index(name) for name, _, _ in parts], 8).astype(np.uint16)
    instance = np.where(label == 2, BOX.id, 0).astype(np.uint32)
    cloud = Cloud(mesh.vertices, faces=mesh.faces)
    return Segmentation(cloud, instance, label, 0.0 * label, CLASSES, (BOX,), (), {})


def box_pixels(axes):
    """[rows, columns] where the picture has the box's hue."""
    image, colour = axes.images[0].get_array() / 1.0, object_colours(np.array([BOX.id]))[0]
    return abs(image / image.max(2, keepdims=True) - colour / colour.max()).max(2) < 0.03


def test_a_mesh_has_faces_and_its_object_a_box_an_id_and_a_score():
    axes = draw_picture(meshes()).axes[1]
    assert (axes.images[0].get_array() < 255).any(2).mean() > 0.3
    assert [text.get_text() for text in axes.texts] == ["#7 box 0.87"]
    # Nine of the twelve edges face the camera.
    assert 9 <= len(axes.collections[0].get_segments()) / 24 < 11.5


def test_a_wall_before_an_object_is_cut_down_and_the_caption_is_on_the_object():
    in_the_open = box_pixels(draw_picture(meshes()).axes[1]).mean()
    axes = draw_picture(meshes(("wall", (0, -0.6, 1.2), (5, 0.05, 2.4)))).axes[1]
    column, row = axes.texts[0].get_position()
    assert box_pixels(axes)[row, column] and box_pixels(axes).mean() > 0.7 * in_the_open


def test_an_object_that_stays_hidden_has_no_caption_and_is_counted():
    axes = draw_picture(meshes(("wall", (0, 0, 0.35), (0.7, 0.7, 0.7)))).axes[1]
    assert not axes.texts and not axes.collections and "1 out of sight" in axes.get_title()


def test_captions_shrink_to_ids_and_never_overlap():
    ids = np.zeros((10, 300), int)
    ids[5, [100, 101, 160]] = 1, 2, 3
    placed = place_captions([replace(BOX, id=id) for id in (1, 2, 3)], ids)
    assert placed == {1: (100, 5, "#1 box 0.87"), 3: (160, 5, "#3")}


@pytest.mark.filterwarnings("error")
def test_a_name_is_not_read_as_mathematics():
    figure = draw_picture(replace(meshes(), objects=(replace(BOX, name=r"$\frac{$"),)))
    figure.savefig(io.BytesIO())
    assert figure.axes[1].texts[0].get_text() == r"#7 $\frac{$ 0.87"


@pytest.mark.parametrize("count", [0, 1])
def test_a_result_with_nothing_to_show_has_a_picture(count):
    none = np.zeros(count, np.uint16)
    empty = Segmentation(Cloud(np.full((count, 3), np.nan)), none, none, none, CLASSES, (), (), {})
    figure = draw_picture(empty)
    figure.savefig(io.BytesIO())
    assert figure.axes[1].get_title().startswith("0 objects")
