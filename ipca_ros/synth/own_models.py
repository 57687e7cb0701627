"""The user's meshes: a folder for each class."""

from pathlib import Path

import numpy as np

from ipca_ros.basics.classes import STUFF
from ipca_ros.errors import InputError, blaming
from ipca_ros.synth.library import simplify

_SUFFIXES = (".glb", ".gltf", ".obj", ".off", ".ply", ".stl")
_SIZES = 0.15, 4.0  # metres, of the longest side
_GLTF_TO_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def read_models(folder: Path) -> dict[str, list[np.ndarray]]:
    """[F, 3, 3] triangles of each mesh, standing on z = 0, by the name of its class."""

    def visible(parent: Path) -> list[Path]:
        with blaming(parent):
            return sorted(
                path for path in parent.iterdir() if not path.name.startswith((".", "__"))
            )

    models = {}
    for each in filter(Path.is_dir, visible(folder)):
        paths = [path for path in visible(each) if path.suffix.lower() in _SUFFIXES]
        if not paths:
            raise InputError(f"{each}: no mesh is in it ({', '.join(_SUFFIXES)})")
        if each.name in STUFF and each.name != "clutter":
            raise InputError(f"{each}: {each.name} is part of the room, and takes no models")
        models[each.name] = [_read_mesh(path) for path in paths]
    if not models:
        raise InputError(f"{folder}: it needs a folder for each class, as in pallet/euro.stl")
    return models


def _read_mesh(path: Path) -> np.ndarray:
    import trimesh

    with blaming(path):
        try:
            mesh = trimesh.load_scene(path, skip_materials=True).to_mesh()
        except Exception as error:  # each of trimesh's parsers fails in its own way
            raise InputError(f"the mesh cannot be read ({error!r})") from error
        if not len(mesh.faces):
            raise InputError("the mesh has no faces")
        xyz = (
            mesh.vertices @ _GLTF_TO_Z_UP
            if path.suffix.lower().startswith(".gl")
            else mesh.vertices
        )
        low, high = xyz.min(0), xyz.max(0)
        if not _SIZES[0] <= (size := (high - low).max()) <= _SIZES[1]:
            raise InputError(
                f"its size is {size:g}, not {_SIZES[0]} to {_SIZES[1]}: export it in metres"
            )
    return simplify(np.asarray(xyz - low), np.asarray(mesh.faces), 0.015)
