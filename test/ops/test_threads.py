import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import importable

from ipca_ros.ops import threads
from ipca_ros.ops.bridge import share_threads
from ipca_ros.ops.threads import FreeCores, Reading, fixed_threads, free_cores_only, idle_ticks


class Load:
    """Gives the numbers of free cores in turn, and then the last one for ever."""

    def __init__(self, *counts):
        self.counts = list(counts)

    def count(self, now):
        return self.counts.pop(0) if len(self.counts) > 1 else self.counts[0]


def test_only_the_allowed_cores_idle_time_counts():
    statistics = "cpu  9 9 9 999 9\ncpu0 1 2 3 40 5\ncpu1 1 2 3 600 0\ncpu10 1 2 3 7000 0\nintr 5\n"
    assert idle_ticks(statistics, {0}) == 45
    assert idle_ticks(statistics, {0, 10}) == 7045


def test_free_cores_are_measured_once_a_window_and_are_never_none():
    readings = iter([Reading(0, 0), Reading(1, 3.9), Reading(2, 5.2), Reading(3, 5.3)])
    cores = FreeCores(lambda: next(readings))
    assert [cores.count(now) for now in (1, 1.01, 2, 3)] == [4, 4, 1, 1]


def test_threads_follow_the_load_within_a_run_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(threads, "_FREE_CORES", Load(1, 8, 1))
    torch.set_num_threads(3)
    with free_cores_only(2):
        assert torch.get_num_threads() == 1
        share_threads()
        assert torch.get_num_threads() == 2
        assert share_threads() == torch.get_num_threads() == 1
    assert torch.get_num_threads() == 3


def test_a_fixed_number_and_other_work_ignore_the_load(monkeypatch):
    monkeypatch.setattr(threads, "_FREE_CORES", Load(1))
    torch.set_num_threads(2)
    share_threads()
    assert torch.get_num_threads() == 2
    with free_cores_only(), fixed_threads(2):
        share_threads()
        assert torch.get_num_threads() == 2


def test_a_load_that_comes_and_goes_changes_no_result(monkeypatch, segmenter, room, result):
    monkeypatch.setattr(threads, "_FREE_CORES", Load(*np.random.default_rng(0).integers(1, 3, 999)))
    torch.set_num_threads(2)
    found = segmenter(room.cloud)
    assert (found.instance == result.instance).all() and (found.label == result.label).all()
    assert found.score == pytest.approx(result.score, abs=1e-5)


def test_numba_prefers_the_threads_that_torch_has_to_tbb():
    """In a process of its own, where no kernel has chosen yet."""
    program = "import ipca_ros.ops.bridge, numba; print(numba.config.THREADING_LAYER_PRIORITY[0])"
    chosen = subprocess.check_output([sys.executable, "-c", program], env=importable(), text=True)
    assert chosen.strip() == "omp"
