"""The saved object map, a numpy .npz archive. Format 2 adds to format 1, and both are read."""

import dataclasses
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ipca_ros.basics.atomic import write_atomically
from ipca_ros.cloud import Hypothesis, Instance
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.objects.places import Layout
from ipca_ros.objects.tracks import Edit, Track, Whole

FORMAT = 2


@dataclass(frozen=True, eq=False)
class Saved:
    header: dict[str, Any]  # frame, stamp, next_id, and what else JSON can hold
    tracks: list[Track]  # each has its place
    gone: list[Track]  # likewise
    layout: Layout
    embeddings: dict[int, np.ndarray]


def _row(track: Track, gone: bool) -> dict[str, Any]:
    assert track.place is not None
    seen = vars(track.seen) | {"hypotheses": [vars(each) for each in track.seen.hypotheses]}
    counts = {"voxels": len(track.xyz), "place": len(track.place)}
    state = {"doubted": track.doubted, "gone": gone, "arrived": track.arrived}
    return seen | counts | state | {"scores": track.scores, "edit": dataclasses.asdict(track.edit)}


def write(path: Path, saved: Saved) -> None:
    """Whole or not at all."""
    tracks, none = [*saved.tracks, *saved.gone], np.empty((0, 3))
    rows = [_row(each, number >= len(saved.tracks)) for number, each in enumerate(tracks)]
    header = {"format": FORMAT, **saved.header, "objects": rows}
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "voxels": np.vstack([none, *(each.xyz for each in tracks)]),
        "places": np.vstack([none, *(each.place for each in tracks if each.place is not None)]),
        "embedded": np.array(list(saved.embeddings), np.int64),
        "embeddings": np.array(list(saved.embeddings.values()), np.float16),
    }
    file = io.BytesIO()
    np.savez(file, **arrays, **saved.layout.arrays())  # type: ignore[arg-type]
    write_atomically(path, file.getvalue())


def read(path: Path) -> Saved:
    with blaming(path), path.open("rb") as file, decoding("an object map"):
        archive = np.lib.npyio.NpzFile(file)
        header = json.loads(archive["header"].tobytes())
        if header["format"] not in (1, FORMAT):
            raise InputError(
                f"the object map has format {header['format']}, and this ipca_ros reads up to "
                f"{FORMAT}: upgrade it"
            )
        rows = header.pop("objects")
        voxels, places = (
            np.split(archive[name], np.cumsum([row.pop(count) for row in rows], dtype=int))
            for name, count in (("voxels", "voxels"), ("places", "place"))
        )
        tracks: dict[bool, list[Track]] = {False: [], True: []}
        for row, xyz, place in zip(rows, voxels, places, strict=False):
            tracks[row.pop("gone", False)].append(_track(row, xyz, place))
        if header["format"] == 1:
            return Saved(header, tracks[False], [], Layout(), {})
        embeddings = dict(zip(archive["embedded"].tolist(), archive["embeddings"], strict=True))
        return Saved(header, tracks[False], tracks[True], Layout.from_arrays(archive), embeddings)


def _track(row: dict[str, Any], xyz: np.ndarray, place: np.ndarray) -> Track:
    hypotheses = tuple(Hypothesis(**each) for each in row.pop("hypotheses"))
    scores = row.pop("scores", {each.label: each.score for each in hypotheses})
    state = {"doubted": row.pop("doubted"), "arrived": row.pop("arrived", False)}
    edit, footprint = Edit(**row.pop("edit", {})), tuple(map(tuple, row.pop("footprint", ())))
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in row.items()}
    seen = Instance(**values, hypotheses=hypotheses, footprint=footprint)
    return Track(seen, xyz, scores, Whole.of(seen, xyz), place, edit=edit, **state)
