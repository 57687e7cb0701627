import torch

from ipca_ros.ops.neighbours import pairs_within
from ipca_ros.ops.normals import estimate_normals


def test_normals_equal_an_eigendecomposition():
    turn = torch.linalg.qr(torch.randn(3, 3)).Q
    xyz = torch.rand(600, 3) * torch.tensor([1, 1, 0.04]) @ turn + 30
    first, second = pairs_within(0.15, xyz)
    normals, roughness = estimate_normals(xyz, first, second)
    for point in range(0, 600, 7):
        values, vectors = torch.linalg.eigh(xyz[second[first == point]].double().T.cov())
        assert abs(normals[point].double() @ vectors[:, 0]) > 0.9999
        assert abs(roughness[point] - 3 * values[0] / values.sum()) < 1e-4


def test_a_line_or_a_lone_point_has_no_normal():
    xyz = torch.tensor([[0, 0, 0.0], [0, 0, 0.01], [0, 0, 0.02], [0, 0, 0.03], [9, 9, 9]])
    normals, roughness = estimate_normals(xyz, *pairs_within(0.1, xyz))
    assert not normals.any()
    assert roughness.isfinite().all()
