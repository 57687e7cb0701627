"""These tests run on a GPU where there is one, and otherwise in Triton's interpreter."""

import os

import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture
def device():
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture
def kernels():
    pytest.importorskip("triton")
    from ipca_ros.cuda_ops.selfcheck import triton_kernels

    return triton_kernels()
