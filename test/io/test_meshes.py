import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from ipca_ros.io.files import read_cloud

SQUARE = {"vertices": [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], "faces": [[0, 1, 2], [0, 2, 3]]}
RGB = np.uint8([[250, 0, 0], [0, 250, 0], [0, 0, 250], [9, 9, 9]])


def test_gltf_says_that_y_is_up_and_a_move_turns_it(tmp_path):
    mesh = trimesh.Trimesh(**SQUARE)
    for name in ("map.glb", "map.gltf", "map.obj"):
        mesh.export(tmp_path / name)
    assert read_cloud(tmp_path / "map.obj").up is None
    assert read_cloud(tmp_path / "map.gltf").up == (0, 1, 0)
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    pose[:3, 3] = 5
    assert read_cloud(tmp_path / "map.glb").moved(pose).up == pytest.approx((0, 0, 1))


def test_a_glb_has_the_colours_of_its_textures_and_materials(tmp_path):
    image = Image.fromarray(RGB.reshape(2, 2, 3).repeat(8, 0).repeat(8, 1))
    uv = [[0.2, 0.8], [0.8, 0.8], [0.2, 0.2], [0.8, 0.2]]
    paint = trimesh.visual.material.PBRMaterial(baseColorFactor=[10, 20, 30, 255])
    for visual, rgb in (
        (trimesh.visual.TextureVisuals(uv, image=image), RGB),
        (trimesh.visual.TextureVisuals(material=paint), [10, 20, 30]),
    ):
        trimesh.Trimesh(**SQUARE, visual=visual, process=False).export(tmp_path / "map.glb")
        assert (read_cloud(tmp_path / "map.glb").rgb == rgb).all()


@pytest.mark.filterwarnings("error")
def test_an_obj_of_several_materials_has_each_vertex_once_and_no_warning(tmp_path):
    lines = ["mtllib scan.mtl", "v 9 9 9", *(f"v {x} {y} {z}" for x, y, z in SQUARE["vertices"])]
    lines += ["vt 0 0", "vt 1 1", "vn 0 0 1"]
    lines += ["usemtl a", "f 2/1/1 3/2/1 4/1/1", "usemtl b", "f 2/1/1 4/2/1 5/1/1"]
    (tmp_path / "scan.obj").write_text("\r\n".join(lines))
    cloud = read_cloud(tmp_path / "scan.obj")
    assert cloud.xyz.tolist() == [[9, 9, 9], *SQUARE["vertices"]]
    assert (cloud.faces - 1).tolist() == SQUARE["faces"]
