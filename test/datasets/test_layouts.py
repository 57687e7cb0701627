import json

import numpy as np
import pytest
from PIL import Image

from ipca_ros import InputError
from ipca_ros.basics.classes import NO_LABEL, RIO27, S3DIS, SCANNET
from ipca_ros.datasets import s3dis
from ipca_ros.datasets.catalogue import find_rooms, of_split
from ipca_ros.datasets.source import cache_folder
from ipca_ros.io import ply

XYZ = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.5]])
RGB = np.uint8([[250, 0, 0], [0, 250, 0], [0, 0, 250], [9, 9, 9]])


def write_ply(path, rgb=RGB, **extra):
    names = ["x", "y", "z", "red", "green", "blue", *extra]
    path.write_bytes(ply.encode(np.rec.fromarrays([*XYZ.T, *rgb.T, *extra.values()], names=names)))


def names_of(room):
    return [None if each == NO_LABEL else room.classes[each] for each in room.label]


def write_scannet(folder):
    folder.mkdir(parents=True)
    stem = f"{folder}/{folder.name}"
    write_ply(folder / f"{folder.name}_vh_clean_2.ply")
    if folder.parent.name == "scans":
        labels = folder / f"{folder.name}_vh_clean_2.labels.ply"
        write_ply(labels, 0 * RGB, label=np.uint16([39, 50, 2, 40]))
        groups = [{"objectId": 0, "segments": [70, 5]}, {"objectId": 3, "segments": [8]}]
        documents = {
            "_vh_clean_2.0.010000.segs.json": {"segIndices": [70, 5, 8, 9]},
            ".aggregation.json": {"segGroups": groups},
        }
        for ending, document in documents.items():
            (folder / (stem + ending)).write_text(json.dumps(document))


def test_scannet(tmp_path):
    for scene in ("scans/scene0010_01", "scans/scene0011_01", "scans_test/scene0707_00"):
        write_scannet(tmp_path / scene)
    sources = find_rooms(tmp_path)
    assert [each.splits for each in sources] == [("train",), ("val",), ("test",)]
    for room in (sources[0].read(), sources[0].read()):  # the second time from the cache
        assert names_of(room) == ["otherfurniture", "otherfurniture", "floor", None]
        assert (room.instance.tolist(), room.segment.tolist()) == ([1, 1, 4, 0], [70, 5, 8, 9])
        assert (room.cloud.xyz == XYZ).all() and (room.cloud.rgb == RGB).all()
        assert room.classes == SCANNET
    assert names_of(sources[2].read()) == [None] * 4


@pytest.mark.parametrize("ending", ["2.ply", "labels.ply", "segs.json", "aggregation.json"])
@pytest.mark.parametrize("cut", [True, False], ids=["cut short", "missing"])
def test_an_unfinished_download_names_its_file(tmp_path, ending, cut):
    write_scannet(tmp_path / "scans/scene0000_00")
    (file,) = tmp_path.rglob(f"*{ending}")
    file.write_bytes(file.read_bytes()[:-9]) if cut else file.unlink()
    with pytest.raises(InputError, match=file.name):
        find_rooms(tmp_path)[0].read()


def write_3rscan(folder):
    folder.mkdir()
    labels = {"objectId": np.uint16([7, 7, 2, 0]), "RIO27": np.uint8([27, 27, 15, 0])}
    write_ply(folder / "labels.instances.annotated.v2.ply", 0 * RGB + 99, **labels)
    # The mesh lists its vertices backwards. Each has a quarter of the texture, whose v points up.
    lines = ["mtllib mesh.refined.mtl", *(f"v {x} {y} {z}" for x, y, z in XYZ[::-1])]
    lines += ["vt 0.2 0.8", "vt 0.8 0.8", "vt 0.2 0.2", "vt 0.8 0.2", "usemtl material0"]
    lines += ["f 4/1 3/2 2/3", "f 4/1 2/3 1/4"]
    (folder / "mesh.refined.v2.obj").write_text("\n".join(lines))
    texture = RGB.reshape(2, 2, 3).repeat(8, 0).repeat(8, 1)
    Image.fromarray(texture).save(folder / "mesh.refined_0.png")


def test_3rscan_takes_colours_from_the_texture_and_rescans_from_the_index(tmp_path):
    for scan in "abc":
        write_3rscan(tmp_path / scan)
    index = [
        {"reference": "a", "type": "train", "scans": []},
        {"reference": "b", "type": "validation", "scans": [{"reference": "c"}]},
    ]
    (tmp_path / "3RScan.json").write_text(json.dumps(index))
    (tmp_path / "a/mesh.refined.0.010000.segs.v2.json").write_text('{"segIndices": [3, 3, 1, 2]}')
    sources = find_rooms(tmp_path)
    assert [each.name for each in of_split(sources, "val")] == ["b", "c"]
    room = sources[0].read()
    assert names_of(room) == ["blanket", "blanket", "ceiling", None] and room.classes == RIO27
    assert (room.instance.tolist(), room.segment.tolist()) == ([7, 7, 2, 0], [3, 3, 1, 2])
    assert (room.cloud.rgb == RGB).all()
    (tmp_path / "a/mesh.refined_0.png").unlink()
    with pytest.raises(InputError, match=r"mesh\.refined_0\.png: No such file"):
        sources[0].read()


def test_3rscan_may_lack_labels_in_its_test_split_only(tmp_path):
    for scan in "ab":
        write_3rscan(tmp_path / scan)
        (tmp_path / scan / "labels.instances.annotated.v2.ply").unlink()
    index = [
        {"reference": "a", "type": "train", "scans": []},
        {"reference": "c", "type": "test", "scans": [{"reference": "b"}]},
    ]
    (tmp_path / "3RScan.json").write_text(json.dumps(index))
    unfinished, rescan = find_rooms(tmp_path)
    room = rescan.read()
    assert names_of(room) == [None] * 4
    assert (room.cloud.xyz == XYZ[::-1]).all() and (room.cloud.rgb == RGB[::-1]).all()
    with pytest.raises(InputError, match=r"annotated\.v2\.ply: No such file"):
        unfinished.read()


def write_s3dis(folder):
    (folder / "Annotations").mkdir(parents=True)
    files = {
        "chair_1.txt": b"0 0 0 250 0 0\r\n1 0 0 0 250 0\r\n",
        "chair_10.txt": b"1 1 0 0.000000 0.000000 250.000000\n2 2 2 185\x00187 182\n",
        "stairs_1.txt": b"0 1 0.5 9 9 9\n\n-9.1\x160 0 0 1 1 1\n",
        "._chair_1.txt": b"\x00\x05\x16\x07",
        "Icon\r": b"",
    }
    for name, data in files.items():
        (folder / "Annotations" / name).write_bytes(data)


def test_s3dis_with_its_published_faults(tmp_path):
    for area in (1, 3, 5):
        write_s3dis(tmp_path / f"Stanford3dDataset_v1.2/Area_{area}/office_1")
    sources = find_rooms(tmp_path)
    assert [each.name for each in of_split(sources, "val")] == ["Area_5_office_1"]
    assert of_split(sources, "Area_1, Area_3") == of_split(sources, "train") == sources[:2]
    room = sources[0].read()
    assert names_of(room) == ["chair", "chair", "chair", "clutter"] and room.classes == S3DIS
    assert room.instance.tolist() == [1, 1, 2, 3]
    assert (room.cloud.xyz == XYZ).all() and (room.cloud.rgb == RGB).all()


def test_the_cache_serves_until_a_file_changes_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_s3dis(tmp_path / "room")
    reads, read = [], s3dis.read
    monkeypatch.setattr(s3dis, "read", lambda folder: reads.append(1) or read(folder))

    def points():
        return len(find_rooms(tmp_path / "room")[0].read().cloud), len(reads)

    assert [points(), points()] == [(4, 1), (4, 1)]
    (tmp_path / "room/Annotations/chair_1.txt").write_text("0 0 0 1 1 1")
    assert points() == (3, 2)
    (entry,) = cache_folder().iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert [points(), points()] == [(3, 3), (3, 3)]


def test_pointcept(tmp_path):
    rooms = {
        "val/scene": {"segment20": [4, -1, 0, 0], "instance": [0, -1, -1, 1]},
        "test/other": {},
        "Area_5/hall": {"segment": [[8], [8], [0], [1]], "instance": [[0], [0], [1], [2]]},
    }
    for name, arrays in rooms.items():
        (tmp_path / name).mkdir(parents=True)
        for key, values in (arrays | {"coord": XYZ, "color": RGB}).items():
            np.save(tmp_path / name / key, values)
    (tmp_path / "val/scene.ply").touch()  # another view of that room
    hall, other, scene = find_rooms(tmp_path)
    assert [each.splits[0] for each in (hall, other, scene)] == ["val", "test", "val"]
    assert names_of(scene.read()) == ["chair", None, "wall", "wall"]
    assert scene.read().instance.tolist() == [1, 0, 0, 2]
    assert names_of(hall.read()) == ["chair", "chair", "ceiling", "floor"]
    assert names_of(other.read()) == [None] * 4


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("floor\nFaß\nfire door\n", "utf-8"),
        ("floor\r\nFaß \r\n\r\nfire door", "utf-8-sig"),
        ("# ours\nfloor\nFaß\nfire door\n", "utf-16"),
        ("floor, Faß, fire door", "utf-8"),
        ("2 fire door\n0 floor\n1 Faß", "utf-8"),
        ('id;name\n0;"floor"\n1;"Faß"\n2;"fire door"', "utf-8"),
        ("floor: 0\nFaß: 1\nfire door: 2\nunused: 40", "utf-8"),
    ],
)
def test_cloudcompare_with_a_class_list_as_people_write_it(tmp_path, text, encoding):
    labels = np.float32([2, 1, 0, np.nan])
    write_ply(tmp_path / "a.ply", scalar_Label=labels, scalar_instance=labels)
    (tmp_path / "classes.txt").write_bytes(text.encode(encoding))
    assert names_of(find_rooms(tmp_path)[0].read()) == ["fire door", "Faß", "floor", None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists 0 classes"),
        ("a\nb\na", "'a' twice"),
        ("0 a\n1 b\nc\n3 d", "but not 'c'"),
        ("a,b,c\nd,e,f", "a line must be a name"),
        (
            "1 a\n2 b\n3 c",
            r"a\.ply: label 0 is out of range for 3 classes, which are numbered 1 to",
        ),
    ],
)
def test_a_class_list_that_does_not_fit(tmp_path, text, cause):
    write_ply(tmp_path / "a.ply", label=np.uint8([2, 1, 0, 0]), instance=np.uint8([1, 2, 0, 0]))
    (tmp_path / "classes.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        find_rooms(tmp_path)[0].read()
