import json
import shutil
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
import torch
import yaml
from helpers import TINY_NETWORK

from ipca_ros import Cloud
from ipca_ros.io import fields, ply
from ipca_ros.io.rooms import read_room
from ipca_ros.method.model.file import load_model

PARAMETER_FILE = Path(__file__).parents[2] / "config/ipca.yaml"


def test_segment_writes_what_the_python_interface_returns(ipca, room, result):
    status, output, _ = ipca(
        "segment map.ply -o out --picture --device cpu --config", PARAMETER_FILE
    )
    assert status == 0 and result.objects[0].label in output
    written = read_room(Path("out/map.ply"))
    assert (written.cloud.xyz == room.cloud.xyz).all() and (
        written.cloud.rgb == room.cloud.rgb
    ).all()
    assert (written.instance == result.instance).all() and (written.label == result.label).all()
    assert (ply.decode(Path("out/map.ply").read_bytes()).vertices["score"] == result.score).all()
    document = json.loads(Path("out/map.json").read_text())
    assert list(document) == [
        "format",
        "classes",
        "objects",
        "rooms",
        "frame",
        "stamp",
        "up",
        "metres_per_unit",
        "notes",
        "seconds",
    ]
    keys = ["id", "label", "score", "hypotheses", "center", "size", "orientation", "points"]
    keys += ["footprint", "room", "on", "name", "first_seen", "last_seen", "sightings"]
    assert [list(each) for each in document["objects"]] == [keys] * len(result.objects)
    assert (
        np.ptp(matplotlib.image.imread("out/map.png")[:, 900:, :3], axis=2).mean() > 0.01
    )  # not grey


def test_an_option_wins_over_the_file(ipca):
    Path("strict.yaml").write_text("min_score: 1")
    assert "map.ply: 0 objects" in ipca("segment map.ply -o out --config strict.yaml")[1]
    assert (
        "map.ply: 0 objects"
        not in ipca("segment map.ply -o out --config strict.yaml --min-score 0.2")[1]
    )


def test_an_empty_cloud_gives_an_empty_result(ipca):
    Path("[bold]none.ply").write_bytes(ply.encode(fields.to_table(Cloud(np.zeros((0, 3))), False)))
    status, output, _ = ipca("segment [bold]none.ply -o out --picture")
    assert status == 0 and "[bold]none.ply: 0 objects" in output
    assert json.loads(Path("out/[bold]none.json").read_text())["objects"] == []


def test_inputs_with_one_stem_keep_apart_and_a_bad_one_stops_nothing(ipca):
    Path("b").mkdir()
    shutil.copy("map.ply", "b/MAP.ply")
    shutil.copy("map.ply", "map-2.ply")
    status, _, errors = ipca("segment map.ply missing.ply b/MAP.ply map-2.ply -o out")
    assert (status, errors) == (1, "error: missing.ply: No such file or directory\n")
    assert sorted(path.stem for path in Path("out").glob("*.json")) == ["MAP-3", "map", "map-2"]


@pytest.mark.parametrize(
    "line",
    [
        "segment map.ply -o .",
        "segment map.ply -o link",
        "evaluate . --json map.ply",
        "evaluate . --report map.ply",
        "train . -o link/map.ply",
        "import map.ply -o map.ply",
    ],
)
def test_no_command_overwrites_its_input(ipca, line):
    Path("link").symlink_to(".")
    before = Path("map.ply").read_bytes()
    status, _, errors = ipca(line)
    assert status == 1 and "would be overwritten" in errors
    assert Path("map.ply").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment map.ply -o out --min-score 70", "min_score must be from 0 to 1"),
        ("segment map.ply -o out --model map.ply", "map.ply: the model is damaged"),
        ("segment map.ply -o out --model absent", "absent: No such file"),
        ("segment map.ply -o out --config typo.yaml", "typo.yaml: there is no setting 'stpes'"),
        ("segment map.ply -o out --config map.ply", "map.ply: not valid YAML"),
        ("segment map.ply -o typo.yaml", "typo.yaml/map.ply"),
        ("evaluate absent", "absent: No such file"),
        ("evaluate . --split val", "no room is in the split 'val'"),
        ("evaluate . --segments", "map.ply: it has no segments"),
        ("evaluate . --whole --up y", "with z up"),
        ("evaluate run.mcap", "--reference"),
        ("evaluate run.mcap --reference map.ply", "run.mcap: No such file"),
        (
            "import map.ply -o model",
            "map.ply: not a" if torch.__version__ >= "2.6" else "torch 2.6",
        ),
        ("synth -o out --kind garage", "kind must be one of office"),
        ("pack . -o pack.npz", "no .sh3f file"),
        ("train . -o model --recipe typo.yaml", "nearest is 'steps'"),
        ("train . -o model --preset huge", "--preset must be one of default, paper"),
    ],
)
def test_a_mistake_gets_its_cause(ipca, line, cause):
    Path("typo.yaml").write_text("stpes: 3")
    status, _, errors = ipca(line)
    assert status == 1 and errors.startswith("error: ") and cause in errors


def test_synth_train_and_evaluate_work_together(ipca):
    assert ipca("synth -o rooms --rooms 2 --kind bathroom --spacing 0.04")[0] == 0
    recipe = {"steps": 2, "batch": 2, "scoring_from": 0, "model": {"network": TINY_NETWORK}}
    Path("tiny.yaml").write_text(yaml.safe_dump(recipe))
    assert "obj_iou" in ipca("train rooms -o first --recipe tiny.yaml")[1]
    assert "step 1 " in ipca("train rooms -o second --init first --steps 1 --workers 0")[1]
    assert load_model(Path("second")).config.network.widths == (16, 16)

    assert ipca("evaluate rooms --json untrained.json --model second")[0] == 0
    assert ipca("evaluate rooms --json shipped.json")[0] == 0
    untrained, shipped = (
        json.loads(Path(f"{name}.json").read_text()) for name in ("untrained", "shipped")
    )
    assert shipped["ap25"] >= shipped["ap50"] >= shipped["ap"] > untrained["ap"] + 10
