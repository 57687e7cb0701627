import json
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from bag_writer import BagWriter
from helpers import moved, subset
from rosbags.highlevel import AnyReader

from ipca_ros.basics.classes import NO_LABEL, NYU40_IDS, SCANNET, nearest_among
from ipca_ros.evaluation.ap import Evaluator
from ipca_ros.evaluation.replay import Switches
from ipca_ros.io.files import read_cloud
from ipca_ros.io.rooms import write_room


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def figures():
    return json.loads(Path("figures.json").read_text())


def test_the_submission_holds_the_figures(ipca, room):
    # As in ScanNet, the room has only the benchmark's classes.
    nearest = [nearest_among(name, SCANNET) for name in room.classes]
    numbers = np.array([SCANNET.index(n) if n in SCANNET else NO_LABEL for n in nearest], np.uint16)
    room = replace(room, label=numbers[room.label], classes=SCANNET)
    write_room(Path("map.ply"), room)
    assert ipca("evaluate map.ply --json figures.json --submission up")[0] == 0
    masks, scores = {}, {}
    for line in Path("up/map.txt").read_text().splitlines():
        file, nyu40, score = line.split(" ")
        number = masks.setdefault(Path("up", file).read_text(), len(masks) + 1)
        scores.setdefault(number, []).append((SCANNET[NYU40_IDS.index(int(nyu40))], float(score)))
    ids = sum(number * np.array(mask.split(), int) for mask, number in masks.items())
    evaluator = Evaluator()
    evaluator.add(room, ids, scores)
    assert evaluator.means() == {key: figures()[key] for key in ("ap", "ap50", "ap25")}
    assert figures()["oracle"]["ap"] > figures()["ap"] > 30 and figures()["iou"]["floor"] > 90


def test_names_stay_text_in_the_report_and_the_table(ipca, room):
    odd = {"sofa": "<b>x</b>", "table": "=1+1", "door": '"><script>[red]{{7*7}}'}
    classes = tuple(odd.get(name, name) for name in room.classes)
    write_room(Path("rooms/<i>a.ply"), replace(room, classes=classes))
    status, output, _ = ipca("evaluate rooms --report page.html")
    page = Page("page.html")
    assert status == 0 and {*odd.values(), "<i>a"} <= set(page.texts)
    assert all(name in output for name in odd.values())
    assert not {"script", "i"} & {tag for tag, _ in page.tags}
    images = [attributes for tag, attributes in page.tags if tag == "img"]
    assert len({each["src"] for each in images}) == 6
    assert all(each["src"].startswith("data:image/webp") for each in images)


def test_a_switch_is_a_match_by_another_id_even_after_a_gap(room):
    switches, first = Switches(), np.bincount(room.instance)[1:].argmax() + 1
    renamed = np.where(room.instance == first, 999, room.instance)
    steps = room.instance, room.instance, 0 * renamed, renamed, renamed, room.instance
    counts = [(switches.add(room, ids) > 0, switches.count) for ids in steps]
    assert counts == [(1, 0), (1, 0), (0, 0), (1, 1), (1, 1), (1, 2)]


def thirds(room):
    return np.array_split(np.argsort(room.cloud.xyz[:, 0]), 3)


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
def test_a_growing_map_is_scored_over_time_and_recorded(ipca, room, kind):
    path = Path("run.bag" if kind == "ros1" else "run")
    with BagWriter(path, kind) as bag:
        for number in range(4):
            rows = np.concatenate([[], *thirds(room)[:number]]).astype(int)
            bag.cloud("/map", 10 + 2 * number, subset(room.cloud, rows))
    line = (
        f"evaluate {path} --reference map.ply --json figures.json --report page.html --out-bag out"
    )
    assert ipca(line)[0] == 0
    replayed, maps = figures(), figures()["maps"]
    assert [each["time"] for each in maps] == [0, 2, 4, 6]
    assert [each["coverage"] for each in maps] == pytest.approx([0, 34, 67, 100], abs=4)
    assert replayed["id_switches"] <= 1 and maps[-1]["matched"] > 5
    assert 0 < replayed["latency"]["median"] <= replayed["latency"]["max"]
    assert "Id switches" in Page("page.html").texts
    ipca("evaluate map.ply --json figures.json")
    assert replayed["ap50"] == pytest.approx(figures()["ap50"], abs=0.1)

    with AnyReader([Path("out")]) as reader:  # by the definitions in the bag alone
        last = {c.topic: reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()}
    objects = last["/ipca/objects"]
    assert (objects.header.stamp.sec, objects.header.frame_id) == (16, "map")
    assert len(objects.instances) == maps[-1]["objects"] == len(last["/ipca/markers"].markers) // 2
    assert (read_cloud("out", "/ipca/cloud").xyz == room.cloud.xyz[rows]).all()
    assert "never overwritten" in ipca(line)[2]


def test_scans_are_accumulated_and_the_last_always_counts(ipca, room):
    with BagWriter(Path("run"), "sqlite3") as bag:
        bag.transform("/tf_static", 1, "map", "lidar", (5, 0, 0))
        for number, rows in enumerate(thirds(room)):
            bag.cloud("/scan", 1 + number / 2, moved(subset(room.cloud, rows), (-5, 0, 0)), "lidar")
    assert ipca("evaluate run --reference map.ply --json figures.json --accumulate")[0] == 0
    assert [each["time"] for each in figures()["maps"]] == [0, 1]
    assert figures()["coverage"] > 99 and figures()["ap50"] > 60

    status, _, errors = ipca("evaluate run --reference map.ply --out-bag out")
    assert status == 1 and "one frame" in errors and "need --accumulate" in errors
    assert sorted(path.name for path in Path().iterdir()) == ["figures.json", "map.ply", "run"]


def test_advice_leaves_out_an_option_that_is_set(ipca, room):
    with BagWriter(Path("run"), "mcap") as bag:
        bag.cloud("/scan", 1, moved(subset(room.cloud, slice(None, None, 200)), (50, 0, 0)))
    status, _, errors = ipca("evaluate run --reference map.ply --accumulate")
    assert status == 1 and "one frame" in errors and "accumulate" not in errors
    status, output, _ = ipca("segment run --accumulate -o out")
    assert status == 0 and "too sparse" in output and "--accumulate" not in output
