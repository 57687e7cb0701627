import pytest
import torch

from ipca_ros.cuda_ops import selfcheck
from ipca_ros.ops.conv import sparse_conv
from ipca_ros.ops.graph import cheapest_edges, lowest_nodes
from ipca_ros.ops.neighbours import sorted_pairs


@pytest.fixture
def fault(kernels, device, monkeypatch):
    monkeypatch.setattr(selfcheck, "triton_kernels", lambda: kernels)
    return lambda: selfcheck.kernel_fault.__wrapped__(device)


def test_the_registered_kernels_pass(fault, kernels):
    assert set(kernels) == {sparse_conv, lowest_nodes, cheapest_edges, sorted_pairs}
    assert fault() == ""


@pytest.mark.parametrize("primitive", [sparse_conv, lowest_nodes, cheapest_edges, sorted_pairs])
def test_a_wrong_kernel_is_named(fault, kernels, primitive):
    def wrong(*arguments):
        right = primitive.twin(*arguments)
        return right + 1 if torch.is_tensor(right) else (right[0] + 1, right[1])

    kernels[primitive] = wrong
    assert f"{primitive.__name__} disagrees with its twin" in fault()
    assert "gcc" not in fault()


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (RuntimeError("Failed to find C compiler"), "needs gcc"),
        (ModuleNotFoundError("No module named 'triton'"), "Install the Triton"),
        (PermissionError("/.triton"), "TRITON_CACHE_DIR"),
        (TypeError("jit() got an unexpected keyword argument"), "report this"),
    ],
)
def test_the_advice_fits_the_cause(fault, kernels, error, advice):
    def broken(*_):
        raise error

    kernels[lowest_nodes] = broken
    assert str(error) in fault() and advice in fault()
