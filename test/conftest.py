import os
from pathlib import Path

import pytest
import torch

from ipca_ros import Segmenter
from ipca_ros.segmenter import compile_kernels
from ipca_ros.synth.rooms import sample_room


@pytest.fixture(autouse=True, scope="session")
def _kernels_are_ready():
    """Otherwise the twins would run in their place, until another process had compiled them."""
    compile_kernels()


@pytest.fixture(autouse=True)
def _seeded_and_tidy():
    torch.manual_seed(0)
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


@pytest.fixture(autouse=True)
def _own_cache_and_loopback(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


@pytest.fixture(params=[1, 2], ids=["1 thread", "2 threads"])
def threads(request):
    torch.set_num_threads(request.param)


@pytest.fixture(scope="session")
def room():
    return sample_room()


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter.load(device="cpu")


@pytest.fixture(scope="session")
def result(segmenter, room):
    return segmenter(room.cloud)


@pytest.fixture(scope="session")
def scans():
    if "IPCA_TEST_SCANS" not in os.environ:
        pytest.skip("IPCA_TEST_SCANS does not name a folder of real scans")
    return Path(os.environ["IPCA_TEST_SCANS"])
