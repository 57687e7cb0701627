import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from helpers import TINY_NETWORK, importable
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ipca_ros import Segmenter
from ipca_ros.cloud import Room
from ipca_ros.datasets.catalogue import find_rooms
from ipca_ros.io import fields, ply
from ipca_ros.io.rooms import write_room
from ipca_ros.method.model.file import load_model
from ipca_ros.synth.rooms import generate_room
from ipca_ros.training import rehearsal
from ipca_ros.training.recipe import FINE_TUNING, read_stages
from ipca_ros.training.run import Run

RECIPES = Path(__file__).parents[2] / "config/train"


@pytest.fixture(scope="module")
def small():
    return generate_room(0, kind="bathroom", sensor="handheld", spacing=0.04)


@pytest.fixture
def recipe(ipca, small):
    """Writes rooms/train, rooms/val and a tiny recipe, and gives the options that use them."""
    for name in ("train/a", "train/b", "val/c"):
        write_room(Path(f"rooms/{name}.ply"), small)

    def write(**changes):
        values = {"steps": 2, "batch": 1, "scoring_from": 0, "model": {"network": TINY_NETWORK}}
        Path("recipe.yaml").write_text(yaml.safe_dump(values | changes))
        return "train rooms --recipe recipe.yaml --workers 0"

    return write


def save_as_cloudcompare(path, room, label):
    extra = {"scalar_label": label.astype("f4"), "scalar_instance": room.instance.astype("f4")}
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(ply.encode(fields.to_table(room.cloud, False, **extra)))


def test_cloudcompares_files_and_a_class_list_train_in_one_command(ipca, small, monkeypatch):
    monkeypatch.setattr(rehearsal, "CHECK_ROOMS", 1)
    label = (small.instance > 0) * (1 + small.instance % 2)
    for name in "abc":
        save_as_cloudcompare(Path(f"own/{name}.ply"), small, label)
    Path("own/classes.txt").write_text("background\n<b>x</b>\n=1+1\n")
    status, output, _ = ipca("train own -o model --steps 2 --workers 0")
    assert status == 0 and "form no objects: background" in output
    config = load_model(Path("model")).config
    assert config.classes == ("background", "<b>x</b>", "=1+1")
    assert config.forms_objects == [False, True, True]
    assert Segmenter.load("model", "cpu")(small.cloud).classes == config.classes

    assert ipca("train own -o tuned --steps 1 --workers 0 --init shipped")[0] == 0
    assert load_model(Path("tuned")).config.classes == (
        *load_model().config.classes,
        *config.classes,
    )


@pytest.mark.parametrize("folder", ["train", "val"])
def test_a_class_out_of_range_is_named_before_training_starts(ipca, recipe, small, folder):
    save_as_cloudcompare(Path(f"rooms/{folder}/z.ply"), small, np.where(small.instance, 77, 0))
    status, output, errors = ipca(recipe(), "-o", "model")
    assert status == 1 and f"rooms/{folder}/z.ply: label 77 is out of range" in errors
    assert "step" not in output and not Path("model").exists()


def test_a_room_with_no_instances_trains(ipca, recipe, small):
    write_room(Path("rooms/train/b.ply"), replace(small, instance=0 * small.instance))
    assert "step 4 " in ipca(recipe(steps=4), "-o", "model")[1]


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_then_validation_with_logs(ipca, recipe, precision):
    status, output, _ = ipca(recipe(precision=precision, validate_every=1), "-o", "model")
    assert status == 0 and output.count("validation  ap ") == 2
    assert "2 rooms to train on and 1 to validate on" in output
    logs = EventAccumulator("model.run").Reload()
    for tag in ("loss/obj_iou", "schedule/learning_rate", "validation/ap50", "validation/miou"):
        assert [(e.step, bool(np.isfinite(e.value))) for e in logs.Scalars(tag)] == [(1, 1), (2, 1)]
    assert load_model(Path("model.run/best.safetensors")).config.network.widths == (16, 16)


def test_a_killed_run_resumes_to_the_very_same_model(ipca, recipe):
    stages = [{"steps": 3}, {"steps": 30, "frozen": ["offsets"], "schedule": "one_cycle"}]
    line = recipe(stages=stages, save_every=2, precision="float16")
    assert ipca(line, "-o", "whole")[0] == 0

    command = [sys.executable, "-m", "ipca_ros", *line.split(), "-o", "killed"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=importable()) as process:
        next(each for each in process.stdout if each.startswith("step 7 "))
        process.kill()
    load_model(Path("killed"))
    status, _, errors = ipca(line, "-o", "killed", "--seed", 1)
    assert status == 1 and "--restart" in errors
    status, output, _ = ipca(line, "-o", "killed")
    assert status == 0 and "resuming after step" in output and "step 5 " not in output
    ours, theirs = (load_model(Path(name)).state_dict() for name in ("killed", "whole"))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    assert not Path("killed.run/checkpoint.pt").exists()
    logged = EventAccumulator("killed.run").Reload().Scalars("loss/seg")
    assert [each.step for each in logged] == list(range(1, 34))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"frozen": ["backbone"]}, "backbone would be frozen at random weights"),
        ({"frozen": ["bakbone"]}, "frozen must be one of backbone"),
        ({"segments": True}, "a.ply has no segments"),
        ({"batch": 3, "accumulate": 2}, "cannot be cut in 2"),
        ({"stages": [{}, {"model": {"voxle": 1}}]}, "nearest is 'voxel'"),
        (
            {"stages": [{}, {"model": {"network": {"widths": [16, 32]}}}]},
            "backbone cannot be taken",
        ),
        ({"stages": 3}, "under `stages` a list"),
    ],
)
def test_a_fault_in_any_stage_is_found_before_the_first(ipca, recipe, changes, cause):
    status, output, errors = ipca(recipe(**changes), "-o", "model")
    assert status == 1 and cause in errors and "step" not in output


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ("--val none", (2, 0)),
        ("--split all", (3, 0)),
        ("--val train", (1, 2)),
        ("--val rooms/train/a.ply", (1, 1)),
    ],
)
def test_no_room_is_both_trained_and_validated_on(ipca, recipe, options, counts):
    output = ipca(f"{recipe(steps=1)} -o model {options}")[1]
    assert "{} rooms to train on and {} to validate on".format(*counts) in output


def test_the_fine_tuning_file_has_the_defaults():
    assert read_stages(RECIPES / "fine_tune.yaml", False, {})[0].recipe == FINE_TUNING


def test_the_papers_recipes_run_one_from_another(tmp_path, small):
    """Narrowed, for a step each, on a room whose segments are cells of its instances."""
    cells = (small.cloud.xyz // 0.5).astype(int) @ [1, 100, 10_000]
    room = replace(small, segment=cells * 1000 + small.instance)
    write_room(tmp_path / "room.ply", room)
    sources = [replace(find_rooms(tmp_path)[0], reader=lambda _: room)]
    narrow = {"widths": [16, 16], "blocks": [1, 1], "criterion_widths": [16], "part_samples": 32}
    starts = {
        "scannet": None,
        "3rscan": None,
        "baseline": None,
        "baseline_ipca": "baseline",
        "baseline_scn": "baseline",
        "baseline_ipca_scn": "baseline_ipca",
        "voting_on": "baseline_ipca_scn",
        "voting_off": "scannet",
    }
    modules = {}
    for name, start in starts.items():
        (file,) = RECIPES.rglob(f"{name}.yaml")
        stages = read_stages(file, bool(start), {"steps": 1, "batch": 1})
        for stage in stages:
            stage.model.update(voxel=0.04, network=stage.model.get("network", {}) | narrow)
        run = Run(stages, sources, sources, tmp_path / name, start and tmp_path / start)
        assert sum("validation  ap" in line for line in run()) == len(stages)
        model = load_model(tmp_path / name)
        modules[name] = model.can is not None, model.scn is not None, model.config.grouping.voting
        if start:
            kept = load_model(tmp_path / start).backbone.state_dict()
            torch.testing.assert_close(model.backbone.state_dict(), kept, rtol=0, atol=0)
    rows = [(1, 1, 0), (1, 1, 0), (0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0), (1, 1, 1), (1, 1, 0)]
    assert list(modules.values()) == rows


def test_one_corrected_room_is_learnt_and_the_rest_is_not_forgotten(ipca, result, monkeypatch):
    monkeypatch.setattr(rehearsal, "CHECK_ROOMS", 8)
    monkeypatch.setattr(rehearsal, "MOST_MIXED", 24)
    table = max((o for o in result.objects if o.label == "table"), key=lambda o: o.points)
    corrected = result.instance == table.id
    label = np.where(corrected, result.classes.index("desk"), result.label).astype(np.uint16)
    write_room(Path("own/mine.ply"), Room(result.cloud, label, result.instance, result.classes))

    status, output, _ = ipca("train own -o tuned --steps 40 --workers 0 --init shipped")
    assert status == 0 and not Path("tuned.run/generated").exists()
    was, now = map(float, re.search(r"old classes.*AP50 (\S+) before, (\S+) now", output).groups())
    assert was > 40 and now > was - 6  # Chance moves the figure of eight rooms by about 3.
    tuned = Segmenter.load("tuned", "cpu")(result.cloud)
    again = tuned.objects[np.bincount(tuned.instance[corrected]).argmax() - 1]
    assert next(h.label for h in again.hypotheses if h.label != "object") == "desk"
