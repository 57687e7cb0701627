"""Sweet Home 3D's openly licensed furniture, simplified once into a compact pack."""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.basics.classes import CLASSES
from ipca_ros.errors import InputError, blaming
from ipca_ros.synth import materials
from ipca_ros.synth.item import Item
from ipca_ros.synth.randomness import Random

# The first pattern that matches the whole of a model's name gives its kind.
_KINDS = {
    "": r"(beach|deck|relax|ryokan|baby high|child(ren)?) chair|armchair ottoman|opened .*"
    r"|(pool|football|changing|dressing|technical) table|table (tennis|fan).*|(baby|mezzanine) bed",
    "stool": r"(bar )?stool|bar chair",
    "armchair": r".*armchair",
    "chair": r"(.* )?chair( with cushion)?|class seat",
    "sofa": r".*(sofa|couch).*",
    "nightstand": r"bedside table",
    "bed": r"(.* )?bed",
    "desk": r"(wooden )?desk( table)?",
    "table": r"(.* )?table( .*)?",
    "bookshelf": r".*bookcase|(vertical )?shelves",
    "cabinet": r"wardrobe|cupboard|(filing|high|television) cabinet|dresser.*|chest",
    "refrigerator": r"refrigerator|.*fridge",
    "toilet": r"toilets unit",
    "bathtub": r"bath|corner bathtub",
    "radiator": r"radiator",
    "bin": r".*trash ?can|dustbin|recycling bin",
    "bench": r"(painted |concrete |piano )?bench",
    "otherfurniture": r".*piano.*|puff|tv stand|.*(washing|dryer) machine|crib|.*step ladder",
    "person": r"(holding |mannequin )?(boy|girl|male|female)",
    "plant": r".*plant|ficus|spathiphyllum|white lily|yucca|bamboo|bonsai tree|cactus|flowers"
    r"|orchids|tulips",
    "lamp": r"(desk |little |pedestal vase |camping )?lamp",
    "screen": r"tv|tv 16:9|apple imac.*",
    "bag": r"backpack|briefcase|handbag|suitcase",
    "box": r"(open )?cardboard box|crate|gift",
    "stove": r"(large )?stove",
    "appliance": r"microwave|small oven|.*printer.*|coffee (brewer|machine|maker)|water cooler",
    "clothes": r"hanging clothes|suit|dress|jacket|folded clothes",
    "vehicle": r"chevrolet|concept sedan.*|ford focus|fork lift|peugeot.*|renault.*|smart car|suv"
    r"|van|motorbike|yamaha.*",
    "huge": r"horse|treadmill|fitness tower|indoor bike|abdominal bench|flipper|wheelbarrow|rock"
    r"|fountain|snowman|stone lantern|fire hydrant|camping tent|seesaw|air conditioning - ext.*",
}
_NOT_NAMELESS = (
    r".*(cabinet|door|window|curtain|basin|sink|vanity|lavatory|bidet|island|table|chair"
)
_NOT_NAMELESS += r"|bed|box|bench|bank|frame|sofa|freezer|lamp|light|male|boy|girl|oven|towel).*"
_FINISHES = {"object": materials.anything, "toilet": materials.white, "plant": materials.leaves}
_FINISHES |= dict.fromkeys(("chair", "sofa", "bed", "person", "bag", "clothes"), materials.fabric)
_FINISHES |= {"screen": materials.dark, "box": materials.cardboard}
_Y_UP_TO_Z_UP = np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]])  # and the front from +z to +y


def _kind(name: str, category: str, size: np.ndarray) -> str:
    """What a model serves as; empty if it is of no use. `size` is in metres."""
    for kind, pattern in _KINDS.items():
        if re.fullmatch(pattern, name):
            if kind in ("plant", "lamp", "appliance"):  # Larger plants are trees.
                return f"small {kind}" if size[2] < 0.7 else kind if size.max() < 2.3 else ""
            if kind in ("chair", "armchair"):
                return "armchair" if size[0] > 0.7 else "chair"
            return "low table" if kind == "table" and size[2] < 0.66 else kind
    if re.fullmatch(_NOT_NAMELESS, name) or category in ("Exterior", "Doors and windows"):
        return ""
    if size.max() < 0.12 or size.min() < 0.04 or size.max() > 2 or np.median(size) > 1.1:
        return ""
    return "small" if size.max() < 0.6 else "large"


def simplify(vertices: np.ndarray, faces: np.ndarray, cell: float) -> np.ndarray:
    """[F, 3, 3] triangles left when the vertices of each cell are merged."""
    _, cluster = np.unique(np.floor(vertices / cell) @ [1, 2**12, 2**24], return_inverse=True)
    means = np.stack([np.bincount(cluster, axis) / np.bincount(cluster) for axis in vertices.T], 1)
    merged = np.unique(np.sort(cluster[faces], 1), axis=0)
    return means[merged[(np.diff(merged, axis=1) > 0).all(1)]]


def _models(path: Path) -> Iterator[tuple[dict[str, str], list[np.ndarray]]]:
    """The useful models of one .sh3f file: their credit, and their triangles by material."""
    import trimesh

    with zipfile.ZipFile(path) as archive:
        entries: dict[str, dict[str, str]] = defaultdict(dict)
        catalog = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
        for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", catalog, re.MULTILINE):
            entries[number][key] = value
        for entry in entries.values():
            size = np.array([float(entry[side]) for side in ("width", "depth", "height")]) / 100
            kind = _kind(entry["name"].lower(), entry["category"], size)
            if not kind:
                continue
            source = io.BytesIO(archive.read(entry["model"].lstrip("/")))
            scene = trimesh.load_scene(source, "obj", skip_materials=True, process=False)
            meshes = [m for m in scene.geometry.values() if isinstance(m, trimesh.Trimesh)]
            turn = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float)
            clouds = [mesh.vertices @ (_Y_UP_TO_Z_UP @ turn.reshape(3, 3)).T for mesh in meshes]
            low, high = np.quantile(np.vstack(clouds), [0, 1], axis=0)
            cell = float(np.clip(size.max() / 40, 0.02, 0.04))
            shapes = [
                simplify(((cloud - low) / (high - low) - (0.5, 0, 0)) * size, mesh.faces, cell)
                for cloud, mesh in zip(clouds, meshes, strict=True)
            ]
            credit = {"kind": kind, "name": entry["name"], "creator": entry["creator"]}
            if shapes := [shape for shape in shapes if len(shape)]:
                yield credit | {"library": path.stem}, shapes


def write_pack(folder: Path, pack: Path) -> int:
    """Simplify the .sh3f files of a folder into one file. Returns the number of models."""
    credits: list[dict[str, str]] = []
    arrays: dict[str, Any] = {}
    for path in sorted(folder.glob("*.sh3f")):
        with blaming(path):
            try:
                models = list(_models(path))
            except (zipfile.BadZipFile, KeyError, ValueError) as error:
                raise InputError(f"not a Sweet Home 3D library of OBJ models ({error})") from error
        for credit, shapes in models:
            arrays |= {f"{len(credits)}/{i}": s.astype(np.float16) for i, s in enumerate(shapes)}
            credits.append(credit)
    if not credits:
        raise InputError(f"{folder}: no .sh3f file with furniture is in it")
    buffer = io.BytesIO()
    np.savez_compressed(buffer, credits=json.dumps(credits), **arrays)
    write_atomically(pack, buffer.getvalue())
    return len(credits)


@dataclass(frozen=True)
class Library:
    """Models by kind, each a list of shapes, one for each material. It may be empty."""

    models: dict[str, list[list[np.ndarray]]] = field(default_factory=dict)
    own: dict[str, list[np.ndarray]] = field(default_factory=dict)  # the user's shapes, by class

    @property
    def classes(self) -> tuple[str, ...]:
        return (*CLASSES, *(name for name in self.own if name not in CLASSES))

    @classmethod
    def load(cls, pack: Path) -> "Library":
        shapes, models = defaultdict(list), defaultdict(list)
        with blaming(pack):
            try:
                with np.load(pack) as arrays:
                    credits = json.loads(arrays["credits"].item())
                    for key in arrays:
                        shapes[key.partition("/")[0]].append(arrays[key])
            except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError) as error:
                raise InputError("not a furniture pack; `ipca pack` makes one") from error
        for number, credit in enumerate(credits):
            models[credit["kind"]].append(shapes[str(number)])
        return cls(dict(models))

    def draw(self, rand: Random, kind: str, label: str, share: float) -> Item | None:
        """With probability `share`, a model of this kind in new proportions and colours."""
        if kind not in self.models or not rand.chance(share):
            return None
        scale = np.array([rand(0.87, 1.15) * rand.pick(-1, 1), rand(0.87, 1.15), rand(0.92, 1.08)])
        finish = _FINISHES.get(label, materials.hard)
        main = finish(rand)
        shapes = rand.pick(*self.models[kind])
        return Item.of(label, *((rand.pick(main, main, finish(rand)), [s * scale]) for s in shapes))
