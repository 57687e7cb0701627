"""3RScan (Wald et al., 2019): a folder for each scan, and `3RScan.json` beside them."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from ipca_ros.basics.classes import RIO27
from ipca_ros.cloud import Cloud, Room
from ipca_ros.datasets.scannet import read_segments, read_vertices
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.io import fields
from ipca_ros.io.rooms import checked_room, required

_LABELS, _MESH = "labels.instances.annotated.v2.ply", "mesh.refined.v2.obj"
_TEXTURE, _SEGMENTS = "mesh.refined_0.png", "mesh.refined.0.010000.segs.v2.json"
_SAME_VERTEX = 0.01  # metres


@lru_cache(1)
def _splits(index: Path, _changed: int) -> dict[str, str]:
    """By scan. A rescan is in the split of its reference scan."""
    with blaming(index), decoding("3RScan's index"):
        return {
            scan["reference"]: scene["type"].replace("validation", "val")
            for scene in json.loads(index.read_bytes())
            for scan in (scene, *scene["scans"])
        }


def recognise(folder: Path) -> Source | None:
    files = tuple(folder / name for name in (_LABELS, _MESH, _TEXTURE, _SEGMENTS))
    if not any(map(Path.exists, files)):
        return None
    indexes = [each / "3RScan.json" for each in folder.absolute().parents[:2]]
    splits = [_splits(each, each.stat().st_mtime_ns) for each in indexes if each.exists()]
    own = tuple(each[folder.name] for each in splits[:1] if folder.name in each)
    # In the other splits, a scan with no labels is an unfinished download.
    hidden = own in ((), ("test",)) and not (folder / _LABELS).exists()
    return Source(folder.name, folder, files, read_unlabelled if hidden else read, own)


def _colours(folder: Path, xyz: np.ndarray) -> np.ndarray:
    """[N, 3] uint8 from the texture, for [N, 3] vertices of the mesh in any order."""
    import trimesh
    from PIL import Image
    from scipy.spatial import KDTree

    with blaming(_MESH), (folder / _MESH).open("rb") as file, decoding("a textured mesh"):
        mesh = trimesh.load_mesh(file, "obj", process=False, skip_materials=True)
        uv = np.reshape(mesh.visual.uv, (len(mesh.vertices), 2))  # type: ignore[union-attr]
    with blaming(_TEXTURE), (folder / _TEXTURE).open("rb") as file, decoding("an image"):
        rgba = np.asarray(trimesh.visual.color.uv_to_color(uv, Image.open(file)))
    distances, nearest = KDTree(mesh.vertices).query(xyz)
    if np.mean(distances > _SAME_VERTEX) > 0.1:
        raise InputError(f"the vertices of {_LABELS} are not those of {_MESH}")
    return rgba[nearest, :3]


def _room(folder: Path, xyz: np.ndarray, label: np.ndarray, instance: np.ndarray) -> Room:
    cloud, segments = Cloud(xyz, _colours(folder, xyz)), folder / _SEGMENTS
    segment = read_segments(segments, len(xyz)) if segments.exists() else None
    return checked_room(cloud, label, instance, RIO27, segment)


def read(folder: Path) -> Room:
    """The PLY's own colours are those of its labels, so the colours come from the texture."""
    table = read_vertices(folder / _LABELS)
    label, instance = required(table, "rio27", "objectid")
    return _room(folder, fields.to_cloud(table).xyz, label.astype(int) - 1, instance)


def read_unlabelled(folder: Path) -> Room:
    """A rescan of the test split, whose labels are not published."""
    from ipca_ros.io import meshes

    with blaming(_MESH):
        xyz = meshes.read(folder / _MESH).xyz.astype(np.float32)
    return _room(folder, xyz, np.full(len(xyz), -1), np.zeros(len(xyz)))
