import pytest
import torch

from ipca_ros import InputError, Settings
from ipca_ros.method import engine
from ipca_ros.ops.sorting import distinct


@pytest.fixture
def gpu_without_kernels(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)


def runs_kernels(chosen, monkeypatch):
    monkeypatch.setitem(distinct.kernels, "cpu", lambda _: "kernel")
    with chosen.running(1):
        return isinstance(distinct(torch.arange(3)), str)


def test_auto_passes_over_a_gpu_that_torch_cannot_use(gpu_without_kernels, monkeypatch, caplog):
    chosen = engine.Engine(Settings())
    assert chosen.device.type == "cpu" and runs_kernels(chosen, monkeypatch)
    assert "the CPU is used" in chosen.warning and "no kernel image is available)" in caplog.text


def test_naming_such_a_gpu_is_an_error(gpu_without_kernels):
    with pytest.raises(InputError, match="cannot compute on cuda:0"):
        engine.Engine(Settings(device="cuda:0"))


@pytest.mark.parametrize("fault", ["", "they disagree"])
def test_kernels_run_on_a_gpu_only_if_they_pass_their_check(monkeypatch, fault):
    monkeypatch.setattr(engine, "choose_device", lambda _: (torch.device("cuda"), ""))
    monkeypatch.setattr(engine, "kernel_fault", lambda _: fault)
    chosen = engine.Engine(Settings())
    chosen.device = torch.device("cpu")
    assert chosen.warning == fault and runs_kernels(chosen, monkeypatch) == (not fault)


def test_the_twins_run_until_the_kernels_are_compiled(monkeypatch):
    chosen, answers = engine.Engine(Settings(device="cpu")), iter([True, False])
    chosen.compiling = lambda: next(answers)
    assert [runs_kernels(chosen, monkeypatch) for _ in range(2)] == [False, True]
