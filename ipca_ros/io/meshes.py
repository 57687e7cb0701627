"""OBJ, STL, OFF and GLB meshes, through trimesh. Textures are not read."""

from pathlib import Path

import numpy as np
import trimesh

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError, decoding


def read(path: Path) -> Cloud:
    kind = path.suffix[1:].lower()
    with path.open("rb") as file, decoding(f"a mesh in {kind.upper()}"):
        options = {"process": False, "maintain_order": True, "skip_materials": True}
        pieces = trimesh.load_scene(file, kind, **options).dump()  # type: ignore[arg-type]
        clouds = [_cloud(piece) for piece in pieces if len(getattr(piece, "vertices", ()))]
    if not clouds:
        raise InputError(
            f"not a mesh in {kind.upper()}, or damaged or cut short (it has no vertex)"
        )
    starts = np.cumsum([0, *map(len, clouds)])
    faces = [
        c.faces + start for c, start in zip(clouds, starts, strict=False) if c.faces is not None
    ]
    colours = [cloud.rgb for cloud in clouds if cloud.rgb is not None]
    return Cloud(
        np.vstack([cloud.xyz for cloud in clouds]),
        np.vstack(colours) if len(colours) == len(clouds) else None,
        np.vstack(faces) if faces else None,
    )


def _cloud(piece: trimesh.parent.Geometry) -> Cloud:
    assert isinstance(piece, trimesh.Trimesh | trimesh.PointCloud)
    visual = piece.visual
    colours = np.asarray(
        getattr(visual, "vertex_colors", ()) if visual and visual.kind == "vertex" else ()
    )
    rgb = colours[:, :3] if len(colours) == len(piece.vertices) else None
    faces = np.reshape(getattr(piece, "faces", ()), (-1, 3))
    return Cloud(np.asarray(piece.vertices), rgb, faces if len(faces) else None)
