import pytest

from ipca_ros.cuda_ops import selfcheck
from ipca_ros.ops.conv import ConvKernels, sparse_conv
from ipca_ros.ops.graph import components


@pytest.fixture
def enable(kernels, device, monkeypatch):
    for primitive in kernels:
        monkeypatch.setattr(primitive, "kernels", {})
    monkeypatch.setattr(selfcheck, "triton_kernels", lambda: kernels)
    return lambda: selfcheck.enable_kernels.__wrapped__(device)


def test_kernels_that_agree_are_put_to_use(enable, kernels, device):
    assert enable() == ""
    assert all(primitive.kernels[device.type] is kernel for primitive, kernel in kernels.items())


def test_a_wrong_kernel_leaves_the_twins_and_is_logged(enable, kernels, caplog):
    right = kernels[sparse_conv]
    kernels[sparse_conv] = ConvKernels(lambda *a: 1.01 * right.convolve(*a), right.weight_gradient)
    assert "sparse_conv disagrees with its twin" in enable()
    assert "runs plain torch" in caplog.text
    assert not any(primitive.kernels for primitive in kernels)


def test_a_kernel_that_cannot_run_does_the_same(enable, kernels):
    def broken(*_):
        raise RuntimeError("Failed to find C compiler")

    kernels[components] = broken
    assert "Failed to find C compiler" in enable()
