import json
import shutil

import torch
from helpers import torchrun

from ipca_ros.basics.distributed import ProcessGroup, own_device
from ipca_ros.io.rooms import write_room
from ipca_ros.synth.rooms import generate_room


def test_two_workers_make_the_update_of_one_that_accumulates(tmp_path):
    run = torchrun(__file__.replace("test_distributed", "distributed_worker"), tmp_path)
    assert run.returncode == 0, run.stderr
    for case in ("all", "criterion nets"):
        alone, first, second = (torch.load(tmp_path / f"{case} {who}") for who in ("alone", 0, 1))
        assert [first["proposals"], second["proposals"]] == [True, False]
        for member in (first, second):
            for key in ("gradients", "changes"):
                assert alone[key].abs().max() > 1e-5
                torch.testing.assert_close(member[key], alone[key], rtol=1e-4, atol=1e-7)


def test_workers_share_the_inputs_of_segment_and_evaluate_and_train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(3):
        write_room(
            tmp_path / f"train/{seed}.ply", generate_room(seed, kind="bathroom", spacing=0.04)
        )
    inputs = [f"train/{name}.ply" for name in ("missing", 0, 1, 2)]
    run = torchrun("-m", "ipca_ros", "segment", *inputs, "-o", "out")
    assert run.returncode and "missing.ply: No such file" in run.stderr
    assert run.stdout.count("wrote") == len(list(tmp_path.glob("out/*.json"))) == 3

    from ipca_ros.cli import app

    assert torchrun("-m", "ipca_ros", "evaluate", "train", "--json", "two").returncode == 0
    app(["evaluate", "train", "--json", "one", "--threads", "1"], standalone_mode=False)
    assert json.loads((tmp_path / "two").read_text()) == json.loads((tmp_path / "one").read_text())

    (tmp_path / "val").mkdir()
    shutil.move("train/2.ply", "val")  # so one worker has nothing to validate on
    (tmp_path / "recipe.yaml").write_text("rehearsal: 0")
    options = "-o model --init shipped --steps 2 --workers 0 --recipe recipe.yaml"
    run = torchrun("-m", "ipca_ros", "train", ".", *options.split())
    assert run.returncode == 0 and run.stdout.count("validation  ap ") == 1, run.stderr


def test_a_torch_without_distributed_works_alone(monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_available", lambda: False)
    for name in (
        "is_torchelastic_launched",
        "init_process_group",
        "all_gather_object",
        "broadcast",
    ):
        monkeypatch.delattr(torch.distributed, name)
    assert own_device("auto") == "auto"
    with ProcessGroup.joined(torch.device("cpu")) as processes:
        processes.follow_leader([torch.zeros(1)])
        assert processes.leads and processes.gather(processes.share([1, 2])) == [1, 2]
