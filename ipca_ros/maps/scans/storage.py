"""Accumulated scans in an SQLite file, a row for each chunk.

Only the chunks that have changed are written, and a kill at any moment leaves the last whole save.
"""

import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ipca_ros.config import Settings
from ipca_ros.errors import InputError, blaming, decoding
from ipca_ros.maps.scans.chunks import CELL, Chunk
from ipca_ros.maps.scans.corrections import Clock
from ipca_ros.maps.scans.grid import Key
from ipca_ros.maps.scans.voxel_map import VoxelMap

FORMAT = 1
SUFFIX = ".scans"

_TABLES = """
create table if not exists header (id integer primary key, json text);
create table if not exists chunks (x, y, z, cells, changes, free, primary key (x, y, z));
"""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Copies of some chunks' arrays, which another thread may write while scans are added."""

    header: dict[str, object]
    chunks: dict[Key, tuple[bytes, ...] | None]  # None is a chunk that was dropped

    @classmethod
    def of(cls, scans: VoxelMap, keys: set[Key]) -> "Snapshot":
        header = {"format": FORMAT, "cell": scans.grid.cell, "coloured": scans.coloured}
        chunks: dict[Key, tuple[bytes, ...] | None] = dict.fromkeys(keys)
        for key in keys & scans.grid.chunks.keys():
            chunk = scans.grid.chunks[key]
            free = b"" if chunk.free is None else chunk.free.tobytes()
            chunks[key] = chunk.cells.take(chunk.alive()).tobytes(), chunk.changes.tobytes(), free
        return cls(header | vars(scans.clock), chunks)

    def write(self, path: Path) -> None:
        """Into the file, beside the chunks that it has already."""
        with blaming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with closing(sqlite3.connect(path)) as database, database:
                    database.executescript(_TABLES)
                    database.execute("replace into header values (0, ?)", [json.dumps(self.header)])
                    for key, arrays in self.chunks.items():
                        database.execute("delete from chunks where (x, y, z) = (?, ?, ?)", key)
                        if arrays:
                            row = *key, *(zlib.compress(each, 1) for each in arrays)
                            database.execute("insert into chunks values (?, ?, ?, ?, ?, ?)", row)
            except sqlite3.Error as error:
                raise InputError(str(error)) from error


def read(path: Path, settings: Settings) -> VoxelMap:
    """Its cells keep the size that they had."""
    with blaming(path):
        path.open("rb").close()  # SQLite would make a file that is missing.
        with decoding("a file of accumulated scans"), closing(sqlite3.connect(path)) as database:
            header = json.loads(database.execute("select json from header").fetchone()[0])
            if header["format"] != FORMAT:
                raise InputError(
                    f"the scans have format {header['format']}, and this ipca_ros reads {FORMAT}: "
                    "upgrade it"
                )
            clock = Clock(header["tick"], header["stamp"])
            scans = VoxelMap(header["cell"], settings.max_cells, settings.metres_per_unit, clock)
            scans.coloured = header["coloured"]
            for *key, cells, changes, free in database.execute("select * from chunks"):
                scans.restore(tuple(key), _chunk(*map(zlib.decompress, (cells, changes, free))))
            return scans


def _chunk(cells: bytes, changes: bytes, free: bytes) -> Chunk:
    chunk, records = Chunk(), np.frombuffer(cells, CELL)
    if not Chunk.can_hold(records):
        raise ValueError("a cell lies outside its chunk")
    chunk.fill(records)
    chunk.changes.reshape(-1)[:] = np.frombuffer(changes, np.int32)
    if free:
        chunk.free_cubes().reshape(-1)[:] = np.frombuffer(free, np.uint32)
    return chunk
