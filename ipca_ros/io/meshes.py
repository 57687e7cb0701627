"""OBJ, STL, OFF and glTF meshes, through trimesh. Only glTF's textures and materials are read."""

import io
import re
from pathlib import Path

import numpy as np
import trimesh

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError, decoding

_GLTF = ("glb", "gltf")
_GLTF_UP = (0.0, 1.0, 0.0)  # glTF 2.0, "Coordinate System and Units"
_GREY = 128  # for the pieces that have no colour, where others have


def read(path: Path) -> Cloud:
    kind = path.suffix[1:].lower()
    with path.open("rb") as file, decoding(f"a mesh in {kind.upper()}"):
        source = _bare_obj(file.read()) if kind == "obj" else file
        options = {"process": False, "maintain_order": True, "skip_materials": kind not in _GLTF}
        pieces = trimesh.load_scene(source, kind, **options).dump()  # type: ignore[arg-type]
        clouds = [_cloud(each, kind) for each in pieces if len(getattr(each, "vertices", ()))]
    if not clouds:
        raise InputError(
            f"not a mesh in {kind.upper()}, or damaged or cut short (it has no vertex)"
        )
    xyz = np.vstack([cloud.xyz for cloud in clouds])
    if kind in _GLTF and not all(np.ptp(cloud.xyz, axis=0).any() for cloud in clouds):
        _refuse_compression(path)
    starts = np.cumsum([0, *map(len, clouds)])
    faces = [
        c.faces + start for c, start in zip(clouds, starts, strict=False) if c.faces is not None
    ]
    return Cloud(
        xyz,
        _joined_colours(clouds),
        np.vstack(faces) if faces else None,
        up=_GLTF_UP if kind in _GLTF else None,
    )


def _bare_obj(text: bytes) -> io.BytesIO:
    """An OBJ file without its materials, and with faces that name only their vertices.

    trimesh repeats the vertices for each material, and warns of those that no face of it uses.
    """
    return io.BytesIO(re.sub(rb"/\S*|usemtl[^\r\n]*", b"", text))


def _refuse_compression(path: Path) -> None:
    """trimesh puts all the vertices of a piece that it cannot decompress in one place."""
    if b"KHR_draco_mesh_compression" in path.read_bytes():
        raise InputError("the mesh is compressed with Draco: export it without compression")


def _joined_colours(clouds: list[Cloud]) -> np.ndarray | None:
    """[N, 3] uint8 for the vertices of all pieces; None if no piece has a colour."""
    if all(cloud.rgb is None for cloud in clouds):
        return None
    return np.vstack(
        [
            np.full((len(each), 3), _GREY, np.uint8) if each.rgb is None else each.rgb
            for each in clouds
        ]
    )


def _cloud(piece: trimesh.parent.Geometry, kind: str) -> Cloud:
    """A piece may also be a set of points or of lines, and then has no faces."""
    xyz = np.asarray(piece.vertices)  # type: ignore[attr-defined]
    faces = np.reshape(getattr(piece, "faces", ()), (-1, 3))
    visual = getattr(piece, "visual", None)
    colours = np.empty((0, 3))
    if visual is not None and visual.kind == "vertex":
        colours = np.asarray(visual.vertex_colors)
    elif visual is not None and visual.kind == "texture" and kind in _GLTF:
        colours = np.broadcast_to(_material_colours(visual)[..., :3], xyz.shape)
    rgb = colours[:, :3] if len(colours) == len(xyz) else None
    return Cloud(xyz, rgb, faces if len(faces) else None)


def _material_colours(visual: trimesh.visual.TextureVisuals) -> np.ndarray:
    """[N, 3 or 4] at the vertices, or [4] for a material of one colour."""
    textured = visual.material.to_color(visual.uv)
    if np.ndim(textured) == 2:
        return textured
    # trimesh keeps the vertices' own colours aside where a piece has a material as well.
    if "color" in visual.vertex_attributes:
        return trimesh.visual.color.to_rgba(visual.vertex_attributes["color"])
    return visual.material.main_color
