import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from bag_writer import BagWriter

from ipca_ros import Cloud, InputError
from ipca_ros.io.bags import Bag
from ipca_ros.io.files import read_cloud


def scan(number, points=1500):
    return Cloud(np.random.default_rng(number).normal(size=(points, 3)).astype("f4"))


def record(path, kind, compression=None, numbers=range(100), points=1500):
    """Returns the bag's one file."""
    with BagWriter(path, kind, compression) as bag:
        for number in numbers:
            bag.cloud("/scan", number, scan(number, points))
    return path if kind == "ros1" else next(f for f in path.iterdir() if f.suffix != ".yaml")


def read(path):
    """The numbers of the scans, each of which must be exact, and the notes."""
    bag, numbers = Bag(path), []
    for each in bag.maps():
        numbers.append(each.cloud.stamp // 10**9)
        assert (each.cloud.xyz == scan(numbers[-1], len(each.cloud)).xyz).all()
    return numbers, " ".join(bag.notes)


def cut(file, share):
    data = file.read_bytes()
    file.write_bytes(data[: int(share * len(data))])


@pytest.mark.parametrize(
    ("kind", "compression"),
    [
        ("mcap", None), ("mcap", "storage"), ("mcap", "file"), ("mcap", "message"),
        ("sqlite3", None), ("sqlite3", "file"), ("ros1", None), ("ros1", "lz4"),
    ],
)  # fmt: skip
def test_a_bag_that_is_cut_gives_what_came_before(tmp_path, kind, compression):
    path = tmp_path / ("run.bag" if kind == "ros1" else "run")
    file = record(path, kind, compression)
    cut(file, 0.9)
    before = file.read_bytes()
    numbers, notes = read(path)
    assert numbers == list(range(len(numbers))) and 80 <= len(numbers) <= 91
    assert f"{file.name} is cut short or damaged: {len(numbers)} messages" in notes
    assert "cut short" in read_cloud(path).notes[0] and file.read_bytes() == before


def test_rows_are_found_though_the_pages_that_lead_to_them_are_lost(tmp_path):
    # At this size SQLite has just moved the table's inner pages to the end of the file.
    cut(record(tmp_path / "run", "sqlite3", numbers=range(560), points=250), 0.9)
    assert len(read(tmp_path / "run")[0]) > 490


def test_a_cut_within_the_last_page_gives_no_zeros(tmp_path):
    file = record(tmp_path / "run", "sqlite3", numbers=range(5))
    file.write_bytes(file.read_bytes()[:-2000])
    numbers, notes = read(file)
    assert numbers[:4] == [0, 1, 2, 3] and "cut short" in notes


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path):
    file = record(tmp_path / "run", "mcap", "storage", range(200))
    data = file.read_bytes()
    second = data.index(b"\x28\xb5\x2f\xfd", len(data) // 5)  # where a chunk's zstd frame starts
    file.write_bytes(data[:second] + bytes(4) + data[second + 4 :])
    numbers, notes = read(file)
    assert numbers == sorted(set(numbers)) and 130 < len(numbers) < 200
    assert (numbers[0], numbers[-1]) == (0, 199) and "damaged" in notes


def test_messages_in_the_log_of_a_killed_recorder_are_read(tmp_path):
    file = record(tmp_path / "run", "sqlite3", numbers=range(3))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.execute("DELETE FROM messages")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(tmp_path / "run", tmp_path / "killed")
    assert read(tmp_path / "killed") == ([0, 1, 2], "")


@pytest.mark.parametrize("kind", ["mcap", "sqlite3"])
@pytest.mark.parametrize("share", [0, 0.0001, 0.6])
def test_whole_splits_outlast_a_broken_last_one(tmp_path, kind, share):
    (tmp_path / "run").mkdir()
    for split, numbers in ((2, range(10)), (9, range(10, 20)), (10, range(20, 30))):
        file = record(tmp_path / f"run_{split}", kind, numbers=numbers)
        file = file.rename(tmp_path / "run" / file.name)
    cut(file, share)
    numbers, notes = read(tmp_path / "run")
    assert numbers == list(range(len(numbers))) and len(numbers) >= (24 if share > 0.5 else 20)
    assert file.name in notes


def test_missing_and_foreign_files_are_told(tmp_path):
    record(tmp_path / "run", "mcap", numbers=[1])
    record(tmp_path / "other", "mcap", numbers=[2]).rename(tmp_path / "run/other.mcap")
    listed = "rosbag2_bagfile_information: {relative_file_paths: [run.mcap, run_1.mcap]}"
    (tmp_path / "run/metadata.yaml").write_text(listed)
    numbers, notes = read(tmp_path / "run")
    assert numbers == [1] and "run_1.mcap is missing" in notes and "other.mcap was left" in notes


@pytest.mark.parametrize("kind", ["mcap", "sqlite3"])
@pytest.mark.parametrize("compression", [None, "file", "message"])
def test_a_bag_is_read_under_any_name_with_or_without_its_metadata(tmp_path, kind, compression):
    name = record(tmp_path / "run", kind, compression, range(3)).name
    folder = (tmp_path / "run").rename(tmp_path / "run#4?50%25")
    whole = ([0, 1, 2], "")
    assert read(folder) == read(folder / name) == whole
    (folder / "metadata.yaml").write_text("rosbag2_bagfile_information: [")
    assert read(folder) == whole
    (folder / "metadata.yaml").unlink()
    file = (folder / name).rename(folder / name.upper())
    assert read(folder) == whole and len(read_cloud(file)) == 1500


def test_a_file_with_no_whole_message_is_refused(tmp_path):
    cut(record(tmp_path / "run", "mcap", numbers=[1]), 0.5)
    with pytest.raises(InputError, match=r"before its first message ends. run\.mcap"):
        read_cloud(tmp_path / "run")
