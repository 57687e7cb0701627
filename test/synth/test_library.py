import zipfile

import numpy as np
import pytest
import trimesh

from ipca_ros import InputError
from ipca_ros.synth.library import Library, write_pack
from ipca_ros.synth.randomness import Random


def test_a_catalog_becomes_upright_models_in_metres_that_face_forward(tmp_path):
    seat, back = (trimesh.creation.box(bounds=[(0, 0, 0), top]) for top in ((1, 1, 1), (1, 2, 0.1)))
    entries = {"name": "{}", "category": "Office", "model": "/a/chair.obj", "creator": "Test"}
    entries |= {"width": "40", "depth": "50", "height": "90"}
    catalog = [
        f"{k}#{n}={v.format(name)}"
        for n, name in enumerate(["Oak chair", "Beach chair"])
        for k, v in entries.items()
    ]
    with zipfile.ZipFile(tmp_path / "own.sh3f", "w") as archive:
        archive.writestr("PluginFurnitureCatalog.properties", "\r\n".join(catalog))
        archive.writestr("a/chair.obj", (seat + back).export(file_type="obj"))

    assert write_pack(tmp_path, tmp_path / "pack.npz") == 1
    library = Library.load(tmp_path / "pack.npz")
    chair = library.draw(Random(0), "chair", "chair", share=1)
    np.testing.assert_allclose(chair.size, (0.4, 0.5, 0.9), rtol=0.16)
    assert chair.triangles[chair.triangles[..., 2] > 0.7][:, 1].max() < 0.1
    assert library.draw(Random(0), "sofa", "sofa", share=1) is None


def test_other_files_are_refused(tmp_path):
    (tmp_path / "broken.sh3f").write_text("not a zip")
    with pytest.raises(InputError, match=r"broken\.sh3f: not a Sweet Home 3D library"):
        write_pack(tmp_path, tmp_path / "pack.npz")
    with pytest.raises(InputError, match="not a furniture pack"):
        Library.load(tmp_path / "broken.sh3f")
